package audit

import (
	"fmt"
	"net/http"

	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

type verdict uint8

const (
	unknown verdict = iota
	works
	broken
)

// verdict judges the end of a link. Other sites turn robots away in many ways,
// so off the site only a clear answer counts.
func (j *judge) verdict(last *resource, kind htmlscan.Kind) verdict {
	switch {
	case last.state != answered || last.throttled():
		return unknown
	case j.signInLost && (last.status == http.StatusUnauthorized || last.status == http.StatusForbidden || last.document != nil && last.document.AsksToSignIn):
		return unknown
	case last.ok() && kind == htmlscan.Code && last.markup:
		return broken
	case last.ok() && kind == htmlscan.Image && !last.picture:
		return broken
	case last.ok():
		return works
	case j.scope.internal(last.url) || last.gone() || last.noSuchHost():
		return broken
	case kind == htmlscan.Image && last.status >= 400 && last.status != http.StatusUnauthorized && last.status != http.StatusForbidden:
		return broken
	}
	return unknown
}

func (j *judge) checkOf(l link) string {
	switch {
	case l.kind == htmlscan.Image:
		return Image
	case l.target == nil || j.scope.internal(l.target.url):
		return Link
	}
	return External
}

func (j *judge) checkLinks() {
	for _, page := range j.pages {
		for _, l := range page.links {
			check := j.checkOf(l)
			if l.target == nil {
				j.report(fault{
					check: check, severity: store.Error, page: page.url, target: l.fragment,
					title: fmt.Sprintf("%q is not a valid URL", quote(l.fragment)),
					hint:  "Correct the host or port in this address, or remove it.",
				})
				continue
			}
			last, keepsFragment := l.target.end()
			if j.verdict(last, l.kind) == broken {
				j.reportBroken(check, page, l.target, last)
			} else if check == Link && l.kind == htmlscan.Navigation && keepsFragment && lacksAnchor(last, l.fragment) && !j.turnedAway(l.target) {
				j.reportFragment(page, l)
			}
		}
	}
}

func (j *judge) countTargets() {
	judged, unclear := map[string]int{}, map[string]int{}
	count := func(l link) {
		if last, _ := l.target.end(); j.verdict(last, l.kind) != unknown {
			judged[j.checkOf(l)]++
		} else if last.state != omitted && !last.leftOut {
			unclear[j.checkOf(l)]++
		}
	}
	for _, r := range j.resources {
		if r.linked {
			count(link{target: r, kind: htmlscan.Navigation})
		}
		if r.shown {
			count(link{target: r, kind: htmlscan.Image})
		}
	}
	for check, noun := range map[string]string{Link: "URL", Image: "image", External: "URL"} {
		j.coverage[check].Checked = text.Count(judged[check], noun)
		if unclear[check] > 0 {
			j.coverage[check].Checked += fmt.Sprintf(" (%d more were not reached, or gave no clear answer)", unclear[check])
		}
	}
}

func lacksAnchor(page *resource, fragment string) bool {
	return page.document != nil && !page.truncated && !page.document.Forwards && !page.document.HasAnchor(fragment)
}

func (j *judge) reportBroken(check string, page, target, last *resource) {
	where, fate := j.scope.short(target.url), j.fate(target.url, last)
	f := fault{check: check, severity: store.Error, page: page.url, target: string(target.url), symptom: last.symptom()}
	switch {
	case check == Image:
		if last.ok() {
			fate = "does not hold a picture (it is served as " + quote(last.mediaType) + ")"
		}
		f.title = "Image " + where + " " + fate
		f.hint = "Put the image at " + where + ", or point the reference at one that exists."
	case last.ok():
		f.title = "Script or style sheet " + where + " is answered with a page of HTML"
		f.hint = "Deploy the file, or correct the reference. The server's fallback page hides that it is missing."
	case check == External:
		f.title = "Off-site link " + where + " " + fate
		f.hint = "Link to the page's new address or to an archived copy, or remove the link."
	default:
		f.title = "Link to " + where + " " + fate
		f.hint = "Point the link at the page that took the place of " + where + ", or restore that page, or remove the link."
		if !last.gone() {
			f.hint = "Find out from the server's log why " + where + " fails. If it is not meant to be open, remove the link or exclude it."
		}
	}
	if check == External {
		f.severity = store.Warning
	}
	j.report(f)
}

func (j *judge) reportFragment(page *resource, l link) {
	where, fragment := j.scope.short(l.target.url), quote(l.fragment)
	j.report(fault{
		check: Link, severity: store.Warning, page: page.url, target: string(l.target.url) + "#" + l.fragment,
		title: "Link to " + where + "#" + fragment + " names no element on that page",
		hint:  fmt.Sprintf("Change the fragment to an id that %s has (letter case counts), or give the right element there id=%q.", where, weburl.Unescape(fragment)),
	})
}

func (j *judge) checkAltText() {
	j.coverage[A11y].Checked = text.Count(len(j.pages), "page")
	for _, page := range j.pages {
		for _, source := range page.document.Unlabelled {
			name := "without a source"
			if u, err := weburl.Parse(source); err == nil {
				name = j.scope.short(u)
			} else if source != "" {
				source = quote(source)
				name = source
			}
			j.report(fault{
				check: A11y, severity: store.Warning, page: page.url, target: source,
				title: "Image " + name + " has no alt text",
				hint:  `Give the image an alt attribute that says what it shows. If it is only decoration, write alt="" role="presentation".`,
			})
		}
	}
}
