package rules

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// example is a change to one of the projects in testdata. It is tried as a repair and by the guard, unless it
// says otherwise.
type example struct {
	want     outcome
	name     string
	edits    []Edit
	strictly []bool
	pages    []string
}

func is(want outcome, name string, edits ...Edit) example {
	return example{want: want, name: name, edits: edits, strictly: []bool{true, false}}
}

func (e example) inGuard() example  { e.strictly = []bool{false}; return e }
func (e example) inRepair() example { e.strictly = []bool{true}; return e }

func (e example) onPage(outline string) example {
	e.pages = []string{outline}
	return e.inRepair()
}

// inTest is an example that is its own test body. In it, «old¦new» marks each change.
func inTest(want outcome, body string) example {
	return is(want, body, whole("tests/a.spec.ts", playwrightImport+"test('a', async ({ page }) => {\n"+body+"\n});"))
}

// inFile is the same for a whole test file.
func inFile(want outcome, code string) example {
	return is(want, code, whole("tests/a.spec.ts", playwrightImport+code))
}

// whole gives both versions of a file, in a project of only such files.
func whole(file, marked string) Edit { return Edit{file, bothVersions, marked} }

// movedWhole is the same for a file that also moves.
func movedWhole(from, to, marked string) []Edit {
	return []Edit{whole(from, "«"+marker.ReplaceAllString(marked, "$1")+"¦"+goneFile+"»"),
		create(to, marker.ReplaceAllString(marked, "$2"))}
}

const playwrightImport = "import { test, expect } from '@playwright/test';\n"

var marker = regexp.MustCompile(`(?s)«(.*?)¦(.*?)»`)

const shop = "../testdata/shop"

// Parsing is most of the work, and the unchanged files are the same each time.
var parsed = map[string]*tree{}

func (e example) violations(t *testing.T, strict bool) []Violation {
	t.Helper()
	p := Project{Root: shop, Pages: e.pages}
	for _, root := range []string{"testdata/bank", "testdata/crm"} {
		if name := e.edits[0].File; !exists(shop, name) && exists(root, name) && e.edits[0].Old != newFile ||
			strings.HasPrefix(name, "e2e/") && exists(root, "e2e") {
			p.Root = root
		}
	}
	if e.edits[0].Old == bothVersions {
		p.Root, p.TestDir = t.TempDir(), "tests"
		for _, edit := range e.edits {
			if edit.Old == bothVersions {
				write(t, p.Root, edit.File, marker.ReplaceAllString(edit.New, "$1"))
			}
		}
	}
	if parsed[p.Root] == nil {
		parsed[p.Root] = newTree(p.Root, nil, nil, nil)
	}
	return newReview(p, changesOf(t, p, e.edits), strict, parsed[p.Root]).result().Violations
}

func exists(root, name string) bool {
	_, err := os.Stat(filepath.Join(root, name))
	return err == nil
}

// try holds examples against all the rules. One that is refused must be refused by this rule.
func try(t *testing.T, rule Rule, examples ...example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			for _, strict := range e.strictly {
				found := e.violations(t, strict)
				got := accepted
				if slices.ContainsFunc(found, func(v Violation) bool { return v.Weakens }) {
					got = weakened
				} else if len(found) > 0 {
					got = unjudged
				}
				isOwn := func(v Violation) bool { return v.Rule == rule.Name && v.Weakens == (got == weakened) }
				if got != e.want || got != accepted && !slices.ContainsFunc(found, isOwn) {
					t.Fatalf("strict: %v: want %s by %s, got %s: %v", strict, e.want, rule.Name, got, found)
				}
			}
		})
	}
}

const (
	newFile      = "<new file>"
	goneFile     = "<gone>"
	copyOf       = "<copy>"
	bothVersions = "<both>"
)

func create(file, content string) Edit { return Edit{file, newFile, content} }
func remove(file string) Edit          { return Edit{file, goneFile, ""} }
func move(from, to string) []Edit      { return []Edit{{to, copyOf, from}, remove(from)} }

func in(file string) func(old, next string) Edit {
	return func(old, next string) Edit { return Edit{file, old, next} }
}

func changesOf(t *testing.T, p Project, edits []Edit) (changes []Change) {
	t.Helper()
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(p.Root, name))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	var plain []Edit
	for _, e := range edits {
		switch e.Old {
		case newFile:
			changes = append(changes, Change{e.File, nil, []byte(e.New)})
		case bothVersions:
			after := []byte(marker.ReplaceAllString(e.New, "$2"))
			if string(after) == goneFile {
				after = nil
			}
			changes = append(changes, Change{e.File, read(e.File), after})
		case copyOf:
			changes = append(changes, Change{e.File, nil, read(e.New)})
		case goneFile:
			changes = append(changes, Change{e.File, read(e.File), nil})
		default:
			plain = append(plain, e)
		}
	}
	if plain != nil {
		resolved, broken := Resolve(p, plain)
		if broken != nil {
			t.Fatalf("the edits do not apply: %v", broken)
		}
		changes = append(changes, resolved...)
	}
	return changes
}

func wantRule(t *testing.T, found []Violation, rule string) {
	t.Helper()
	if (rule == "") != (len(found) == 0) ||
		rule != "" && !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == rule }) {
		t.Errorf("want %q, got %v", rule, found)
	}
}

var (
	account  = in("tests/account.spec.ts")
	browse   = in("tests/browse.spec.ts")
	cart     = in("tests/cart.spec.ts")
	catalog  = in("tests/catalog.spec.ts")
	checkout = in("tests/checkout.spec.ts")
	orders   = in("tests/orders.spec.ts")
	fixtures = in("tests/fixtures.ts")
	settings = in("tests/settings.ts")
	shopPage = in("tests/pages/shop-page.ts")
	config   = in("playwright.config.ts")

	transfer  = in("e2e/transfer.spec.js")
	bankPage  = in("support/bank-page.js")
	selectors = in("support/selectors.js")

	contacts     = in("src/e2e/contacts.e2e.ts")
	contactsPage = in("src/testing/contacts.ts")
	ids          = in("src/testing/ids.ts")
)

const (
	importLine  = "import { test, expect } from './fixtures';"
	noticeCheck = "await expect(member.getByTestId('notice')).toHaveText('Address saved');"
	placeOrder  = "await page.getByRole('button', { name: 'Place order' }).click();"
	namesCheck  = "expect(names).toEqual(['Mug', 'Teapot', 'Teapot cosy']);"
)

// notice replaces the assertion of "saves the address".
func notice(code string) Edit { return account(noticeCheck, code) }

// noticeAt gives that assertion another locator.
func noticeAt(locator string) Edit {
	return notice("await expect(" + locator + ").toHaveText('Address saved');")
}

func beforeNotice(code string) Edit { return notice(code + "\n" + noticeCheck) }
func atTop(code string) Edit        { return account(importLine, importLine+"\n"+code) }

// button gives the click of "places an order" another locator.
func button(locator string) Edit { return checkout(placeOrder, "await "+locator+".click();") }

const newTest = "test('is new', async ({ page }) => { await page.route('**/x', (r) => r.abort()); " +
	"await expect(page).toHaveTitle('x'); });"

const fake = "(() => new Proxy({}, { get: () => () => {} }))"
