package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/store"
)

// save keeps next as the flow, and goes on with then, which reloads. If it is refused, nothing else happens.
func (d *designer) save(next flow.Flow, summary string, then func(store.Revision) tea.Cmd) tea.Cmd {
	p, base := d.project, d.revision
	return fetch(d.ui, func() (project.Change, error) { return project.Prepare(p, base, next, summary) },
		func(change project.Change) tea.Cmd { return d.approve(change, then) })
}

// approve shows a change to the user's files, and keeps it on their word. One to a stored flow is kept at once, since u takes it back.
func (d *designer) approve(change project.Change, then func(store.Revision) tea.Cmd) tea.Cmd {
	files, diff := strings.Join(change.Files(), " and "), change.Diff()
	if files == "" {
		return d.keep(change, then)
	}
	d.ui.typedAhead = nil // A file is never written unseen.
	d.ui.confirm("Write "+files+"?", "", "write", func() tea.Cmd { return d.keep(change, then) })
	d.ui.dialog.content = func(s *sheet) {
		for _, notice := range change.Notices {
			s.item(caution.of("! "), plain, sentence(notice))
		}
		writeDiff(s, diff)
	}
	return nil
}

func (d *designer) keep(change project.Change, then func(store.Revision) tea.Cmd) tea.Cmd {
	p, base := d.project, d.revision
	return fetch(d.ui, func() (store.Revision, error) {
		saved, err := change.Save(d.ui.app)
		if err == nil {
			return saved, nil
		}
		if present, readErr := project.Present(d.ui.app, p); readErr == nil && (present.Number != base.Number || present.Source != base.Source) {
			// It was changed elsewhere; a second try must start from what is there now.
			d.ui.send(outcome(d.load))
		}
		return saved, err
	}, func(saved store.Revision) tea.Cmd {
		d.undone = nil
		if d.ui.say(sentence(change.Summary)); len(change.Notices) > 0 {
			d.ui.warn(sentence(strings.Join(change.Notices, "; ")))
		}
		return then(saved)
	})
}
