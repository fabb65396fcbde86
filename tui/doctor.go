package tui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/doctor"
)

func (ui *shell) showDoctor() tea.Cmd {
	return perform(ui, "Looking at this machine", func(ctx context.Context, _ func(string)) (doctor.Report, error) {
		return doctor.Examine(ctx, ui.app, ""), ctx.Err()
	}, func(report doctor.Report) tea.Cmd {
		title := "Not ready for a plan in plain words"
		if report.Ready {
			title = "Set up, but no call has been tried"
		}
		return ui.open(&document{ui: ui, trail: []string{"doctor"}, title: title, write: func(s *sheet) {
			writeDoctorItems(s, report.Items)
			s.bullets("Good to know", report.Notes)
		}, actions: []binding{
			key("t", "Try the set-up with a few small model calls", func() tea.Cmd { return ui.offerLiveCheck(nil) }).hint("try it live"),
		}})
	})
}

// offerLiveCheck says who would pay, and spends only on the user's word. done, if set, gets the result.
func (ui *shell) offerLiveCheck(done func(doctor.Live)) tea.Cmd {
	return perform(ui, "Finding out who would pay", func(ctx context.Context, _ func(string)) (*doctor.LiveCheck, error) {
		return doctor.PrepareLive(ctx, ui.app, ""), ctx.Err()
	}, func(check *doctor.LiveCheck) tea.Cmd {
		payers := check.Payers()
		if len(payers) == 0 {
			return ui.runLiveCheck(check, done) // It can only say what is missing.
		}
		ui.typedAhead = nil
		return ui.confirm("Try the set-up with a few small calls?",
			"The model gives one reply, the coder runs one command in the sandbox, and the model judges that. It takes under a minute.\n\n"+strings.Join(payers, "\n\n"),
			"try it", func() tea.Cmd { return ui.runLiveCheck(check, done) })
	})
}

func (ui *shell) runLiveCheck(check *doctor.LiveCheck, done func(doctor.Live)) tea.Cmd {
	return perform(ui, "Trying the set-up", func(ctx context.Context, progress func(string)) (doctor.Live, error) {
		return check.Run(ctx, doctor.LiveLimit, progress), ctx.Err()
	}, func(live doctor.Live) tea.Cmd {
		if done != nil {
			done(live)
		}
		title := "The set-up does not work yet"
		if live.Passed {
			title = "The set-up works"
		}
		return ui.open(&document{ui: ui, trail: []string{"live check"}, title: title, write: func(s *sheet) {
			writeDoctorItems(s, live.Checks)
			s.gap()
			s.text(plain, live.Cost())
			s.bullets("Who pays", live.Payers)
		}})
	})
}

func writeDoctorItems(s *sheet, items []doctor.Item) {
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
