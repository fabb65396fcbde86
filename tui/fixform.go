package tui

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/store"
)

// newFixForm edits a project's fix settings. saved is called after a save, and must close the form.
func newFixForm(ui *appModel, p store.Project, saved func() tea.Cmd) *form {
	const on, off = "on", "off"
	s := fixer.Settings(p)
	autoNow := on
	if s.AutoOff {
		autoNow = off
	}
	allow := ui.linesField("Allowed",
		"One a line: a folder, a file or a glob. A change to anything else is refused.", strings.Join(s.Allow, "\n"), 4).
		example("such as content, or src/**/*.html")
	gate := ui.linesField("Gate", "Your build or tests. It runs in the sandbox, and a change must pass it.", s.Gate, 3).
		example("such as npm run build")
	setup := ui.linesField("Setup", "Prepares a fresh worktree, in the sandbox. What it writes is never committed.",
		s.Setup, 3).example("optional, such as npm ci")
	auto := ui.choiceField("Auto-fix",
		"After each site check, queue its a11y and internal link findings unasked.", autoNow, on, off)
	publish := ui.linesField("Publish", "Runs after each commit, in the worktree and OUTSIDE the sandbox.", s.Publish, 3).
		example("optional, such as git push origin HEAD")
	branch := ui.textField("Branch", "Takes the commits. It must not be checked out anywhere.", s.Branch).
		example(fixer.DefaultBranch)
	base := ui.textField("Base", "The branch that the fix branch follows. A git URL follows its #ref instead.", s.Base).
		example("the branch that is checked out now")
	f := &form{
		ui: ui, breadcrumbs: []string{p.Name, "fixes", "settings"}, title: "Fix settings",
		fields: []*field{allow, gate, setup, auto, publish, branch, base},
	}

	var names []string
	for _, r := range p.Repos {
		names = append(names, r.Name)
	}
	repository := ui.textField("", "", "")
	if len(names) > 1 {
		repository = ui.choiceField("Repository", "The one that fixes change.", cmp.Or(s.Repo, names[0]), names...)
		f.fields = append(f.fields, repository)
	}
	f.submit = key("ctrl+s", "Save the fix settings", func() tea.Cmd {
		entered := store.FixSettings{
			Repo: repository.value(), Allow: allow.lines(), Gate: gate.value(), Setup: setup.value(), Publish: publish.value(),
			Branch: branch.value(), Base: base.value(), AutoOff: auto.value() == off,
		}
		if repository.changed() && !base.changed() {
			entered.Base = ""
		}
		return fetch(ui, func() (store.Project, error) {
			return fixer.SaveSettings(ui.ctx, ui.app, p.ID, entered)
		}, func(store.Project) tea.Cmd {
			ui.showSuccess("Saved the fix settings")
			return saved()
		})
	}).hint("save")
	return f
}
