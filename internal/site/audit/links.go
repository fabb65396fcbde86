package audit

import (
	"fmt"
	"net/http"

	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

type linkStatus uint8

const (
	linkUnknown linkStatus = iota
	linkWorks
	linkBroken
)

// linkStatus says whether a link that ends at last works. Other sites refuse crawlers in many ways, so off the site
// only a clear answer counts as broken.
func (au *auditor) linkStatus(last *resource, kind htmlscan.Kind) linkStatus {
	switch {
	case last.state != answered || last.throttled():
		return linkUnknown
	case au.signInLost &&
		(last.status == http.StatusUnauthorized || last.status == http.StatusForbidden ||
			last.document != nil && last.document.AsksToSignIn):
		return linkUnknown
	case last.ok() && kind == htmlscan.Code && last.isMarkup:
		return linkBroken
	case last.ok() && kind == htmlscan.Image && !last.isImage:
		return linkBroken
	case last.ok():
		return linkWorks
	case au.scope.internal(last.url) || last.gone() || last.noSuchHost():
		return linkBroken
	case kind == htmlscan.Image && last.status >= 400 &&
		last.status != http.StatusUnauthorized && last.status != http.StatusForbidden:
		return linkBroken
	}
	return linkUnknown
}

func (au *auditor) checkOf(l link) string {
	switch {
	case l.kind == htmlscan.Image:
		return Image
	case l.target == nil || au.scope.internal(l.target.url):
		return Link
	}
	return External
}

func (au *auditor) checkLinks() {
	for _, page := range au.pages {
		for _, l := range page.links {
			check := au.checkOf(l)
			if l.target == nil {
				au.report(draft{
					check: check, severity: store.Error, page: page.url, target: l.fragment,
					title: fmt.Sprintf("%q is not a valid URL", quote(l.fragment)),
					hint:  "Correct the host or port in this address, or remove it.",
				})
				continue
			}
			last, keepsFragment := l.target.lastHop()
			if au.linkStatus(last, l.kind) == linkBroken {
				au.reportBroken(check, page, l.target, last)
			} else if check == Link && l.kind == htmlscan.Navigation && keepsFragment &&
				lacksAnchor(last, l.fragment) && !au.redirectsToBarrier(l.target) {
				au.reportFragment(page, l)
			}
		}
	}
}

func (au *auditor) countTargets() {
	judged := map[string]int{}
	unclear := map[string]int{}
	count := func(l link) {
		if last, _ := l.target.lastHop(); au.linkStatus(last, l.kind) != linkUnknown {
			judged[au.checkOf(l)]++
		} else if last.state != omitted && !last.leftOut {
			unclear[au.checkOf(l)]++
		}
	}
	for _, r := range au.resources {
		if r.linked {
			count(link{target: r, kind: htmlscan.Navigation})
		}
		if r.usedAsImage {
			count(link{target: r, kind: htmlscan.Image})
		}
	}
	for check, noun := range map[string]string{Link: "URL", Image: "image", External: "URL"} {
		au.coverage[check].Checked = text.Count(judged[check], noun)
		if unclear[check] > 0 {
			au.coverage[check].Checked += fmt.Sprintf(" (%d more were not reached, or gave no clear answer)", unclear[check])
		}
	}
}

func lacksAnchor(page *resource, fragment string) bool {
	return page.document != nil && !page.truncated && !page.document.Forwards && !page.document.HasAnchor(fragment)
}

func (au *auditor) reportBroken(check string, page, target, last *resource) {
	where := au.scope.short(target.url)
	description := au.describeAnswer(target.url, last)
	f := draft{check: check, severity: store.Error, page: page.url, target: string(target.url), symptom: last.symptom()}
	switch {
	case check == Image:
		if last.ok() {
			description = "does not hold a picture (it is served as " + quote(last.mediaType) + ")"
		}
		f.title = "Image " + where + " " + description
		f.hint = "Put the image at " + where + ", or point the reference at one that exists."
	case last.ok():
		f.title = "Script or style sheet " + where + " is answered with a page of HTML"
		f.hint = "Deploy the file, or correct the reference. The server's fallback page hides that it is missing."
	case check == External:
		f.title = "Off-site link " + where + " " + description
		f.hint = "Link to the page's new address or to an archived copy, or remove the link."
	default:
		f.title = "Link to " + where + " " + description
		f.hint = "Point the link at the page that took the place of " + where + ", or restore that page, or remove the link."
		if !last.gone() {
			f.hint = "Find out from the server's log why " + where +
				" fails. If it is not meant to be open, remove the link or exclude it."
		}
	}
	if check == External {
		f.severity = store.Warning
	}
	au.report(f)
}

func (au *auditor) reportFragment(page *resource, l link) {
	where := au.scope.short(l.target.url)
	fragment := quote(l.fragment)
	au.report(draft{
		check:    Link,
		severity: store.Warning,
		page:     page.url,
		target:   string(l.target.url) + "#" + l.fragment,
		title:    "Link to " + where + "#" + fragment + " names no element on that page",
		hint: fmt.Sprintf(
			"Change the fragment to an id that %s has (letter case counts), or give the right element there id=%q.",
			where,
			weburl.Unescape(fragment),
		),
	})
}

func (au *auditor) checkAltText() {
	au.coverage[A11y].Checked = text.Count(len(au.pages), "page")
	for _, page := range au.pages {
		for _, source := range page.document.Unlabelled {
			name := "without a source"
			if u, err := weburl.Parse(source); err == nil {
				name = au.scope.short(u)
			} else if source != "" {
				source = quote(source)
				name = source
			}
			au.report(draft{
				check:    A11y,
				severity: store.Warning,
				page:     page.url,
				target:   source,
				title:    "Image " + name + " has no alt text",
				hint:     `Give the image an alt attribute that says what it shows. If it is only decoration, write alt="" role="presentation".`,
			})
		}
	}
}
