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

func (j *judge) listRoutes(start weburl.URL) []route {
	j.isRoute = map[weburl.URL]bool{}
	add := func(u weburl.URL, inSitemap bool) {
		if u != "" && !j.isRoute[u] {
			j.isRoute[u] = true
			j.routes = append(j.routes, route{u, inSitemap})
		}
	}
	add(start, false)
	for _, configured := range j.plan.Settings.Routes {
		u := j.locate(configured)
		if !j.scope.internal(u) {
			// Another host's answer would pass for the site's.
			j.noteGap("route", "the route %s is not on the site; write it as a path, or set its host as canonical_host", quote(configured))
			continue
		}
		add(u, false)
	}
	for _, entry := range j.sitemaps.entries {
		add(entry, true)
	}
	return j.routes
}

func (j *judge) checkRoutes() {
	var unasked int
	for _, route := range j.routes {
		last, _ := j.resources[route.url].end()
		fate := j.fate(route.url, last)
		switch {
		case last.state != answered || last.throttled(), j.signInLost && j.verdict(last, htmlscan.Navigation) == unknown:
			unasked++
			continue
		case last.ok() && last.status == http.StatusOK:
			if last.html() || route.inSitemap && namesDocument(last.url) {
				continue
			}
			fate = "answers with " + quote(last.mediaType) + ", not HTML"
		}
		j.report(fault{
			check: Page, severity: store.Error, page: route.url, target: string(route.url),
			title: "Page " + j.scope.short(route.url) + " " + fate, hint: j.routeHint(route, last), symptom: last.symptom(),
		})
	}
	j.coverage[Page].Checked = text.Count(len(j.pages), "page")
	if unasked > 0 {
		j.coverage[Page].Checked += fmt.Sprintf(" (%s not checked)", text.Count(unasked, "route"))
	}
}

func (j *judge) routeHint(route route, last *resource) string {
	refused := last.status == http.StatusUnauthorized || last.status == http.StatusForbidden
	switch {
	case route.inSitemap:
		return unlistHint
	case !j.scope.internal(last.url):
		return "Mend the redirect, or take the page out of the routes."
	case refused && len(j.plan.Credentials) == 0:
		return "If the site needs credentials, set sign_in, basic_auth or headers in the site settings."
	case refused && !j.scope.trusts(last.url):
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
	case ".pdf", ".txt", ".csv", ".rtf", ".epub", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".ods", ".odp":
		return true
	}
	return false
}
