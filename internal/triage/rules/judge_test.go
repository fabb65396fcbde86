package rules

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestALaterTestCanExplainAnEarlierOne(t *testing.T) {
	inTests := func(want outcome, first, second string) example {
		return inFile(want, "let name;\ntest('a', async ({ page }) => {"+first+"});\n"+
			"test('b', async ({ page }) => {"+second+"});")
	}
	const (
		seen  = "await expect(page.getByTestId('«total¦sum»')).toBeVisible();"
		title = "await expect(page).toHaveTitle('a');"
	)
	try(t, keepPresenceChecks,
		inTests(accepted, seen, "await page.getByTestId('«total¦sum»').click();"),
		inTests(unjudged, seen, ""),
		// The first test is followed again, and must not see what the second has assigned by then.
		inTests(accepted, seen+"await page.goto(name);", "name = '«a¦b»'; await page.getByTestId('«total¦sum»').click();"),
	)
	try(t, keepAssertions, inTests(unjudged, "«"+title+"¦»", "«¦"+title+"»"))
}

func TestATestSeesWhatARenamedOneAssigned(t *testing.T) {
	try(t, keepExpectedValues, inFile(weakened, "let name;\ntest('«a¦c»', () => { name = '«a¦b»'; });\n"+
		"test('b', async ({ page }) => { await expect(page).toHaveTitle(name); });"))
}

// largeSuite has 200 files of 2 tests. Each test goes through 20 page objects, and has about 1,000 steps.
// The change renames a locator that all of them use.
func largeSuite(b *testing.B) (Project, []Change) {
	var names, imports, definitions, calls []string
	var page string
	p := Project{Root: b.TempDir(), TestDir: "tests"}
	for i := range 20 {
		var fields, steps strings.Builder
		for j := range 16 {
			fmt.Fprintf(&fields, "this.e%d = page.getByTestId('part-%d-%d');\n", j, i, j)
			fmt.Fprintf(&steps, "try { await expect(this.e%d).toBeVisible({ timeout: 9000 }); await this.e%[1]d.click(); }\n"+
				"catch (error) { await this.page.reload(); throw error; }\n", j)
		}
		page = fmt.Sprintf("%sexport class Page%d {\nconstructor(page) { this.page = page;\n%s}\nasync visit() {\n%s}\n}\n",
			playwrightImport, i, &fields, &steps)
		write(b, p.Root, fmt.Sprintf("tests/page%d.ts", i), page)
		names = append(names, fmt.Sprint("p", i))
		imports = append(imports, fmt.Sprintf("import { Page%d } from './page%[1]d';\n", i))
		definitions = append(definitions, fmt.Sprintf("p%d: ({ page }, use) => use(new Page%[1]d(page)),\n", i))
		calls = append(calls, fmt.Sprintf("await p%d.visit();\n", i))
	}
	write(b, p.Root, "tests/fixtures.ts", "import { test as base } from '@playwright/test';\n"+strings.Join(imports, "")+
		"export const test = base.extend({\n"+strings.Join(definitions, "")+"});\n")
	for i := range 200 {
		write(b, p.Root, fmt.Sprintf("tests/%d.spec.ts", i), fmt.Sprintf(
			"import { test } from './fixtures';\nfor (const n of [1, 2]) test(`case ${n}`, async ({ %s }) => {\n%s});",
			strings.Join(names, ", "), strings.Join(calls, "")))
	}
	return p, []Change{{"tests/page19.ts", []byte(page), []byte(strings.Replace(page, "part-", "piece-", 1))}}
}

// BenchmarkLargeSuite also reports the memory that the process has taken from the system, so run it alone.
func BenchmarkLargeSuite(b *testing.B) {
	p, changes := largeSuite(b)
	for b.Loop() {
		if result := Review(p, changes, false); result.Tests != 200 || len(result.Violations) > 0 {
			b.Fatal(result)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "MB")
}
