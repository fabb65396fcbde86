package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/doctor"
	"github.com/proctor-qa/proctor/store"
)

// welcome is what the home screen shows before there is a project.
type welcome struct {
	ui           *appModel
	choices      list
	text         pager
	checkStarted bool
	report       *doctor.Report
	// live is the last live check, if there was one.
	live *doctor.Live
}

var welcomeChoices = [][2]string{
	{"New project", "describe a test in plain words"},
	{"Try the demo", "a sample shop with planted bugs; needs no key"},
	{"Try the set-up", "a few small, paid calls prove the coder and the model"},
}

// checkReadiness runs the doctor's checks once, in the background, so that the screen can be used meanwhile.
func (w *welcome) checkReadiness() tea.Cmd {
	if w.checkStarted {
		return nil
	}
	w.checkStarted = true
	w.choices.setCount(len(welcomeChoices))
	return func() tea.Msg {
		report := doctor.Examine(w.ui.ctx, w.ui.app, "")
		return resultMsg(noCmd(func() { w.report = &report }))
	}
}

func (w *welcome) keys() []binding {
	choose := func() tea.Cmd {
		switch w.choices.cursor {
		case 0:
			return w.ui.open(newProjectForm(w.ui, store.Project{}))
		case 1:
			return w.ui.runDemo()
		}
		return w.ui.offerLiveCheck(func(live doctor.Live) { w.live = &live })
	}
	return append(movementKeys(w.choices.move, w.text.scroll, w.ui.pageSize()),
		key("enter", "Take the selected choice", choose).hint("choose"))
}

func (w *welcome) draw(width, height int) []line {
	s := textBuilder{width: min(innerWidth(width), 100)}
	s.text(
		plain,
		"proctor turns a test plan in plain words into steps, has a coding agent carry them out without being able to change your code, and judges each from the evidence.",
	)
	s.blankLine()
	rows := append(indented(s.rows), w.choices.visibleRows(s.width, len(welcomeChoices), true, func(i int) []line {
		return []line{join(strong.of(welcomeChoices[i][0]).fit(16), dim.of(welcomeChoices[i][1]))}
	})...)
	s.rows = []line{nil}
	switch {
	case w.live != nil && w.live.Passed:
		s.item(good.of("✓ "), plain, "The coder, the model and the sandbox work.")
	case w.live != nil:
		s.heading("The set-up does not work yet")
		writeDoctorItems(&s, w.live.Checks)
	case w.report == nil:
		s.text(dim, "Looking at what is ready on this machine…")
	case w.report.Ready:
		s.item(dim.of("? "), plain, "A coder, a model and the sandbox are set up, but no call has been tried.")
	default:
		s.heading("Before your own plans can run")
		writeDoctorItems(&s,
			slices.DeleteFunc(slices.Clone(w.report.Items), func(item doctor.Item) bool { return item.Ready }))
	}
	rows = w.text.visibleRows(append(rows, indented(s.rows)...), height-2)
	return box{title: plain.of("Welcome"), note: w.text.position(), focused: true}.draw(rows, width, height)
}
