package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/store"
)

// save stores next as the flow, and then calls then, which must reload. If the change is refused, then is not
// called.
func (d *designer) save(next flow.Flow, summary string, then func(store.Revision) tea.Cmd) tea.Cmd {
	p, base := d.project, d.revision
	return fetch(d.ui, func() (project.Change, error) { return project.Prepare(p, base, next, summary) },
		func(change project.Change) tea.Cmd { return d.confirmAndCommit(change, then) })
}

// confirmAndCommit shows a change to the user's files, and writes it if the user agrees. A change to a stored flow
// is saved at once, since u undoes it.
func (d *designer) confirmAndCommit(change project.Change, then func(store.Revision) tea.Cmd) tea.Cmd {
	files := strings.Join(change.Files(), " and ")
	diff := change.Diff()
	if files == "" {
		return d.commit(change, then)
	}
	d.ui.queuedInput = nil // A key typed ahead must not approve the write.
	d.ui.confirm("Write "+files+"?", "", "write", func() tea.Cmd { return d.commit(change, then) })
	d.ui.dialog.content = func(s *textBuilder) {
		for _, notice := range change.Notices {
			s.item(caution.of("! "), plain, capitalize(notice))
		}
		writeDiff(s, diff)
	}
	return nil
}

func (d *designer) commit(change project.Change, then func(store.Revision) tea.Cmd) tea.Cmd {
	p, base := d.project, d.revision
	return fetch(d.ui, func() (store.Revision, error) {
		saved, err := change.Save(d.ui.app)
		if err == nil {
			return saved, nil
		}
		if present, readErr := project.CurrentFlow(d.ui.app, p); readErr == nil &&
			(present.Number != base.Number || present.Source != base.Source) {
			// It was changed elsewhere; a second try must start from what is there now.
			d.ui.send(resultMsg(d.load))
		}
		return saved, err
	}, func(saved store.Revision) tea.Cmd {
		d.undone = nil
		d.ui.showSuccess(capitalize(change.Summary))
		if len(change.Notices) > 0 {
			d.ui.showWarning(capitalize(strings.Join(change.Notices, "; ")))
		}
		return then(saved)
	})
}
