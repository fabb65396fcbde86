//go:build e2e

package browser

import (
	"strings"
	"testing"
)

func TestControlsThatPagesDrawThemselves(t *testing.T) {
	s := onPage(t, "widgets.html")
	s.prints(`browser snapshot`, `combobox "Fruit" value="Apple"`, `combobox "Size"`, `textbox "Labels"`, `!combobox "Unused"`, "!Hidden")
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
	s := onPage(t, echo(`<input oninput="o.value = value.length; seen.push(value.length)"><output id=o></output><script>seen = []</script>`))
	s.printsJust(`browser fill textbox 12345678 >/dev/null; browser eval seen`, "[8]")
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
	s.prints(`browser open `+strings.Replace(s.rig.url, "//", "//ann:opensesame@", 1)+`/private`, "page: loaded URL/private (200)", "!opensesame")
	s.printsJust(`browser eval 'fetch("/private").then(r => r.status)'`, "200")
}
