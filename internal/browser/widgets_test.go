//go:build e2e

package browser

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestControlsThatPagesDrawThemselves(t *testing.T) {
	s := onPage(t, "widgets.html")
	s.prints(`browser snapshot`, `combobox "Fruit" value="Apple"`,
		`combobox "Size"`, `textbox "Labels"`, `!combobox "Unused"`, "!Hidden")
	s.prints(`browser click 'button "Send"'`, `appeared: status "component"`, `gone: paragraph "Leaving"`)
	s.prints(`browser select 'label "Fruit"' Pear`, `appeared: status "Pear"`)
	s.fails(`browser select 'label "Unused"' None --timeout 0s`, "cannot be seen")
	s.prints(`browser click 'combobox "Size"'`, `appeared: status "opened"`)
	s.prints(`browser fill 'testid "mail"' new`, `appeared: status "mail new"`)
	s.fails(`browser fill 'css "form"' new`, "takes no text")
	s.printsJust(`browser fill 'textbox /old code/' 'new code' >/dev/null; browser text 'css "#code"'`, "new code")
	s.prints(`browser click 'button "Calendar"'`, `appeared: combobox "Month"`, "!option")
	s.prints(`browser click 'button "Calendar"'`, `gone: combobox "Month"`, "!option")
	s.prints(`browser click 'button "Delete"'; browser click 'button "Delete"'`, `appeared: status "deleted"`)
	s.prints(`browser click 'button "Deep"'`, `appeared: status "deep"`)
}

func TestScrollReachesRowsThatAreNotDrawnYet(t *testing.T) {
	s := onPage(t, "widgets.html")
	s.prints(`browser scroll down grid`, `appeared: row "Row 8"`, `gone: row "Row 3"`, `!"Row 4"`)
	s.prints(`browser scroll bottom grid`, `appeared: row "Row 499"`)
	s.printsJust(`browser scroll top >/dev/null; browser scroll down >/dev/null; browser eval scrollY`, "576")
	s.fails(`browser scroll away`, "up, down")
}

func TestNoPartOfATypedSecretIsEchoed(t *testing.T) {
	s := onPage(t, echo(`<input oninput="seen.push(value.length)"><script>seen = []</script>
		<input maxlength=9><input oninput="value = value.toUpperCase().replace(/..../g, '$& ')">`))
	s.printsJust(`browser fill 'textbox #1' 12345678 >/dev/null; browser eval seen`, "[8]")
	s.prints(`browser fill 'textbox #2' "$SECRET"; browser fill 'textbox #3' "$SECRET"; browser snapshot`,
		`value="********"`, "!hunter", "!HUNT")
	s.prints(`browser fill 'textbox #2' hunt`, `value="hunt"`)
}

func TestChromiumCallsNobodyByItself(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("Chromium asked for %s", r.RequestURI)
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	r := newFixture(t)
	r.options.Env = append(r.options.Env, "http_proxy="+proxy.URL, "https_proxy="+proxy.URL)
	s := r.step(1, false)
	defer s.Close()
	s.prints(
		`browser open "$URL/form.html"; browser fill 'label "Name"' Ann; browser fill 'label "Password"' x; browser press Enter`,
	)
	// Its own calls come in the first seconds.
	s.fails(`browser wait 'text "Never"' --timeout 3s`)
}

func TestPollsWithRandomRequestsDoNotHoldAnAction(t *testing.T) {
	s := onPage(t, echo(`<button onclick="this.after('Done')">Go</button><script>
		(async () => { for (;;) await fetch('/slow?ms=50', {method: 'POST', body: crypto.randomUUID()}) })();
		setInterval(() => new Image().src = '/slow?ms=100&' + Math.random(), 50)</script>`))
	s.prints(`browser click button`, `appeared: text "Done"`, "!not settled")
}

func TestFrameLinksDocumentsAndPasswords(t *testing.T) {
	s := onPage(t, echo(`<a href=/bill.pdf>Bill</a><iframe srcdoc="<a href=/form.html>Next</a>"></iframe>`))
	s.prints(`browser click 'link "Next"'`, "frame: went to URL/form.html")
	s.prints(`browser click 'link "Bill"'`, `download: "bill.pdf"`)
	s.fails(`browser open /private`, "asks for a user and password")
	s.prints(`browser open `+strings.Replace(s.rig.url, "//", "//ann:opensesame@", 1)+`/private`,
		"page: loaded URL/private (200)", "!opensesame")
	s.printsJust(`browser eval 'fetch("/private").then(r => r.status)'`, "200")
}

func TestToastShowsOutsideAnEmptyBox(t *testing.T) {
	s := onPage(t,
		echo(`<style>body > div { height: 0; overflow: hidden }</style><div><p style="position: fixed">Toast</div>
		<div><p>Folded</div><div style="position: relative"><p style="position: absolute">Clipped</div>`))
	s.printsJust(`browser text`, "Toast")
}

func TestOpenLeavesAPageThatHangs(t *testing.T) {
	s := onPage(t, echo(`<button onclick="for (;;);">Go</button>`))
	s.prints(`timeout 2 browser click button || browser open /form.html`, `page: loaded URL/form.html (200) "Order"`)
}

func TestClickInAPageWithNoDoctype(t *testing.T) {
	s := onPage(t, echo(`<p>Shop`))
	s.prints(
		`browser eval 'document.open(); document.write("<button onclick=this.after(42)>Pay</button>"); document.close(); document.compatMode'`,
		"BackCompat",
	)
	s.prints(`browser click 'button "Pay"' --timeout 2s`, "42")
}
