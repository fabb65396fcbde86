package evidence

import (
	"fmt"
	"strings"
	"testing"
)

// pageEvidence returns the evidence of a failure that has this snapshot and, if there are any, these trace events.
func pageEvidence(t *testing.T, snapshot string, events ...string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir+"/tests/a.spec.ts", "await link.click();\n")
	if events != nil {
		writeZip(t, dir+"/test-results/one/trace.zip", map[string]string{"0-trace.trace": strings.Join(events, "\n")})
	}
	p := collect(t, writeReport(t, dir, untracedSpec(t, dir, "one", lostLink, 1, snapshot)), dir, Policy{})
	p.BuildBatches(nil, ample)
	return rendered(p)
}

func snapshotEvent(call, html string) string {
	return fmt.Sprintf(
		`{"type":"frame-snapshot","snapshot":{"callId":%q,"isMainFrame":true,"frameUrl":"http://shop/","html":%s}}`,
		call, html)
}

func TestALongPageKeepsItsMessage(t *testing.T) {
	filler := strings.Repeat("  - text: Some words that fill the page\n", 200)
	for _, snapshot := range []string{
		"- banner:\n" + filler + "- navigation \"Side\":\n" + filler + "- paragraph: Too short",
		"- list:\n" + filler + "- main:\n  - paragraph: Too short",
		"- main:\n" + filler + "  - alert: Too short",
		"- main:\n" + filler + "  - text: Too short\n  - textbox \"Word\" [invalid]",
		"- banner:\n  - heading \"Oops\" [level=1]\n  - text: Too short\n- main:\n" + filler,
	} {
		if all := pageEvidence(t, snapshot); !strings.Contains(all, "Too short") {
			t.Errorf("the message is cut from:\n%s", strings.ReplaceAll(snapshot, filler, "  …\n"))
		}
	}
	elements := strings.Repeat(`["P",{},"Some words that fill the page"],`, 200)
	for _, html := range []string{
		`["BODY",{},["NAV",{},` + elements + `""],["P",{},"Too short"]]`,
		`["MAIN",{},` + elements + `["P",{"class":"field-error"},"Too short"]]`,
	} {
		if all := pageEvidence(t, "", snapshotEvent("a", html)); !strings.Contains(all, "Too short") {
			t.Errorf("the message is cut from %s", strings.ReplaceAll(html, elements, "…"))
		}
	}
}

func TestAPageFromBeforeTheFailureIsNotShown(t *testing.T) {
	for failed, shown := range map[string]bool{"click": true, "expect": false} {
		all := pageEvidence(t, "- text: Server error", snapshotEvent("click", `["P",{},"The form"]`),
			fmt.Sprintf(`{"type":"after","callId":%q,"error":{}}`, failed))
		if strings.Contains(all, "The form") != shown || !strings.Contains(all, "Server error") {
			t.Errorf("when the %s failed:\n%s", failed, all)
		}
	}
}
