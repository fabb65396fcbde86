package evidence

import (
	"archive/zip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func write(t testing.TB, file, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func writeZip(t testing.TB, file string, members map[string]string) {
	t.Helper()
	var content strings.Builder
	archive := zip.NewWriter(&content)
	for name, body := range members {
		must(io.WriteString(must(archive.Create(name)), body))
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	write(t, file, content.String())
}

// failedSpec is a test at /ci/tests/a.spec.ts whose trace is in the results folder named after it.
func failedSpec(title, message string, line int) string {
	return fmt.Sprintf(
		`{"title":%q,"file":"a.spec.ts","line":1,"tests":[{"status":"unexpected","expectedStatus":"passed","results":[{"status":"failed",
		"errors":[{"message":%s,"location":{"file":"/ci/tests/a.spec.ts","line":%d}}],
		"attachments":[{"name":"trace","path":"/ci/test-results/%[1]s/trace.zip"}]}]}]}`,
		title,
		must(json.Marshal(message)),
		line,
	)
}

func writeReport(t testing.TB, dir string, specs ...string) string {
	t.Helper()
	return write(
		t,
		dir+"/report.json",
		`{"config":{"configFile":"/ci/playwright.config.ts","rootDir":"/ci/tests","projects":[{"outputDir":"/ci/test-results"}]},
		"suites":[{"title":"a.spec.ts","specs":[`+strings.Join(
			specs,
			",",
		)+`]}],"stats":{}}`,
	)
}

// These secrets have no recognisable shape, so only the place that they come from can give them away.
func TestSecretsAreLearntInOnePlaceAndMaskedInAll(t *testing.T) {
	dir := t.TempDir()
	values := []string{
		"plum & pear", "cookiecrumb", "bearerofnews", "fromtheshell",
		"fromdotenv", "inthesource", "hiddeninform", "inthebody", "passedtologin",
	}
	write(t, dir+"/.env", "export STRIPE_SECRET='fromdotenv'\n")
	write(
		t,
		dir+"/tests/a.spec.ts",
		"// a remark about aardvarks\nconst apiKey = process.env.KEY ?? 'inthesource';\nawait login(page, 'robin', 'passedtologin');\n",
	)
	writeZip(t, dir+"/test-results/one/trace.zip", map[string]string{
		"0-trace.trace": `{"type":"before","method":"fill","params":{"selector":"#q","value":"zebras"}}
{"type":"frame-snapshot","snapshot":{"isMainFrame":true,"frameUrl":"http://shop/?code=giraffes","html":["FORM",{},["INPUT",{"type":"password","__playwright_value_":"plum & pear"}],["INPUT",{"name":"csrf_token","value":"hiddeninform"}],["TEXTAREA",{},"okapis"],["SCRIPT",{},"lemurs"]]}}`,
		"0-trace.network": `{"type":"resource-snapshot","snapshot":{"request":{"method":"GET","url":"http://shop/a","cookies":[{"name":"s","value":"cookiecrumb"}],"headers":[{"name":"Authorization","value":"Bearer bearerofnews"}]},"response":{"status":500,"content":{"mimeType":"application/json","_file":"resources/a"}}}}`,
		"resources/a":     `{"message":"out of mugs","user":{"refresh_token":"inthebody"},"stack":"tapirs"}`,
	})
	var message strings.Builder
	for _, value := range values {
		fmt.Fprintf(&message, "saw %s\x1b[7m%s\x1b[27m, %s and %s\n", value[:3], value[3:],
			url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value)))
	}
	message.WriteString("  - fill(\"wombats\")\nResponse text:\n<html>ocelots</html>")
	p := collect(t, writeReport(t, dir, failedSpec("one", "boom", 2), failedSpec("two", message.String(), 3)),
		dir, Policy{}, "DB_PASSWORD=fromtheshell")
	p.BuildBatches(nil, ample)
	all := rendered(p)
	for _, value := range append(values, "aardvarks", "zebras",
		"giraffes", "okapis", "lemurs", "tapirs", "wombats", "ocelots") {
		for _, form := range []string{value, url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))} {
			if strings.Contains(all, form) {
				t.Errorf("%q is in:\n%s", form, all)
			}
		}
	}
	if !strings.Contains(all, "out of mugs") || !strings.Contains(all, "2| const apiKey = ") {
		t.Errorf("the evidence is gone too:\n%s", all)
	}
}

func TestSecretsUnderLooserNamesAreMasked(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/.env",
		"STRIPE_KEY=walrus-11\r\nDB_PASSWORD=narwhals # staging only\r\nMAIL_TOKEN=\"manatees\" # ours\r\n")
	write(
		t,
		dir+"/tests/a.spec.ts",
		"const passwords = [\n  'beluga-21',\n  'dugong-22',\n];\nconst TOKEN_ADMIN = ci ? 'otter-231' : 'seals-232';\npage.getByTestId('password-field-2');\n",
	)
	writeZip(t, dir+"/test-results/one/trace.zip", map[string]string{
		"0-trace.trace": `{"type":"event","method":"pageError","params":{"error":{"error":{"message":"cannot load /a?sig=penguinsandmore"}}}}
{"type":"frame-snapshot","snapshot":{"isMainFrame":true,"frameUrl":"http://shop/","html":["DIV",{},["CODE",{"id":"api-key"},"albatross"],["LI",{"class":"recovery-code"},"puffin-31"],["P",{"id":"password-hint"},"Too short"]]}}`,
		"0-trace.network": `{"type":"resource-snapshot","snapshot":{"request":{"method":"GET","url":"http://shop/a"},"response":{"status":500,"content":{"mimeType":"application/json","_file":"resources/a"}}}}`,
		"resources/a":     `["pelicans"]`,
	})
	message := "Error: page.goto: failed at http://shop/back?code=cormorants&page=2\nsaw walrus-11 narwhals manatees albatross puffin-31\n" +
		"  - pressSequentially(\"gannets\")\n  - ΓåÆ GET http://shop/a\n    - x-shop: herons"
	p := collect(t, writeReport(t, dir, failedSpec("one", message, 5)), dir, Policy{})
	p.BuildBatches(nil, ample)
	all := rendered(p)
	for _, value := range strings.Fields("walrus narwhals manatees beluga dugong otter seals penguins albatross puffin pelicans cormorants gannets herons") {
		if strings.Contains(all, value) {
			t.Errorf("%s was not masked", value)
		}
	}
	if t.Failed() || !strings.Contains(all, "password-field-2") ||
		!strings.Contains(all, "Too short") || !strings.Contains(all, "&page=2") {
		t.Errorf("the evidence:\n%s", all)
	}
}

func TestAMessageQuotesOnlyVettedStrings(t *testing.T) {
	got := WithholdQuoted("the test's f(\"seen\", 'a \"b', `c ${d}`, \"cut sho…", "seen")
	if want := "the test's f(\"seen\", '[withheld]', `[withheld]`, \"[withheld]\""; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAReportAsWindowsSavesItGivesTheSameGroups(t *testing.T) {
	original := string(must(os.ReadFile(recordings + "/main/report.json")))
	moved := regexp.MustCompile(`/home/user/shop[\w/.-]*`).ReplaceAllStringFunc(original, func(name string) string {
		return strings.NewReplacer("/home/user/shop", `C:\\Users\\Jo Doe\\shop (1)`, "/", `\\`).Replace(name)
	})
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(recordings+"/main")); err != nil {
		t.Fatal(err)
	}
	packet := func(report string) string {
		p := collect(t, write(t, dir+"/report.json", report), shop, Policy{})
		p.BuildBatches(nil, ample)
		return rendered(p)
	}
	// Windows PowerShell reads a program's output in the console's code page.
	got := strings.ReplaceAll(packet(strings.NewReplacer("→", "ΓåÆ", "\n", "\r\n").Replace(moved)), "ΓåÆ", "→")
	if want := packet(original); got != want {
		t.Error(udiff.Unified("want", "got", want, got))
	}
}

func TestWhichStringsInSourceAreSecret(t *testing.T) {
	for source, secret := range map[string]bool{
		"this.passwordInput.fill('x')": true, "page.getByLabel('API key')\n  .fill('x')": true, "page.fill('#pw', 'x')": true,
		"const token: string = 'x'": true, "{ 'x-api-key': 'x' }": true, "process.env.DB_PASSWORD || 'x'": true,
		"page.getByLabel('Street').fill('x')": false, "{ password: '#password' }": false,
		"getByRole('button', { name: 'Save password' })": false,
	} {
		pieces := scan(source).tokens
		if isSecretLiteral(source, pieces[len(pieces)-1]) != secret {
			t.Errorf("%s: want secret %v", source, secret)
		}
	}
}

func TestALargePageKeepsThePartThatMatters(t *testing.T) {
	dir := t.TempDir()
	rows := strings.Repeat(`["LI",{"data-testid":"row"},"an ordinary row"],`, 2000)
	writeZip(t, dir+"/test-results/one/trace.zip", map[string]string{
		"0-trace.trace": `{"type":"frame-snapshot","snapshot":{"isMainFrame":true,"frameUrl":"http://shop/","html":["UL",{},` +
			rows + `["BUTTON",{"data-testid":"pay-now"},"Pay"],` + rows + `""]}}`,
	})
	p := collect(t, writeReport(t, dir, failedSpec("one", "Timeout\n  - waiting for getByTestId('pay-button')", 1)),
		dir, Policy{})
	p.BuildBatches(nil, ample)
	if all := rendered(p); !strings.Contains(all, "pay-now") ||
		len(all) > 2*maxPageSize || p.Groups[0].Tally.Omissions["page lines"] < 3800 {
		t.Errorf("%v in:\n%s", p.Groups[0].Tally, all)
	}
}

func TestADamagedTraceIsNamedAndTheRestGoesOn(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/test-results/one/trace.zip", "PK and nothing more")
	p := collect(t, writeReport(t, dir, failedSpec("one", "boom", 1), failedSpec("two", "bang", 2)), dir, Policy{})
	if len(p.Groups) != 2 || len(p.Notices) != 3 || !strings.Contains(p.Notices[0], "one/trace.zip: it is damaged") ||
		!strings.Contains(p.Notices[1], "not find 1 trace") {
		t.Errorf("%d groups; %q", len(p.Groups), p.Notices)
	}
}

func TestADiffShowsOnlyVettedStrings(t *testing.T) {
	before := "// ask Robin for the key\nconst k = 'unseen';\nclick('old');\n"
	diff := Diff("a.ts", before, strings.Replace(before, "old", "new", 1), "3| click('old');")
	if strings.Contains(diff, "unseen") || strings.Contains(diff, "Robin") ||
		!strings.Contains(diff, "-click('old');\n+click('new');") {
		t.Error(diff)
	}
}

func TestAnEditWithinWithheldTextDoesNotRevealIt(t *testing.T) {
	before := "// TODO ask Robin\nconst token = 'TODO-unseen';\n"
	diff := Diff("a.ts", before, strings.ReplaceAll(before, "TODO", "done")+"// added\n", "TODO done // added")
	if strings.Contains(diff, "unseen") || strings.Contains(diff, "Robin") || !strings.Contains(diff, "+// added") {
		t.Error(diff)
	}
}

func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{"a('b') // c", "/* a\nb */ `x\n${y}`", " * tail\n*/ x = /['\"]/", "'\\", "/*/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		secretSet{}.addSource(source)
		scanValues(source)
		if out := rewriteTokens(source, func(p sourceToken) (string, bool) {
			return p.withheldText(), true
		}); strings.Count(out, "\n") != strings.Count(source, "\n") {
			t.Errorf("%q became %q, with other line numbers", source, out)
		}
	})
}
