package tui

import (
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// pin shows the checks that a run's evidence gives, and tries them once they are approved.
func (ui *shell) pin(p store.Project, runID string, steps []string) tea.Cmd {
	return fetch(ui, func() (runner.Pins, error) { return runner.ProposePins(ui.app, p, runID, steps) }, func(pins runner.Pins) tea.Cmd {
		if len(pins.Steps) == 0 {
			ui.say("Every criterion there is pinned already")
			return nil
		}
		ui.typedAhead = nil
		return ui.open(pinReview(ui, p, pins))
	})
}

func pinReview(ui *shell, p store.Project, pins runner.Pins) *document {
	intro := "These commands are run now, after the flow's services and earlier checks, and at every rerun. " +
		"Read them first: a command may change the system under test. Only those that hold are kept."
	if pins.Count() == 0 {
		intro = "Nothing in this run can be pinned."
	}
	d := pinList(ui, p, fmt.Sprintf("Pin %s from run %s?", text.Count(pins.Count(), "check"), shortID(pins.RunID)), intro, pins)
	try := func(noSandbox bool) tea.Cmd {
		return perform(ui, "Trying the checks", func(ctx context.Context, progress func(string)) (runner.Pins, error) {
			return runner.TryPins(ctx, ui.app, p, pins, noSandbox, progress)
		}, func(kept runner.Pins) tea.Cmd {
			return ui.replace(pinList(ui, p, fmt.Sprintf("Kept %d of %s", kept.Count(), text.Count(pins.Count(), "check")),
				"A criterion that checks cover needs no model from now on.", kept))
		})
	}
	d.actions = []binding{
		key("y", "Try the checks, and keep those that hold", func() tea.Cmd { return ui.withSandbox(try) }).hint("try and keep").
			unless(pins.Count() == 0, "There is no check to try"),
		key("esc n", "Pin nothing", ui.back).hint("cancel"),
	}
	return d
}

func pinList(ui *shell, p store.Project, title, intro string, pins runner.Pins) *document {
	return &document{ui: ui, trail: []string{p.Name, "pin"}, title: title, write: func(s *sheet) {
		s.text(plain, intro)
		for _, step := range pins.Steps {
			s.heading(step.Title)
			for _, check := range step.Checks {
				writeCheck(s, check)
			}
			for _, note := range step.Notes {
				s.item(caution.of("! "), plain, sentence(strings.TrimSpace(note)))
			}
		}
	}}
}
