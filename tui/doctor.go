package tui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/doctor"
)

func (ui *appModel) showDoctor() tea.Cmd {
	return runTask(ui, "Looking at this machine", func(ctx context.Context, _ func(string)) (doctor.Report, error) {
		return doctor.Examine(ctx, ui.app, ""), ctx.Err()
	}, func(report doctor.Report) tea.Cmd {
		title := "Not ready for a plan in plain words"
		if report.Ready {
			title = "Set up, but no call has been tried"
		}
		return ui.open(&document{ui: ui, breadcrumbs: []string{"doctor"}, title: title, write: func(s *textBuilder) {
			writeDoctorItems(s, report.Items)
			s.bullets("Good to know", report.Notes)
		}, actions: []binding{
			key("t", "Try the set-up with a few small model calls", func() tea.Cmd {
				return ui.offerLiveCheck(nil)
			}).hint("try it live"),
		}})
	})
}

// offerLiveCheck says who would pay for the live check, and runs it only if the user agrees. done, if set, gets
// the result.
func (ui *appModel) offerLiveCheck(done func(doctor.Live)) tea.Cmd {
	return runTask(ui, "Finding out who would pay", func(ctx context.Context, _ func(string)) (*doctor.LiveCheck, error) {
		return doctor.PrepareLive(ctx, ui.app, ""), ctx.Err()
	}, func(check *doctor.LiveCheck) tea.Cmd {
		payers := check.Payers()
		if len(payers) == 0 {
			return ui.runLiveCheck(check, done) // It costs nothing, and only reports what is missing.
		}
		ui.queuedInput = nil
		return ui.confirm(
			"Try the set-up with a few small calls?",
			"The model gives one reply, the coder runs one command in the sandbox, and the model judges that. It takes under a minute.\n\n"+
				strings.Join(
					payers,
					"\n\n",
				),
			"try it",
			func() tea.Cmd { return ui.runLiveCheck(check, done) },
		)
	})
}

func (ui *appModel) runLiveCheck(check *doctor.LiveCheck, done func(doctor.Live)) tea.Cmd {
	return runTask(ui, "Trying the set-up", func(ctx context.Context, progress func(string)) (doctor.Live, error) {
		return check.Run(ctx, doctor.LiveLimit, progress), ctx.Err()
	}, func(live doctor.Live) tea.Cmd {
		if done != nil {
			done(live)
		}
		title := "The set-up does not work yet"
		if live.Passed {
			title = "The set-up works"
		}
		return ui.open(&document{ui: ui, breadcrumbs: []string{"live check"}, title: title, write: func(s *textBuilder) {
			writeDoctorItems(s, live.Checks)
			s.blankLine()
			s.text(plain, live.Cost())
			s.bullets("Who pays", live.Payers)
		}})
	})
}

func writeDoctorItems(s *textBuilder, items []doctor.Item) {
	for _, item := range items {
		symbol, detail := good.of("✓ "), dim
		switch {
		case !item.Ready:
			symbol, detail = caution.of("✗ "), plain
		case item.Untried:
			symbol = dim.of("? ")
		}
		s.item(join(symbol, plain.of(item.Name).fit(12)), detail, item.Detail)
	}
}
