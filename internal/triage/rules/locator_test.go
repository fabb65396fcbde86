package rules

import (
	"strings"
	"testing"
)

// In each case, «old|new» marks what changes.
func TestALocatorThatCarriesTheCheck(t *testing.T) {
	p := Project{Root: t.TempDir(), TestDir: "tests"}
	for code, rule := range map[string]string{
		"await expect(page.getByTestId('total')).toHaveText(await page.locator('«#sum|#total»').innerText());":  KeepExpectedValues,
		"await page.getByRole('button', { name: 'Pay $«25|12»' }).click();":                                     KeepExpectedValues,
		"await expect(page.getByText('«3|13» items')).toBeVisible();":                                           KeepExpectedValues,
		"await expect(page.getByText('«Paid|Not paid»', { exact: true })).toBeVisible();":                       KeepExpectedValues,
		"await expect(page.getByRole('button', { name: 'Log «out|in»' })).toBeVisible();":                       KeepExpectedValues,
		"await expect(page.getByAltText('«Done|Pending»')).toBeVisible();":                                      KeepExpectedValues,
		"await expect(page.getByText('«Done|Pending»')).toBeEnabled();":                                         KeepExpectedValues,
		"await expect(page.locator('li[data-state=«paid|open»]')).toBeVisible();":                               KeepLocatorsStrict,
		"await expect(page.getByTestId('«pay|nope»').click()).rejects.toThrow();":                               KeepLocatorsStrict,
		"const p = await page.locator('.«price|nope»').allTextContents(); expect(p).toEqual([...p].sort());":    KeepLocatorsStrict,
		"const p = await page.locator('.«price|nope»').allTextContents(); expect(p.every(isMoney)).toBe(true);": KeepLocatorsStrict,
		"await page.«getByRole('row', { name: 'Ada' }).getByText('Delete')|getByText('Remove')».click();":       KeepLocatorsStrict,

		"await page.getByRole('button', { name: '«Pay|Send» $25' }).click();":                             "",
		"await page.getByRole('row', { name: 'Ada' }).getByText('«Delete|Remove»').click();":              "",
		"await page.«locator('.form .go')|getByTestId('submit')».click();":                                "",
		"await expect(page.getByRole('button', { name: '«Pay|Send»' })).toBeEnabled();":                   "",
		"await expect(page.«getByText('Hi')|getByRole('heading', { name: 'Hi there' })»).toBeVisible();":  "",
		"const b = page.getByLabel('«Name|Who»'); await expect(b).toBeVisible(); await b.fill('a');":      "",
		"const p = await page.locator('.«price|cost»').allTextContents(); expect(p).toEqual(['1', '2']);": "",
	} {
		t.Run(code, func(t *testing.T) {
			head, rest, _ := strings.Cut("import { test, expect } from '@playwright/test';\ntest('a', async ({ page }) => {"+code+"});", "«")
			change, tail, _ := strings.Cut(rest, "»")
			old, next, _ := strings.Cut(change, "|")
			wantRule(t, Check(p, []Change{{"tests/a.spec.ts", []byte(head + old + tail), []byte(head + next + tail)}}), rule)
		})
	}
}
