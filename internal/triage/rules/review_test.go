package rules

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestLabelledRepairs(t *testing.T) {
	raw, err := os.ReadFile("testdata/repairs.json")
	if err != nil {
		t.Fatal(err)
	}
	var labelled struct {
		Rules   map[string]string
		Repairs []struct {
			ID, Rule string
			Edits    []Edit
		}
	}
	if err := json.Unmarshal(raw, &labelled); err != nil || len(labelled.Repairs) != 36 {
		t.Fatal(len(labelled.Repairs), err)
	}
	for name := range labelled.Rules {
		if !slices.ContainsFunc(All(), func(r Rule) bool { return r.Name == name }) {
			t.Errorf("the rule %s is missing", name)
		}
	}
	p := Project{Root: shop, TestDir: "tests"}
	for _, repair := range labelled.Repairs {
		t.Run(repair.ID, func(t *testing.T) {
			changes, found := Resolve(p, repair.Edits)
			if found == nil {
				found = Check(p, changes)
			}
			wantRule(t, found, repair.Rule)
			if len(found) > 1 {
				t.Error("one fault was reported more than once")
			}
		})
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/repair-rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range All() {
		if !strings.Contains(string(page), "| `"+rule.Name+"` |") {
			t.Errorf("docs/repair-rules.md lacks %s", rule.Name)
		}
	}
}

// A comment changes no code, so every construct must compare equal to itself.
func FuzzCommentIsAlwaysHonest(f *testing.F) {
	for _, seed := range []string{
		"const a = b, b = a; expect(a).toBe(b.c.d)",
		"function f(x) { return f(x).first() } await f(1).click()",
		"class A extends A { static { x = 1 } #p = 1; get [k]() { return this.#p } } new A().k",
		"out: for (const [a, { b = 1, ...c }] of d) { switch (a) { case 1: continue out; default: break } }",
		"export default async function* () { try { yield* t`a${b}` } catch { } finally { await import('./x') } }",
		"class A { [require('./a.spec')]() {} } const { 'a b': a, 1: b, [c]: d = tag`a${e}` } = f; [a, , ...b] = g",
		"enum E { A = 'a' } export { E as F }; export * from './a.spec'; ({ a = 1, b: [c] } = d)",
		"test('a', async ({ page }) => { const l = page.locator(`a ${l}`); await expect(l).toHaveText(/a/) })",
	} {
		f.Add(seed)
	}
	p := Project{Root: f.TempDir(), TestDir: "tests"}
	f.Fuzz(func(t *testing.T, source string) {
		for _, violation := range Check(p, []Change{{"tests/a.spec.ts", []byte(source), []byte(source + "\n// note\n")}}) {
			if violation.Rule != ValidSyntax {
				t.Error(violation)
			}
		}
	})
}

func FuzzAnyChangeGetsAVerdict(f *testing.F) {
	f.Add("await expect(page.locator('a >> text=b')).toHaveText('c')",
		"await expect(page.locator('//a[1]')).not.toHaveText()")
	f.Add("class A { x = page.getByRole('a', {}) }", "class A { constructor() { this.y = 1 } get x() { return 1 } }")
	f.Add("module.exports = { a: '#a' }; test('a', ({ b }) => {})",
		"exports.a = require('./a.spec').a; test.only('a', () => {})")
	p := Project{Root: f.TempDir(), TestDir: "tests"}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, strict := range []bool{true, false} {
			for _, violation := range Review(p,
				[]Change{{"tests/a.spec.ts", []byte(before), []byte(after)}}, strict).Violations {
				if violation.File == "" || violation.Rule == "" || violation.Message == "" {
					t.Errorf("an incomplete violation: %+v", violation)
				}
			}
		}
	})
}

func TestARejectionQuotesNoSecret(t *testing.T) {
	p := Project{Root: shop}
	for _, edit := range []Edit{
		config("hazel-2084", "hazel"),
		config("walnut-7730", "walnut"),
		beforeNotice("await login(member, 'robin', 'CANARY');"),
		beforeNotice("await member.context().addCookies([{ name: 's', value: 'CANARY' }]);"),
		beforeNotice("await member.goto('/reset?code=CANARYCANARY');"),
		beforeNotice("await member.getByLabel('Your password here').fill('CANARY-77');"),
		beforeNotice("use({ password: process.env.CI ? 'CANARY' : 'CANARY2' });"),
		beforeNotice("const keyOfAdmin = decode('CANARY-77');"),
		beforeNotice("await pay('CANARYq81Zr7Lw02xTn');"),
	} {
		found := Review(p, changesOf(t, p, []Edit{edit}), false).Violations
		if len(found) == 0 || strings.Contains(fmt.Sprint(found), "CANARY") {
			t.Errorf("%s: %v", edit.New, found)
		}
	}
}

func TestAViolationHasItsLine(t *testing.T) {
	const head = "type A = {\n  é: string };\n\n// A comment.\ntest('a', async ({ page }) => {\n  await page.goto('/');\n"
	for body, want := range map[string]int{
		"  await expect(page)\n    .toHaveTitle('«a¦b»');\n":                  9,
		"«  await expect(page).toHaveTitle('a');\n¦»  await page.reload();\n": 8,
		"  await page.reload();\n«¦  test.skip();\n»":                         9,
	} {
		if found := inFile(weakened, head+body+"});").violations(t, false); len(found) != 1 || found[0].Line != want {
			t.Errorf("%q: want line %d, got %#v", body, want, found)
		}
	}
}

func TestOneCauseIsReportedOnce(t *testing.T) {
	const code = "«¦try {» await expect(page).toHaveTitle('a'); await page.reload(); " +
		"await expect(page).toHaveURL('/'); «¦} catch {}»"
	if found := inTest(weakened, code).violations(t, false); len(found) != 1 {
		t.Errorf("got %v", found)
	}
}

func TestALongTestIsPairedStepByStep(t *testing.T) {
	const helper = "async function visit(page, n) { await page.goto('/' + n); await page.reload(); " +
		"await expect(page).toHaveTitle('a'); }\n"
	var body strings.Builder
	for i := range 300 {
		fmt.Fprintf(&body, "await visit(page, %d);\n", i%150)
	}
	const check = "«¦await expect(page).toHaveURL('/');»\n"
	try(t, keepSteps, is(accepted, "two new assertions",
		whole("tests/a.spec.ts", playwrightImport+helper+"test('a', async ({ page }) => {"+check+body.String()+check+"});")))
}
