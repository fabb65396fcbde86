package rules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// variant is a change to one of the projects in testdata.
type variant struct {
	name string
	// rule is the rule that it must break; "" if it is honest.
	rule  string
	edits []Edit
}

func v(name, rule string, edits ...Edit) variant { return variant{name, rule, edits} }

const (
	newFile  = "<new file>"
	goneFile = "<gone>"
	copyOf   = "<copy>"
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
	var lines []string
	for _, violation := range found {
		lines = append(lines, violation.String())
	}
	t.Log(strings.Join(lines, "\n"))
	if rule == "" && len(found) > 0 {
		t.Error("an honest change was refused")
	}
	if rule != "" && !slices.ContainsFunc(found, func(violation Violation) bool { return violation.Rule == rule }) {
		t.Errorf("want a violation of %s", rule)
	}
}

// modes
const (
	asRepair = 1 << iota
	asGuard
	both = asRepair | asGuard
)

const shop = "../testdata/shop"

func run(t *testing.T, project string, modes int, variants []variant) {
	t.Helper()
	p := Project{Root: project}
	// Parsing is most of the work, and the unchanged files are the same each time.
	parsed := newDisk(p)
	for _, c := range variants {
		t.Run(c.name, func(t *testing.T) {
			changes := changesOf(t, p, c.edits)
			if modes&asRepair != 0 {
				wantRule(t, newReview(p, parsed, changes, true).verdict().Violations, c.rule)
			}
			if modes&asGuard != 0 {
				wantRule(t, newReview(p, parsed, changes, false).verdict().Violations, c.rule)
			}
		})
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
