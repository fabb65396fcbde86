package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/store"
)

// fixKeys are the findings screen's keys for fixes.
func (f *findingsScreen) fixKeys() []binding {
	ui, first := f.ui, f.selected()[0]
	return []binding{
		key("x", "Have a coder fix the finding, with your instructions if you give any", func() tea.Cmd {
			return ui.askToFix(f.projectID, first.ID, first.Title, "")
		}).hint("fix").disabledIf(first.ID == "", "There is no finding here").
			disabledIf(!first.Status.Unresolved(), "It is "+string(first.Status)+"; o reopens it"),
		ui.fixQueueKey(f.projectID, f.projectName, "").hint("fixes").lowPriority(),
	}
}

func (ui *appModel) fixQueueKey(projectID, projectName, wanted string) binding {
	return key("X", "Show the project's fixes: the queue, the diffs and the settings", func() tea.Cmd {
		return ui.open(newFixesScreen(ui, projectID, projectName, wanted))
	})
}

// askToFix asks for instructions and queues a fix. If the project has no fix settings, it opens their form first.
func (ui *appModel) askToFix(projectID, finding, title, instructions string) tea.Cmd {
	return ui.withProject(projectID, func(p store.Project) tea.Cmd {
		if len(p.Repos) == 0 {
			ui.showWarning("The project has no repository to fix; e on Home adds one")
			return nil
		}
		if fixer.Ready(p) != nil {
			ui.queuedInput = nil
			ui.showWarning("First say what a fix may change and what it must pass")
			return ui.open(newFixForm(ui, p, func() tea.Cmd {
				return tea.Batch(ui.back(), ui.askToFix(projectID, finding, title, instructions))
			}))
		}
		s := fixer.Settings(p)
		message := title + "\n\nA change that passes the gate is committed to " + s.Branch
		if s.Publish != "" {
			message += " and published with: " + s.Publish
		}
		return ui.prompt("Fix this finding?", message+"\n\nInstructions, if you have any:",
			instructions, "fix", func(instructions string) tea.Cmd {
				return ui.withSandbox(func(noSandbox bool) tea.Cmd {
					return ui.launch(func(context.Context, func(string)) (store.Run, error) {
						return fixer.Start(fixer.Request{Finding: finding, Instructions: instructions, NoSandbox: noSandbox})
					})
				})
			})
	})
}
