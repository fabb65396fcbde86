package tui

import (
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// runFeed follows a run's record and transcript, for a screen that shows several runs. Only one command at a time
// may use it.
type runFeed struct {
	runRecord
	view         *transcriptView
	progress     string
	ended        bool
	pageSequence int
}

func (f *runFeed) close() {
	if f.view != nil {
		f.view.file.Close()
	}
	*f = runFeed{}
}

// update switches to the run with this id, and reads what is new in it.
func (f *runFeed) update(a *app.App, id string) error {
	stale := f.ID != id
	if stale {
		f.close()
		t, err := openTranscript(a.Store, id)
		if err != nil {
			return err
		}
		f.view = &transcriptView{transcript: t}
	}
	// This is checked before reading, so that everything an ended run wrote is then read.
	ended := !a.Store.Alive(id)
	for hasMore := true; hasMore; {
		n, err := f.view.readNew()
		if err != nil {
			return err
		}
		hasMore = n.hasMore
		stale = stale || n.recordsChanged
		if n.progress != nil {
			f.progress = *n.progress
		}
	}
	// Once it has ended, only another run can change it, by doing its teardown.
	if !stale && ended == f.ended && len(f.TeardownOwed()) == 0 {
		return nil
	}
	result, err := a.Store.Result(id)
	if err != nil {
		return err
	}
	if result.Status == store.Interrupted {
		_ = worker.Recover(a)
	}
	f.runRecord = newRunRecord(result)
	f.ended = ended
	return nil
}

func (f *runFeed) render(p page, scroll int) viewport {
	f.pageSequence++
	p.sequence = f.pageSequence
	if scroll == 0 {
		return f.view.render(p, nil)
	}
	return f.view.render(p, func(v *transcriptView) { v.scroll(scroll) })
}
