//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const page = `<!doctype html><title>List</title><h1>Shopping list</h1>
<form><label>Item <input name=item></label> <label><input type=checkbox name=urgent> Urgent</label> <button>Add</button></form>
<ul></ul><p role=status></p>
<script>
const form = document.forms[0], list = document.querySelector('ul');
form.onsubmit = async event => {
  event.preventDefault();
  const textContent = form.elements.namedItem('item').value + (form.urgent.checked ? '!' : '');
  await fetch('/items', {method: 'POST', body: textContent});
  setTimeout(() => {
    list.append(Object.assign(document.createElement('li'), {textContent}));
    document.querySelector('p').textContent = 'Added ' + textContent;
    form.reset();
  }, DELAY);
};
</script>`

// move is one command, as each tool writes it.
type move struct{ command, equals, playwright string }

func script(url string) []move {
	moves := []move{
		{"open " + url, "", fmt.Sprintf("await page.goto(%q)", url)},
		{"text heading", "Shopping list", "await expect(page.getByRole('heading')).toHaveText('Shopping list')"},
	}
	for i := 1; i <= 7; i++ {
		item := fmt.Sprint("item", i)
		moves = append(moves,
			move{`fill 'label "Item"' ` + item, "", fmt.Sprintf("await page.getByLabel('Item').fill(%q)", item)})
		if i%2 == 0 {
			item += "!"
			moves = append(moves,
				move{`check 'checkbox "Urgent"'`, "", "await page.getByRole('checkbox', {name: 'Urgent'}).check()"})
		}
		moves = append(moves,
			move{`click 'button "Add"'`, "", "await page.getByRole('button', {name: 'Add'}).click()"},
			move{
				"text status", "Added " + item, fmt.Sprintf("await expect(page.getByRole('status')).toHaveText('Added %s')", item),
			})
		if i%2 == 1 {
			moves = append(moves,
				move{"count listitem", fmt.Sprint(i), fmt.Sprintf("await expect(page.getByRole('listitem')).toHaveCount(%d)", i)})
		}
	}
	return moves
}

// writeTests writes the script as a flow with a check for each command, and as a Playwright test on the same Chromium.
func writeTests(dir, url, chromium string) error {
	var flow, spec strings.Builder
	flow.WriteString("steps:\n  - title: Fill the list\n    checks:\n")
	spec.WriteString("const {test, expect} = require('@playwright/test');\ntest('fill the list', async ({page}) => {\n")
	for _, m := range script(url) {
		fmt.Fprintf(&flow, "      - run: %q\n", "browser "+m.command)
		if m.equals != "" {
			fmt.Fprintf(&flow, "        expect: [{equals: %q}]\n", m.equals)
		}
		spec.WriteString("  " + m.playwright + ";\n")
	}
	config := fmt.Sprintf("module.exports = {reporter: 'line', use: {launchOptions: {executablePath: %q}}};\n", chromium)
	return errors.Join(os.Mkdir(dir, 0o700),
		os.WriteFile(dir+"/list.flow.yaml", []byte(flow.String()), 0o600),
		os.WriteFile(dir+"/list.spec.js", []byte(spec.String()+"});\n"), 0o600),
		os.WriteFile(dir+"/playwright.config.js", []byte(config), 0o600))
}
