package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/store"
)

func TestAPageThatBreaksOffFixesNothing(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/a", "/b", "/sloppy")+"</html>")
	w.page("/b", "<p>B</html>")
	w.page("/a", to("/dead")+"</html>")
	w.page("/sloppy", to("/gone"))
	earlier := w.check(store.SiteSettings{}).Findings
	w.page("/sloppy", "<p>Mended")
	for ending, want := range map[string]int{
		"<b>Fatal error</b>: Call to undefined function": 1,
		"<!DOCTYPE html><html><h1>Error</h1></html>":     1,
		"<p>Mended</HTML>\n<!-- cached -->":              2,
	} {
		w.page("/a", "<p>Menu"+ending)
		if fixed := w.run(Options{Earlier: earlier}).Fixed; len(fixed) != want {
			t.Errorf("with %q, %d of %d findings are fixed, want %d", ending, len(fixed), len(earlier), want)
		}
	}
}

func TestATimeInAnAddressMakesNoNewFinding(t *testing.T) {
	w := newWeb(t)
	check := func(later int64, earlier []*Finding) *Outcome {
		w.page("/", strings.ReplaceAll(`<img src="/run?id=a&NOW">`+to("/a?_=NOW000", "/a?v=1700000000"),
			"NOW", fmt.Sprint(time.Now().Unix()+later)))
		return w.run(Options{Earlier: earlier})
	}
	first := check(10, nil)
	second := check(20, first.Findings)
	wantFindings(t, second, "a11y warning / /run?id=a&TIME", "image error / /run?id=a&TIME",
		"link error / /a?_=TIME", "link error / /a?v=1700000000")
	if len(second.Fixed) > 0 || second.Unchecked > 0 {
		t.Errorf("%d findings are fixed, and %d unchecked", len(second.Fixed), second.Unchecked)
	}
	w.status("/run", 429)
	for _, f := range first.Findings {
		if f.Check == Image && len(check(30, []*Finding{f}).Fixed) > 0 {
			t.Error("an image that gave no clear answer is fixed")
		}
	}
}
