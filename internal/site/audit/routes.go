package audit

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// unlistHint also tells a later check that the route came from the sitemap.
const unlistHint = "Make the page answer 200 with HTML, or take it out of the sitemap."

// route is a URL that must be a page.
type route struct {
	url       weburl.URL
	inSitemap bool
}

func (au *auditor) listRoutes(start weburl.URL) []route {
	au.isRoute = map[weburl.URL]bool{}
	add := func(u weburl.URL, inSitemap bool) {
		if u != "" && !au.isRoute[u] {
			au.isRoute[u] = true
			au.routes = append(au.routes, route{u, inSitemap})
		}
	}
	add(start, false)
	for _, configured := range au.options.Settings.Routes {
		u := au.resolve(configured)
		if !au.scope.internal(u) {
			// Another host's answer would pass for the site's.
			au.addGap("route", "the route %s is not on the site; write it as a path, or set its host as canonical_host",
				quote(configured))
			continue
		}
		add(u, false)
	}
	for _, entry := range au.sitemaps.entries {
		add(entry, true)
	}
	return au.routes
}

func (au *auditor) checkRoutes() {
	var unchecked int
	for _, route := range au.routes {
		last, _ := au.resources[route.url].lastHop()
		description := au.describeAnswer(route.url, last)
		switch {
		case last.state != answered || last.throttled(),
			au.signInLost && au.linkStatus(last, htmlscan.Navigation) == linkUnknown:
			unchecked++
			continue
		case last.ok() && last.status == http.StatusOK:
			if last.html() || route.inSitemap && namesDocument(last.url) {
				continue
			}
			description = "answers with " + quote(last.mediaType) + ", not HTML"
		}
		au.report(draft{
			check: Page, severity: store.Error, page: route.url, target: string(route.url),
			title: "Page " + au.scope.short(route.url) + " " + description,
			hint:  au.routeHint(route, last), symptom: last.symptom(),
		})
	}
	au.coverage[Page].Checked = text.Count(len(au.pages), "page")
	if unchecked > 0 {
		au.coverage[Page].Checked += fmt.Sprintf(" (%s not checked)", text.Count(unchecked, "route"))
	}
}

func (au *auditor) routeHint(route route, last *resource) string {
	refused := last.status == http.StatusUnauthorized || last.status == http.StatusForbidden
	switch {
	case route.inSitemap:
		return unlistHint
	case !au.scope.internal(last.url):
		return "Mend the redirect, or take the page out of the routes."
	case refused && len(au.options.Credentials) == 0:
		return "If the site needs credentials, set sign_in, basic_auth or headers in the site settings."
	case refused && !au.scope.trusts(last.url):
		return "Credentials go only to the address that you named, so name " + last.url.Origin() + " as the site's URL."
	case refused:
		return "The site refused the credentials. Check basic_auth or headers, and the values of their variables."
	case errors.As(last.err, new(x509.UnknownAuthorityError)):
		return "Serve the whole certificate chain. If the certificate authority is your own, set SSL_CERT_FILE to its certificate."
	case errors.As(last.err, new(*tls.CertificateVerificationError)):
		return "Serve a certificate that is in date and names this host."
	case errors.As(last.err, new(tls.RecordHeaderError)):
		return "This port does not speak TLS; try the address with http://."
	case last.err != nil:
		return "Check the address, and that the server is up and can be reached from this machine."
	}
	return "Make the page answer 200 with HTML, or take it out of the routes."
}

// namesDocument reports whether u is plainly a file, which a sitemap may list too.
func namesDocument(u weburl.URL) bool {
	switch strings.ToLower(path.Ext(u.Path())) {
	case ".pdf", ".txt", ".csv", ".rtf", ".epub", ".doc", ".docx",
		".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".ods", ".odp":
		return true
	}
	return false
}
