package tui

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/pin"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

var update = flag.Bool("update", false, "write docs/keys.md")

type keyGroup struct {
	title string
	keys  []binding
}

// keyGroups has a line for each screen.
func keyGroups(ui *appModel) []keyGroup {
	d := newDesigner(ui, store.Project{})
	return []keyGroup{
		{"Home", newHomeScreen(ui).keys()},
		{"Suite", newSuiteScreen(ui, "", "").keys()},
		{"A suite's run", newSuiteRunScreen(ui, store.Run{}).keys()},
		{"Project form", newProjectForm(ui, store.Project{}).keys()},
		{"Designer", d.keys()},
		{"Editing a step, a note or the overview", d.stepForm(flow.Step{}, 0, flow.PhaseTest).keys()},
		{"Chat", d.chatKeys()},
		{"A proposed change", d.reviewScreen(project.Proposal{}).keys()},
		{"Run", newRunScreen(ui, store.Run{}).keys()},
		{"The chat line under a run", newRunScreen(ui, store.Run{}).chatKeys()},
		{"Checks to pin", pinReview(ui, store.Project{}, &pin.Pinning{}).keys()},
		{"Findings", newFindingsScreen(ui, "", "", store.Run{}).keys()},
		{"Fixes", newFixesScreen(ui, "", "", "").keys()},
		{"A fix's diff", newFixesScreen(ui, "", "", "").diffDocument(store.FixTask{}).keys()},
		{"Fix settings", newFixForm(ui, store.Project{}, nil).keys()},
		{"Site settings", newSiteForm(ui, store.Project{}, nil).keys()},
		{"Triage form", newTriageForm(ui, triage.DiagnoseOptions{}).keys()},
		{"Triage", newTriageRun(ui, store.Run{}).keys()},
		{"History", newHistoryScreen(ui, "", "").keys()},
		{"Report", newReportScreen(ui, store.Run{}).keys()},
	}
}

func testModel(t *testing.T) *appModel {
	ui := newAppModel(t.Context(), nil, theme{})
	ui.stack = []screen{newHomeScreen(ui)}
	return ui
}

func TestKeyDocsAreTheKeyMap(t *testing.T) {
	const path = "../docs/keys.md"
	ui := testModel(t)
	var page strings.Builder
	page.WriteString("# Keys\n\n`?` shows the keys of the screen in front, and a key that cannot act says why. " +
		"While you type, letters are text.\n`go test ./tui -update` writes this page from the key map.\n")
	table := func(title string, bindings []binding) {
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Action |\n|---|---|\n", title)
		for _, b := range bindings {
			fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Join(b.names(), "` `"), b.help)
		}
	}
	table("Everywhere", ui.commonKeys())
	for _, group := range keyGroups(ui) {
		table(group.title, ui.screenSpecificKeys(group.keys))
	}
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); string(written) != page.String() {
		t.Fatalf("%s is not the key map (%v); run `go test ./tui -update`", path, err)
	}
}

func TestNoKeyHidesAnother(t *testing.T) {
	for _, group := range keyGroups(testModel(t)) {
		taken := map[string]string{}
		for _, b := range group.keys {
			for _, name := range b.keys {
				if other, clash := taken[name]; clash && !b.inactive {
					t.Errorf("%s: %s means both %q and %q", group.title, name, other, b.help)
				} else if !b.inactive {
					taken[name] = b.help
				}
			}
		}
	}
}
