package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/doctor"
)

func (ui *shell) showDoctor() tea.Cmd {
	return perform(ui, "Looking at this machine", func(ctx context.Context, _ func(string)) (doctor.Report, error) {
		return doctor.Examine(ctx, ui.app), ctx.Err()
	}, func(report doctor.Report) tea.Cmd {
		title := "Not ready for a plan in plain words"
		if report.Ready {
			title = "Ready"
		}
		return ui.open(&document{ui: ui, trail: []string{"doctor"}, title: title, write: func(s *sheet) {
			writeDoctorItems(s, report.Items)
			s.bullets("Good to know", report.Notes)
		}})
	})
}

func writeDoctorItems(s *sheet, items []doctor.Item) {
	for _, item := range items {
		symbol, detail := good.of("✓ "), dim
		if !item.Ready {
			symbol, detail = caution.of("✗ "), plain
		}
		s.item(join(symbol, plain.of(item.Name).fit(12)), detail, item.Detail)
	}
}
