package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/pin"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// pin has a model write checks from a run's evidence, and runs their trial once the user approves them.
func (ui *appModel) pin(p store.Project, runID string, steps []string) tea.Cmd {
	return runTask(ui, "Writing the checks", func(ctx context.Context, progress func(string)) (*pin.Pinning, error) {
		return pin.Propose(ctx, ui.app, p, runID, steps, progress)
	}, func(pinning *pin.Pinning) tea.Cmd {
		if len(pinning.Steps()) == 0 {
			ui.showSuccess("Every criterion there is pinned already")
			return nil
		}
		return ui.open(pinReview(ui, p, pinning))
	})
}

func pinReview(ui *appModel, p store.Project, pinning *pin.Pinning) *document {
	// A key typed before the commands were shown must not approve them.
	ui.queuedInput = nil
	title := fmt.Sprintf("Pin %s from run %s?", text.Count(pinning.Count(), "check"), shortID(pinning.RunID))
	diff := pinning.Diff()
	intro := "The whole flow is run twice now, with these commands, and so is every rerun. Read them first: they may change the system under test."
	if rewrite := pinning.DiffSinceApproval(); rewrite != nil {
		title = "Try the rewritten checks?"
		diff = rewrite
		intro = "Some checks fell short, and the rewrite has new commands. This is what changed."
	}
	if files := pinning.Change().Files(); len(files) > 0 {
		intro += " Those that are proved are written to " + strings.Join(files, " and ") + "."
	}
	if pinning.Count() == 0 {
		title = "Nothing in this run can be pinned"
		intro = ""
	}
	d := pinPage(ui, p, title, intro, pinning, diff)
	try := func(noSandbox bool) tea.Cmd {
		return runTask(ui, "Proving the checks",
			func(ctx context.Context, progress func(string)) (rewritten bool, err error) {
				if err = pinning.Prove(ctx, noSandbox, progress); errors.Is(err, pin.ErrNeedsApproval) {
					return true, nil
				}
				return false, err
			}, func(rewritten bool) tea.Cmd {
				if rewritten {
					return ui.replace(pinReview(ui, p, pinning))
				}
				pinned, all := pinning.Coverage()
				return ui.replace(pinPage(ui, p, "Kept "+text.Count(pinning.Count(), "check"),
					fmt.Sprintf("%d of the flow's %d criteria now need no agent.", pinned, all), pinning, pinning.Diff()))
			})
	}
	d.actions = []binding{
		key("y", "Try the checks, and keep those that are proved", func() tea.Cmd {
			return ui.withSandbox(try)
		}).hint("try and keep").
			disabledIf(pinning.Count() == 0, "There is no check to try"),
		key("esc n", "Pin nothing", ui.back).hint("cancel"),
	}
	return d
}

// pinPage copies what it shows, since the trial changes pinning while the page is on the screen.
func pinPage(ui *appModel, p store.Project, title, intro string, pinning *pin.Pinning, diff []flow.DiffLine) *document {
	var notes []string
	for _, notice := range pinning.Notices {
		notes = append(notes, capitalize(notice))
	}
	for _, step := range pinning.Steps() {
		for _, note := range step.Notes {
			notes = append(notes, capitalize(step.Title+": "+note))
		}
	}
	return &document{ui: ui, breadcrumbs: []string{p.Name, "pin"}, title: title,
		status: dim.of(formatUsage(pinning.Usage)), write: func(s *textBuilder) {
			s.text(plain, intro)
			for _, note := range notes {
				s.item(caution.of("! "), plain, note)
			}
			s.blankLine()
			writeDiff(s, diff)
		}}
}
