package tui

import (
	"cmp"
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/store"
)

// fixKeys are the findings screen's keys for fixes.
func (f *findings) fixKeys() []binding {
	ui, first := f.ui, f.selected()[0]
	return []binding{
		key("x", "Have a coder fix the finding, with your instructions if you give any", func() tea.Cmd {
			return ui.askToFix(f.projectID, first.ID, first.Title, "")
		}).hint("fix").unless(first.ID == "", "There is no finding here").unless(!first.Status.Unresolved(), "It is "+string(first.Status)+"; o reopens it"),
		ui.fixQueueKey(f.projectID, f.projectName, "").hint("fixes").late(),
	}
}

func (ui *shell) fixQueueKey(projectID, projectName, wanted string) binding {
	return key("X", "Show the project's fixes: the queue, the diffs and the settings", func() tea.Cmd {
		return ui.open(newFixQueue(ui, projectID, projectName, wanted))
	})
}

// askToFix queues a fix, by way of the settings if the project has none.
func (ui *shell) askToFix(projectID, finding, title, instructions string) tea.Cmd {
	return ui.withProject(projectID, func(p store.Project) tea.Cmd {
		if len(p.Repos) == 0 {
			ui.warn("The project has no repository to fix; e on Home adds one")
			return nil
		}
		if fixer.Ready(p) != nil {
			ui.typedAhead = nil
			ui.warn("First say what a fix may change and what it must pass")
			return ui.open(newFixForm(ui, p, func() tea.Cmd {
				return tea.Batch(ui.back(), ui.askToFix(projectID, finding, title, instructions))
			}))
		}
		s := fixer.Settings(p)
		message := title + "\n\nA change that passes the gate is committed to " + s.Branch
		if s.Publish != "" {
			message += " and published with: " + s.Publish
		}
		return ui.prompt("Fix this finding?", message+"\n\nInstructions, if you have any:", instructions, "fix", func(instructions string) tea.Cmd {
			return ui.withSandbox(func(noSandbox bool) tea.Cmd {
				return ui.launch(func(context.Context, func(string)) (store.Run, error) {
					return fixer.Start(fixer.Request{Finding: finding, Instructions: instructions, NoSandbox: noSandbox})
				})
			})
		})
	})
}

// newFixForm edits a project's fix settings; saved leaves the form.
func newFixForm(ui *shell, p store.Project, saved func() tea.Cmd) *form {
	const on, off = "on", "off"
	s, autoNow := fixer.Settings(p), on
	if s.AutoOff {
		autoNow = off
	}
	allow := ui.linesField("Allowed", "One a line: a folder, a file or a glob. A change to anything else is refused.", strings.Join(s.Allow, "\n"), 4).
		example("such as content, or src/**/*.html")
	gate := ui.linesField("Gate", "Your build or tests. It runs in the sandbox, and a change must pass it.", s.Gate, 3).example("such as npm run build")
	setup := ui.linesField("Setup", "Prepares a fresh worktree, in the sandbox. What it writes is never committed.", s.Setup, 3).example("optional, such as npm ci")
	auto := ui.choiceField("Auto-fix", "After each site check, queue its a11y and internal link findings unasked.", autoNow, on, off)
	publish := ui.linesField("Publish", "Runs after each commit, in the worktree and OUTSIDE the sandbox.", s.Publish, 3).example("optional, such as git push origin HEAD")
	branch := ui.textField("Branch", "Takes the commits. It must not be checked out anywhere.", s.Branch).example(fixer.DefaultBranch)
	base := ui.textField("Base", "The branch that the fix branch follows. A git URL follows its #ref instead.", s.Base).example("the branch that is checked out now")
	f := &form{ui: ui, trail: []string{p.Name, "fixes", "settings"}, title: "Fix settings", fields: []*field{allow, gate, setup, auto, publish, branch, base}}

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
		return fetch(ui, func() (store.Project, error) { return fixer.SaveSettings(ui.ctx, ui.app, p.ID, entered) }, func(store.Project) tea.Cmd {
			ui.say("Saved the fix settings")
			return saved()
		})
	}).hint("save")
	return f
}
