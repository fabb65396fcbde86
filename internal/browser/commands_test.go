//go:build e2e

package browser

import (
	"bytes"
	"image/png"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func echo(html string) string { return "echo?html=" + url.QueryEscape(html) }

func TestSnapshotShowsStatesAndLeavesOutHiddenText(t *testing.T) {
	s := onPage(t, "form.html")
	s.prints(`browser snapshot`, `page: URL/form.html (200) "Order"`, `  textbox "Name" [required] value="" @e`,
		`combobox "Size" value="Small"`, `option "Huge" [disabled]`,
		`radio "Standard" [checked]`, `radio "Same day" [disabled]`,
		`checkbox "Gift wrap"`, `textbox "Notes" value="Old notes"`,
		`paragraph "Total: 25.00"`, `button "Slotted"`, "!Hidden", `!text "Name"`)
	s.prints(`browser text`, "Total: 25.00\n", "Bo\tDelete", "!Hidden")
	s.printsJust(`browser text 'heading "New order"'`, "New order")
	s.printsJust(`browser text 'testid "total"'`, "25.00")
	s.printsJust(`browser count 'radio [enabled]'`, "2")
	s.printsJust(`browser count 'text "Hidden two"'`, "0")
}

func TestATargetCopiedFromASnapshotFindsItsElement(t *testing.T) {
	s := onPage(
		t,
		echo(
			`<button>&#xf067; add</button><div role=group><div role=group><div role=group aria-label=job>job</div></div></div>`+
				`<ul><li>fruit<ul><li>fig</li></ul></li></ul>`,
		),
	)
	s.prints(`browser snapshot`, `button "add"`, `group "job"`)
	for _, target := range []string{`button "add"`, `group "job"`, `listitem /fig/`, `listitem /fruit/`} {
		s.printsJust(`browser count '`+target+`'`, "1")
	}
}

func TestFormControls(t *testing.T) {
	s := onPage(t, "form.html")
	s.printsJust(`browser fill 'label "Name"' --zoë >/dev/null; browser value 'textbox "Name"'`, "--zoë")
	s.printsJust(`browser fill 'label "Name"' '' >/dev/null; browser value 'textbox "Name"'`, "")
	s.printsJust(
		`browser fill 'label "Name"' abc >/dev/null; browser press Control+a x Shift+y >/dev/null; browser value 'textbox "Name"'`,
		"xY",
	)
	s.prints(`browser fill 'label "Day"' 2030-12-31`, `new value: textbox "Day" value="2030-12-31"`)
	s.fails(`browser fill 'label "Day"' tomorrow`, "a date field does not take this value")
	s.fails(`browser fill 'label "Code"' Y --timeout 0s`, "it is read-only")
	s.prints(`browser select 'combobox "Size"' Large`, `new value: combobox "Size" value="Large"`)
	s.fails(`browser select 'label "Size"' Huge --timeout 0s`, `its option "Huge" is disabled`)
	s.fails(`browser select 'label "Size"' Tiny --timeout 0s`, `only "Small", "Large", "Huge"`)
	s.prints(`browser check 'checkbox "Gift wrap"'`, `now checked: checkbox "Gift wrap"`)
	s.prints(`browser check 'label "Gift wrap"'`, "already")
	s.fails(`browser uncheck 'radio "Standard"'`, "is not unchecked")
	s.fails(`browser check 'radio "Same day"' --timeout 100ms`, "it is disabled")
	s.printsJust(`browser fill 'textbox "Notes"' 'New notes' >/dev/null; browser value 'textbox "Notes"'`, "New notes")
	s.prints(`browser click 'button "Slotted"'`, `appeared: status "trusted true"`)
}

func TestActionReportsWhatCameAndWent(t *testing.T) {
	s := onPage(t, "form.html")
	s.prints(`browser fill 'label "Name"' Ann; browser click 'button "Send"'`,
		"page: same document\n", `briefly disabled: button "Send"`,
		`briefly disabled: radio "Express"`, `came and went: status "Sending"`, `appeared: listitem "Ann"`, "!Same day")
	s.printsJust(`browser fill 'label "Name"' Bo >/dev/null; browser press Enter >/dev/null; browser text 'list "Sent"'`,
		"Ann\nBo")
}

func TestAmbiguousAndMissingTargets(t *testing.T) {
	s := onPage(t, "form.html")
	s.fails(`browser click 'button "Delete"'`, "matches 2 elements",
		`row /Ann/ > button "Delete"`, `row /Bo/ > button "Delete"`)
	s.fails(`browser click 'button "Sent"' --timeout 0s`, "nothing matches", "the nearest are:", `button "Send"`)
	s.fails(`browser click 'button "Sen"' --timeout 0s`, "nothing matches")
	s.fails(`browser wait 'text "Hidden one"' --timeout 0s`, "1 that would match cannot be seen")
	s.fails(`browser count 'css "a["'`, "not a valid selector")
	s.fails(`browser wait 'button "Send"' --gone --timeout 0s`, "still there")

	ref := regexp.MustCompile(`button "Delete" (@e\d+)`).FindStringSubmatch(s.prints(`browser snapshot`))[1]
	s.prints(`browser click `+ref, `clicked row /Ann/ > button "Delete"`, `gone: cell "Ann"`)
	s.fails(`browser reload; browser snapshot; browser click `+ref, "take a new snapshot")
}

func TestEveryRefHasADurableTarget(t *testing.T) {
	s := onPage(
		t,
		echo(
			`<ul><li>Same<li>Same</ul><p>Say "hi" \ there</p><div><i style="cursor:pointer;padding:9px"></i></div><input><input>
		<a href=/a>More</a><nav aria-label=Top><a href=/b>More</a></nav><iframe srcdoc="<a href=/c>More</a>"></iframe>`,
		),
	)
	refs := regexp.MustCompile(`@e\d+`).FindAllString(s.prints(`browser snapshot`), -1)
	for _, ref := range refs {
		target, _, _ := strings.Cut(strings.TrimPrefix(s.prints(`browser snapshot `+ref), "target: "), "\n")
		if strings.Contains(target, "@e") {
			t.Errorf("%s has no durable target", ref)
		}
		s.printsJust(`browser count '`+target+`'`, "1")
	}
	if len(refs) < 10 {
		t.Errorf("only %d refs", len(refs))
	}
}

func TestActionWaitsForItsTarget(t *testing.T) {
	s := onPage(t, "waits.html")
	s.prints(`for name in Start Late Locked Under Moving Far; do browser click "button \"$name\""; done`)
	s.prints(`browser hover 'text "Menu"'; browser click 'button "Inner"'`, `appeared: button "Inner"`)
	s.printsJust(`browser text status`, "Start Late Locked Under Moving 400px Far Inner")
	s.fails(`browser click 'button "Never"' --timeout 200ms`, `cannot click button "Never" after 200ms: it is disabled`)
	s.fails(`browser open "$URL/`+echo(`<button>Buy</button><div id=ad style="position:fixed;inset:0"></div>`)+
		`"; browser click button --timeout 0s`,
		`it is covered by <div id="ad">`)
}

func TestPageThatPollsForEverDoesNotHangAnAction(t *testing.T) {
	s := onPage(t, "restless.html")
	s.prints(`browser click 'button "Go"'`, `appeared: text "Done"`, "!not settled")
}

func TestNavigationAndErrorsAreReported(t *testing.T) {
	s := onPage(t, "windows.html")
	s.printsJust(`browser errors`, "no errors")
	s.prints(`browser click 'button "Reload"'`, `page: reloaded URL/windows.html (200) "Windows"`)
	s.prints(`browser click 'link "Order"'`, `page: loaded URL/form.html (200) "Order"`)
	s.prints(`browser back`, `page: loaded URL/windows.html`)
	s.prints(`browser click 'button "Route"'`, `page: same document, new address URL/next`)
	s.printsJust(`browser url`, "URL/next")
	for _, script := range []string{`browser click 'button "Break"'`, `browser errors`} {
		s.prints(script, "page error: TypeError: Cannot read properties of null",
			"console error: logged", "failed request: GET URL/missing (404)")
	}
	s.prints(`browser open /missing`, "page: loaded URL/missing (404)")
	s.fails(`browser open javascript:1`, "starts with http://")
}

func TestDialogs(t *testing.T) {
	s := onPage(t, "form.html")
	s.prints(`browser click 'row /Bo/ > button'`, `dialog: confirm "Delete Bo?" dismissed`, "!gone")
	s.prints(`browser click 'row /Bo/ > button' --dialog accept`,
		`dialog: confirm "Delete Bo?" accepted`, `gone: cell "Bo"`)
	s.prints(`browser open /windows.html; browser click 'button "Ask"' --answer Cy`, `appeared: status "Cy"`)
}

func TestPopupsAndTabs(t *testing.T) {
	s := onPage(t, "windows.html")
	s.prints(`browser click 'button "Add"'`, `new tab 2, now the current one: URL/popup.html (200) "Add a writer"`)
	s.prints(`browser fill 'label "Writer"' Cy; browser click 'button "Save"'`,
		"tab 2 closed; the current tab is 1", `appeared: status "added Cy"`)
	s.prints(`browser click 'link "Elsewhere"'; browser tabs`, `tab 2: URL/form.html (200) "Order" [current]`)
	s.prints(`browser tab 1; browser click 'button "Route"'`, "URL/next")
	s.fails(`browser tab 3 --timeout 0s`, "there is no tab 3")
}

func TestFrames(t *testing.T) {
	s := onPage(t, "windows.html")
	s.prints(`browser snapshot`, "iframe \"Other\" @e", "\n  button \"Save\" @e")
	s.fails(`browser click 'button "Save"'`, `iframe "Same" > button "Save"`, `iframe "Other" > button "Save"`)
	for frame, host := range map[string]string{"Other": "localhost", "Same": "127.0.0.1"} {
		s.prints(`browser fill 'iframe "`+frame+`" > label "Writer"' Di; browser click 'iframe "`+frame+`" > button "Save"'`,
			`appeared: text "Saved Di at `+host+`"`)
	}
	s.prints(`browser text`, "Saved Di at localhost")
}

func TestFilesKeysAndDrags(t *testing.T) {
	s := onPage(t, "windows.html")
	s.prints(`echo one >a.txt; browser upload 'label "Photo"' a.txt; browser wait 'status "one"'`)
	s.prints(`echo two >b.txt; browser upload 'button "Attach"' b.txt; browser wait 'status "two"'`)
	s.fails(`browser upload 'label "Photo"' none.txt`, "no such file")
	s.prints(`browser click 'link "Report"'`, `download: "report.csv", 7 bytes`)
	s.prints(`browser open /report.csv`, `download: "report.csv", 7 bytes`)
	s.printsJust(`cat $(browser downloads)`, "mugs,2\nmugs,2")
	s.prints(`browser drag 'text "Card"' 'text "Done"'`, `appeared: status "card dropped"`)
	s.prints(`browser fill 'label "Filter"' Bo`, `appeared: status "key Bo"`)
}

func TestEval(t *testing.T) {
	s := onPage(t, "form.html")
	s.printsJust(`browser eval document.title`, "Order")
	s.printsJust(`browser eval 'const a = await Promise.resolve(1); ({a})'`, `{"a":1}`)
	s.printsJust(`browser eval 'fetch("/missing").then(r => r.status)'`, "404")
	s.fails(`browser eval 'nothing()'`, "ReferenceError")
}

func TestSecretsAndPageTextStayInert(t *testing.T) {
	s := onPage(t, "form.html")
	s.prints(
		`browser fill 'label "Password"' "$SECRET"; browser snapshot; browser value 'label "Password"'; browser text 'label "Password"'`,
		"********",
		"!hunter2",
	)
	// Cutting or escaping a secret would get it past the mask.
	s.prints(`browser fill 'label "Name"' "$(printf %390s "" | tr ' ' x)$SECRET"; browser snapshot`,
		"[masked]", "!hunter2")
	s.prints(`browser open "$URL/`+
		echo("<pre>a\x1b[31m\npage: reloaded</pre><script>alert('x\\npage: reloaded')</script>")+`"; browser snapshot`,
		"!\x1b", "!\npage: reloaded")
}

func TestHugePageIsCutAndSaysSo(t *testing.T) {
	s := onPage(t, echo(`<body><script>document.body.innerHTML = '<p>Row <a href=/x>link</a></p>'.repeat(10000) +
		'<button onclick="this.after(document.title = 42)">Last</button>'</script>`))
	if output := s.prints(`browser snapshot`, "(cut after"); len(output) > 2*maxSnapshotSize {
		t.Errorf("the snapshot has %d bytes", len(output))
	}
	s.printsJust(`browser count link`, "10000")
	s.prints(`browser click 'button "Last"'`, `appeared: text "42"`)
}

func TestScreenshots(t *testing.T) {
	s := onPage(t, "waits.html")
	s.prints(
		`browser resize 400 300; test -s "$(browser screenshot)"; browser screenshot --full; browser screenshot 'button "Far"'`,
	)
	last, ok := s.LastPage(t.Context())
	if !ok {
		t.Fatal("no picture of the last page")
	}
	heights := [][2]int{{300, 300}, {3000, 3300}, {10, 40}, {300, 300}}
	for i, shot := range append(s.Screenshots(), last) {
		picture, err := png.DecodeConfig(bytes.NewReader(shot.PNG))
		if err != nil || picture.Height < heights[i][0] || picture.Height > heights[i][1] {
			t.Errorf("%s is %d high (%v), want %v", shot.Name, picture.Height, err, heights[i])
		}
	}
}
