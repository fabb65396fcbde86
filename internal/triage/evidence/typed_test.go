package evidence

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// untracedSpec is failedSpec with a snapshot of the page. Its trace is missing until a test writes one.
func untracedSpec(t *testing.T, dir, title, message string, line int, snapshot string) string {
	t.Helper()
	write(t, dir+"/test-results/"+title+"/error-context.md", "# Page snapshot\n\n```yaml\n"+snapshot+"\n```\n")
	context := fmt.Sprintf(`"attachments":[{"name":"error-context","path":"/ci/test-results/%s/error-context.md"},`, title)
	return strings.Replace(failedSpec(title, message, line), `"attachments":[`, context, 1)
}

const lostLink = "TimeoutError: locator.click: Timeout 900ms exceeded.\nCall log:\n  - waiting for getByRole('link', { name: 'Orders' })"

func TestATypedValueIsMaskedWithOrWithoutItsTrace(t *testing.T) {
	for _, c := range []struct{ value, code string }{
		{"MossLanternHill", "await page.getByLabel('Contraseña').fill('MossLanternHill');"},
		{"otter", `await page.getByLabel('密码').pressSequentially("otter", { delay: 1000 });`},
		{"芝麻开门", "await page.keyboard.insertText(`芝麻开门`);"},
		{"it's moss", `await page.fill('#c', 'it\'s moss');`},
		{"otter", "await tab.fill('#c', 'otter');"},
		{"482193", "await box.fill(String(482193));"},
		{"quiet otter", "const clave = 'quiet otter'; await box.fill(clave);"},
		{"quietotter", "await entrar(page, { usuario: 'robin', clave: 'quietotter' });"},
		{"quietotter", "for (const [u, c] of [['robin', 'quietotter']]) await entrar(u, c);"},
		{"fromjson", "import users from './users.json'; await entrar(users[0]);"},
		{"fromalias", "import { jefe } from '@data/jefe'; await entrar(jefe);"},
		{"fromdotenv", "await entrar(process.env.CLAVE);"},
		{"fromshell", "const { KENNWORT } = process.env; await box.fill(KENNWORT);"},
		{"Kn0wn-only-to-CI", "await entrar(process.env.ELSEWHERE);"},
	} {
		for _, trace := range []string{"missing", "damaged", "whole"} {
			dir := t.TempDir()
			write(t, dir+"/tests/a.spec.ts",
				"await page.goto('/login');\n"+c.code+"\nawait page.getByRole('link', { name: 'Orders' }).click();\n")
			write(t, dir+"/tests/users.json", `[{"clave": "fromjson"}]`)
			write(t, dir+"/tsconfig.json", `{"compilerOptions": {"paths": {"@data/*": ["./data/*"]}}}`)
			write(t, dir+"/data/jefe.ts", "export const jefe = { c: 'fromalias' };")
			write(t, dir+"/.env.test", "CLAVE=fromdotenv\n")
			switch file := dir + "/test-results/one/trace.zip"; trace {
			case "damaged":
				write(t, file, "PK")
			case "whole":
				writeZip(
					t,
					file,
					map[string]string{
						"0-trace.trace": fmt.Sprintf(`{"type":"before","method":"fill","params":{"selector":"#c","value":%q}}
{"type":"frame-snapshot","snapshot":{"isMainFrame":true,"frameUrl":"http://shop/","html":["P",{},"No entra: %[1]s"]}}`,
							c.value),
					},
				)
			}
			spec := untracedSpec(t, dir, "one", "Error: no entra con "+c.value+".\n"+lostLink,
				3, "- alert: La clave "+c.value+" no vale\n- link \"My orders\"")
			p := collect(t, writeReport(t, dir, spec), dir, Policy{}, "KENNWORT=fromshell")
			p.BuildBatches(nil, ample)
			all := rendered(p)
			if strings.Contains(strings.ReplaceAll(all, `\`, ""), c.value) {
				t.Errorf("with a %s trace, %q is in:\n%s", trace, c.value, all)
			}
			for _, needed := range []string{
				"page.goto('/login')", "3| await page.getByRole('link', { name: 'Orders' })",
				`link "My orders"`, "no vale", "locator.click: Timeout 900ms",
			} {
				if !strings.Contains(all, needed) {
					t.Errorf("with a %s trace, %q is not in:\n%s", trace, needed, all)
				}
			}
		}
	}
}

// No source is at hand here, and no value has a recognisable shape.
func TestWhatAnErrorOrASnapshotQuotesOfAFieldIsMaskedEverywhere(t *testing.T) {
	const compared = "Error: expect(locator).toHaveValue(expected) failed\nLocator: getByLabel('Clave')\n"
	for _, c := range [][2]string{
		{lostLink + "\n    - fill(\"otters\")", ""},
		{lostLink + "\n    - fill(\"first line\notters\")", ""},
		{lostLink + "\n  - locator resolved to <input value=\"otters\"/>", ""},
		{lostLink + "\n  - locator resolved to <textarea id=\"a\">otters</textarea>", ""},
		{
			compared +
				"Expected: \"otters\"\nReceived: \"737\"\nCall log:\n  - locator resolved to <input/>\n    - unexpected value \"737\"",
			"",
		},
		{compared + "- Expected  - 1\n+ Received  + 1\n- 737\n+ otters", ""},
		{"Error: expect(locator).toMatchAriaSnapshot(expected) failed\n+ - textbox \"Clave\": otters", ""},
		{lostLink, `- textbox "Clave" [active] [ref=e2]: "otters"`},
		{lostLink, "- textbox \"Clave\":\n  - /placeholder: Clave\n  - text: otters"},
	} {
		dir := t.TempDir()
		echo := "\n- paragraph: otters no vale"
		if strings.Contains(c[0], "first line") {
			echo = ""
		}
		p := collect(t, writeReport(t, dir, untracedSpec(t, dir, "one", c[0], 1, c[1]+echo)), dir, Policy{})
		p.BuildBatches(nil, ample)
		if all := string(must(json.Marshal(p.Groups))); strings.Contains(all, "otters") || strings.Contains(all, "737") {
			t.Errorf("a field's value is in:\n%s", rendered(p))
		}
	}
}

func TestTitlesAndHeadersHoldNoValue(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/tests/a.spec.ts", "await box.fill('tests');\nawait box.fill('otter');\n")
	p := collect(t,
		writeReport(t, dir, failedSpec("enters with otter",
			"Error: not OK\nCall log:\n→ GET http://shop/a\n  x-shop: herons\n  accept: */*", 2)), dir, Policy{})
	p.BuildBatches(nil, ample)
	if all := rendered(p); strings.Contains(all, "otter") ||
		strings.Contains(all, "herons") || !strings.Contains(all, "(source): tests/a.spec.ts") {
		t.Error(all)
	}
}

func TestALocatorThatIsKeptInAConstantCanStillBeRepaired(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/tests/a.spec.ts",
		"const names = { orders: 'Orders', other: 'Unrelated' };\nawait open(names.orders, { timeout: 5000 });\n")
	p := collect(t, writeReport(t, dir, untracedSpec(t, dir, "one", lostLink, 2, `- link "PayPal orders"`)), dir, Policy{})
	p.BuildBatches(nil, ample)
	for _, needed := range []string{
		"{ orders: 'Orders', other: '[withheld]' }", "timeout: 5000", "name: 'Orders'", "PayPal orders",
	} {
		if !strings.Contains(rendered(p), needed) {
			t.Errorf("%q is not in:\n%s", needed, rendered(p))
		}
	}
}

func TestAMaskedTextMustBeOnThePageToo(t *testing.T) {
	for page, lacks := range map[string]bool{"- status: Saved it": false, "- status: Failed": true} {
		dir := t.TempDir()
		write(t, dir+"/tests/a.spec.ts", "await shows('Saved it');\n")
		message := "Error: expect(locator).toHaveText(expected) failed\nLocator: getByTestId('notice')\nExpected: \"Saved it\""
		p := collect(t, writeReport(t, dir, untracedSpec(t, dir, "one", message, 1, page)), dir, Policy{})
		p.BuildBatches(nil, ample)
		if p.Groups[0].PageLacksExpectedText() != lacks {
			t.Errorf("want %v of:\n%s", lacks, rendered(p))
		}
	}
}

func TestWhichFailuresWithoutTracesShareAGroup(t *testing.T) {
	waiting := func(locator string) string {
		return "TimeoutError: locator.click\nCall log:\n  - waiting for " + locator
	}
	wants := func(text string) string {
		return fmt.Sprintf("Error: expect(locator).toHaveText(expected) failed\nLocator: getByTestId('a')\nExpected: %q",
			text)
	}
	const page = "- heading \"Shop\" [level=1]\n- text: Name\n- textbox \"Name\"\n- button \"OK\""
	for _, c := range []struct {
		first, second [2]string
		together      bool
	}{
		{[2]string{lostLink, page}, [2]string{lostLink, page}, true},
		{
			[2]string{lostLink, page + "\n- text: Order 7f3a91 of user_x81@example.com, 12:01"},
			[2]string{lostLink, page + "\n- text: Order b20c11 of user_k2@example.com, 9:45"}, true,
		},
		{
			[2]string{lostLink, page},
			[2]string{
				lostLink,
				"- generic [ref=e1]:\n  - heading \"Shop\" [level=1] [ref=e2]\n  - generic [ref=e3]: Name\n  - textbox \"Name\" [active] [ref=e4]: Robin\n  - button \"OK\" [ref=e5]",
			}, true,
		},
		{
			[2]string{waiting("getByTestId('row-8f3a2c1d')"), page}, [2]string{waiting("getByTestId('row-170312')"), page}, true,
		},
		{
			[2]string{waiting("getByTestId('mug').getByTestId('add')"), page},
			[2]string{waiting("getByTestId('pot').getByTestId('add')"), page}, true,
		},
		{[2]string{wants("Shop"), page}, [2]string{waiting("getByTestId('a')"), page}, true},
		{
			[2]string{lostLink, "- searchbox: Plate\n- cell \"Plate\"\n- cell \"Spoon\""},
			[2]string{lostLink, "- searchbox: Spoon\n- cell \"Plate\"\n- cell \"Spoon\""}, true,
		},
		{
			[2]string{lostLink, "- searchbox: Plate\n- text: Results for Plate"},
			[2]string{lostLink, "- searchbox: Spoon\n- text: Results for Spoon"}, true,
		},
		{[2]string{lostLink, page}, [2]string{lostLink, page + "\n- alert: Your session has ended"}, false},
		{[2]string{lostLink, `- heading "Error 404"`}, [2]string{lostLink, `- heading "Error 500"`}, false},
		{[2]string{waiting("locator('#address1')"), page}, [2]string{waiting("locator('#address2')"), page}, false},
		{
			[2]string{waiting("getByTestId('pay').getByText('OK')"), page},
			[2]string{waiting("getByTestId('ship').getByText('OK')"), page}, false,
		},
		{[2]string{wants("Shop"), page}, [2]string{wants("Saved"), page}, false},
	} {
		// The line decides nothing: a page object fails at one line for any cause.
		for _, line := range []int{1, 2} {
			dir := t.TempDir()
			report := writeReport(t, dir, untracedSpec(t, dir, "one", c.first[0], 1, c.first[1]),
				untracedSpec(t, dir, "two", c.second[0], line, c.second[1]))
			if groups := collect(t, report, dir, Policy{}).Groups; (len(groups) == 1) != c.together {
				t.Errorf("%d groups of %q and %q", len(groups), c.first, c.second)
			}
		}
	}
}

func TestNoGroupMixesCausesWhateverTracesAreLost(t *testing.T) {
	causes := map[string]string{}
	for _, f := range readTruth(t).Runs["main"].Failures {
		causes[f.String()] = f.Cause
	}
	for _, lost := range []string{"*", "cart-*", "browse-*"} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(recordings+"/main")); err != nil {
			t.Fatal(err)
		}
		for _, trace := range must(filepath.Glob(dir + "/test-results/" + lost + "/trace.zip")) {
			write(t, trace, "")
		}
		var firsts []string
		for _, g := range collect(t, dir+"/report.json", shop, Policy{}).Groups {
			cause := causes[g.Tests[0].String()]
			// Only their traces show that the two failures of the orders share a request.
			if cause == "" || slices.Contains(firsts, cause) && cause != "orders-500" {
				t.Errorf("without %s, %q is split", lost, cause)
			}
			firsts = append(firsts, cause)
			for _, test := range g.Tests {
				if causes[test.String()] != cause {
					t.Errorf("without %s, group %d mixes %s with %s", lost, g.Number, cause, causes[test.String()])
				}
			}
		}
	}
}

func TestAPasswordIsWithheldWhateverItsFieldIsCalled(t *testing.T) {
	for _, label := range []string{"Password", "Contraseña", "Passwort", "密码"} {
		dir := t.TempDir()
		write(t, dir+"/tests/a.spec.ts",
			fmt.Sprintf("await page.getByRole('textbox', { name: '%s' }).fill('MossLanternHill');\n", label))
		spec := untracedSpec(t, dir, "one", lostLink, 1, fmt.Sprintf("- textbox %q: MossLanternHill", label))
		p := collect(t, writeReport(t, dir, spec), dir, Policy{})
		p.BuildBatches(nil, ample)
		if all := rendered(p); strings.Contains(all, "MossLanternHill") ||
			!strings.Contains(all, label+"' }).fill('[withheld]')") {
			t.Error(all)
		}
	}
}

func TestALargeRunWithoutTracesHasOneGroupForEachLocatorAndLeavesNoneOut(t *testing.T) {
	const sameLocator, otherLocators = 110, 65
	dir := t.TempDir()
	var specs []string
	for i := range sameLocator + otherLocators {
		message := lostLink
		if i >= sameLocator {
			message = strings.Replace(lostLink, "Orders", fmt.Sprintf("Link %c%c", 'a'+i/26, 'a'+i%26), 1)
		}
		page := fmt.Sprintf("- heading \"Shop\" [level=1]\n- text: Signed in as user_%d", i)
		specs = append(specs, untracedSpec(t, dir, fmt.Sprint("case-", i), message, i+1, page))
	}
	p := collect(t, writeReport(t, dir, specs...), dir, Policy{})
	batches, tooLarge := p.BuildBatches(nil, ample)
	groups := slices.Concat(batches...)
	if len(groups) != 1+otherLocators || len(groups[0].Tests) != sameLocator || len(batches) != 3 || tooLarge != nil {
		t.Errorf("%d groups in %d requests, the first of %d tests; left out: %v",
			len(groups), len(batches), len(groups[0].Tests), tooLarge)
	}
}

func TestWithoutATraceAValueFromAnUnknownInputIsMasked(t *testing.T) {
	for _, input := range []string{
		"import fs from 'fs'; const word = fs.readFileSync(__dirname + '/u.csv', 'utf8').split(',')[1];",
		"const { faker } = require('@faker-js/faker'); const word = faker.word.noun();",
		"import word from './absent';",
		"const word = (await response.json()).word;",
		"const word = process.env.ONLY_IN_CI;",
		"const { BASE_URL, ONLY_IN_CI: word } = process.env;",
		"",
	} {
		for _, value := range []string{"kirschgarten", "quiet otter", "芝麻开门", "пароль"} {
			dir := t.TempDir()
			if input != "" {
				write(t, dir+"/tests/a.spec.ts", input+"\nawait box.fill(word);\nawait expect(o).toHaveText('Willkommen');\n")
			}
			message := fmt.Sprintf("Error: expect(locator).toHaveText(expected) failed\nLocator: locator('#o')\n"+
				"Received: \"Falsch: %s\"\nCall log:\n  - locator resolved to <p id=\"o\">Falsch: %[1]s</p>", value)
			page := "- paragraph: \"Falsch: " + value + "\"\n- text: version 1.2 " + value + "\n- button \"Erneut senden\""
			page = "- main:\n  " + strings.ReplaceAll(page, "\n", "\n  ")
			title := "one"
			if input != "" {
				title = "enters " + value
			}
			report := writeReport(t, dir, untracedSpec(t, dir, title, message, 3, page))
			p := collect(t, report, dir, Policy{})
			p.BuildBatches(nil, ample)
			all := rendered(p)
			if slices.ContainsFunc(strings.Fields(value), func(word string) bool { return strings.Contains(all, word) }) {
				t.Errorf("after %q, %q is in:\n%s", input, value, all)
			}
			for _, needed := range []string{
				"expect(locator).toHaveText(expected) failed", `locator resolved to <p id="o">`, "- paragraph: ",
				`button "Erneut senden"`, "--include text",
			} {
				if !strings.Contains(all+strings.Join(p.Notices, ""), needed) {
					t.Errorf("after %q, %q is not in:\n%s%s", input, needed, all, p.Notices)
				}
			}
			p = collect(t, report, dir, Policy{Text: true})
			p.BuildBatches(nil, ample)
			if !strings.Contains(rendered(p), "Falsch: ") {
				t.Errorf("the text was asked for, but is not in:\n%s", rendered(p))
			}
		}
	}
}

func TestWhatKnownCodeCannotHaveTypedIsKept(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/tests/a.spec.ts", `import { test } from '@playwright/test';
await open(process.env.BASE_URL, 'auth/user');
await box.fill(['Moss', 'Hill'].join('') + process.env.SUFFIX);
`)
	page := "- heading \"ConnectionDoesNotExist at /admin/auth/user/\"\n- text: Wrong word MossHill"
	p := collect(t, writeReport(t, dir, untracedSpec(t, dir, "one", lostLink, 3, page)), dir, Policy{}, "SUFFIX=x")
	p.BuildBatches(nil, ample)
	if all := rendered(p); !strings.Contains(all, "ConnectionDoesNotExist at /admin/auth/user/") ||
		!strings.Contains(all, "Wrong word [masked:") {
		t.Error(all)
	}
}

func TestTitlesThatDifferOnlyInATypedValueCanBeToldApart(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/tests/a.spec.ts", "await box.fill(query);\n")
	p := collect(t, writeReport(t, dir,
		untracedSpec(t, dir, "finds otter", lostLink, 1, "- textbox: otter"),
		untracedSpec(t, dir, "finds heron", lostLink, 1, "- textbox: heron")), dir, Policy{})
	for _, title := range []string{"finds [masked:typed#1]\n", "finds [masked:typed#2]\n"} {
		if !strings.Contains(rendered(p), title) {
			t.Errorf("%q is not in:\n%s", title, rendered(p))
		}
	}
}
