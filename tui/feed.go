package tui

import (
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// feed keeps up with a run's record and transcript, for a screen that shows several runs. One command at a time may use it.
type feed struct {
	record
	reader   *reader
	progress string
	ended    bool
	pages    int
}

func (f *feed) close() {
	if f.reader != nil {
		f.reader.file.Close()
	}
	*f = feed{}
}

// update turns to the run with this id, and reads what is new of it.
func (f *feed) update(a *app.App, id string) error {
	stale := f.ID != id
	if stale {
		f.close()
		t, err := openTranscript(a.Store, id)
		if err != nil {
			return err
		}
		f.reader = &reader{transcript: t}
	}
	// Asked first, so that what an ended run wrote is all there to be read.
	ended := !a.Store.Alive(id)
	for behind := true; behind; {
		n, err := f.reader.catchUp()
		if err != nil {
			return err
		}
		if behind, stale = n.behind, stale || n.recordsChanged; n.progress != nil {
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
	f.record, f.ended = newRecord(result), ended
	return nil
}

func (f *feed) look(p page, scroll int) window {
	f.pages++
	p.serial = f.pages
	if scroll == 0 {
		return f.reader.look(p, nil)
	}
	return f.reader.look(p, func(in *reader) { in.scroll(scroll) })
}
