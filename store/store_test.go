package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/flow"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want an error with %q", err, cause)
	}
}

func beginRun(t *testing.T, s *Store, id string) (*Recorder, Run) {
	t.Helper()
	run := Run{ID: id, ProjectID: "p", Kind: KindSite, Status: Running, Started: time.Now()}
	recorder, err := s.Begin(run, []Step{{ID: "a", Number: 1, Visit: 1, Status: Running}}, Detail{})
	check(t, err)
	t.Cleanup(recorder.Close)
	return recorder, run
}

func TestReadingAnEmptyStoreMakesNothing(t *testing.T) {
	dir := t.TempDir()
	runs, err := Open(dir).Runs(RunFilter{})
	if entries, _ := os.ReadDir(dir); err != nil || len(runs)+len(entries) > 0 {
		t.Errorf("got %v, %v, and the files %v", runs, err, entries)
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	s := Open(t.TempDir())
	check(t, s.update(func(t txn) error { return t.put(metaBucket, "format", formatVersion+1) }))
	before, _ := os.ReadFile(s.dbPath())
	wantError(t, s.SaveProject(Project{ID: "p"}), "upgrade proctor")
	_, err := s.Projects()
	wantError(t, err, "upgrade proctor")
	if after, _ := os.ReadFile(s.dbPath()); !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestTheFirstWriteRaisesAnOlderFormat(t *testing.T) {
	s := Open(t.TempDir())
	check(t, s.SaveProject(Project{ID: "p", Name: "shop"}))
	check(t, s.update(func(t txn) error { return t.put(metaBucket, "format", 1) }))
	stamp := func() (format int) {
		check(t, s.view(func(t txn) error { _, err := t.get(metaBucket, "format", &format); return err }))
		return format
	}
	if p, err := s.Project("shop"); err != nil || p.ID != "p" || stamp() != 1 {
		t.Fatalf("reading gave %v, %v, and left format %d", p, err, stamp())
	}
	check(t, s.SaveProject(Project{ID: "q", Name: "blog"}))
	if projects, err := s.Projects(); err != nil || len(projects) != 2 || stamp() != formatVersion {
		t.Errorf("writing left %v, %v, and format %d", projects, err, stamp())
	}
}

func TestDamageIsAnErrorNotACrash(t *testing.T) {
	s := Open(t.TempDir())
	for range 40 {
		check(t, s.SaveProject(Project{ID: NewID(), Name: NewID(), Notes: strings.Repeat("n", 2000)}))
	}
	whole, _ := os.ReadFile(s.dbPath())
	noise := bytes.Clone(whole)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise[2*os.Getpagesize():])
	for name, damaged := range map[string][]byte{
		"text": []byte("not a database"), "cut": whole[:3*os.Getpagesize()], "noise": noise,
	} {
		t.Run(name, func(t *testing.T) {
			s := Open(t.TempDir())
			check(t, os.MkdirAll(s.PrivateDir(), 0o700))
			check(t, os.WriteFile(s.dbPath(), damaged, 0o600))
			_, err := s.Projects()
			wantError(t, err, "damaged")
			wantError(t, s.Check(), "damaged")
			wantError(t, s.Check(), "damaged")
		})
	}
}

func TestStuckLockHolderIsNamed(t *testing.T) {
	s := Open(t.TempDir())
	check(t, s.SaveProject(Project{ID: "p"}))
	held, err := s.lock(time.Minute)
	check(t, err)
	s.lockWait = 10 * time.Millisecond
	_, err = s.Projects()
	wantError(t, err, "suspended")
	check(t, held.Unlock())
	s.lockWait = time.Minute
	_, err = s.Projects()
	check(t, err)
}

func TestRunWithAFreeLockIsInterrupted(t *testing.T) {
	s := Open(t.TempDir())
	recorder, _ := beginRun(t, s, "aa01")
	if run, _ := s.Run("last"); run.Status != Running {
		t.Fatalf("a live run is %s", run.Status)
	}
	recorder.Abandon(errors.New("the disk is full"))
	recorder.Close()
	if result, _ := s.Result("AA"); result.Status != Interrupted ||
		result.Reason != "the disk is full" || result.Steps[0].Status != Cancelled {
		t.Errorf("got %+v", result)
	}
}

func TestFinishedRunNeverChanges(t *testing.T) {
	s := Open(t.TempDir())
	recorder, run := beginRun(t, s, "aa01")
	run.Status = Failed
	check(t, recorder.Finish(run, Detail{}))
	run.Status = Passed
	_, err := recorder.Save(run, nil, nil)
	wantError(t, err, "cannot change")

	beginRun(t, s, "aa02")
	if _, err := s.Run("aa"); !errors.Is(err, ErrAmbiguous) {
		t.Errorf("a shared prefix gave %v", err)
	}
}

func TestIgnoredProblemStaysIgnoredOnANewPage(t *testing.T) {
	s := Open(t.TempDir())
	recorder, run := beginRun(t, s, "aa01")
	_, err := recorder.Save(run, nil,
		[]Finding{{ID: "f1", Problem: "dead"}, {ID: "f2", Problem: "dead"}, {ID: "f3", Problem: "other"}})
	check(t, err)
	if changed, err := s.SetFindingStatus("f1", FindingIgnored); len(changed) != 2 {
		t.Fatalf("ignored %+v, %v", changed, err)
	}
	recorder, run = beginRun(t, s, "aa02")
	known, err := recorder.Save(run, nil, []Finding{{ID: "f3", Problem: "other"}, {ID: "f4", Problem: "dead"}})
	if err != nil || known[0].Status != FindingOpen || known[0].New || known[1].Status != FindingIgnored {
		t.Errorf("got %+v, %v", known, err)
	}
}

func TestStaleOrInvalidFlowIsRefused(t *testing.T) {
	s := Open(t.TempDir())
	f := flow.Flow{Steps: []flow.Step{{ID: "a", Title: "A", Do: "x"}}}
	_, err := s.SaveFlow("p", 0, f, "first")
	check(t, err)
	_, err = s.SaveFlow("p", 0, f, "stale")
	wantError(t, err, "changed elsewhere")
	if _, err = s.SaveFlow("p", 1, flow.Flow{}, "empty"); err == nil {
		t.Error("an invalid flow was stored")
	}
}

func TestCompareFlow(t *testing.T) {
	s := Open(t.TempDir())
	f, err := flow.Parse(
		"steps: [{title: A, checks: [{http: POST $API, body: {b: <1>, a: 2.50}, expect: [{status: 201}]}]}]",
	)
	check(t, err)
	compare := func(f flow.Flow, wantNumber int, wantSame bool) {
		t.Helper()
		number, same, err := s.CompareFlow("p", f)
		if err != nil || number != wantNumber || same != wantSame {
			t.Errorf("got revision %d, same %t, %v", number, same, err)
		}
	}
	compare(f, 0, false)
	_, err = s.SaveFlow("p", 0, f, "first")
	check(t, err)
	compare(f, 1, true)
	stored, err := s.Flow("p")
	check(t, err)
	compare(stored.Flow, 1, true)
	f.Steps[0].Checks[0].Expect[0].Status = flow.Statuses{200}
	compare(f, 1, false)
}

func TestTranscriptWaitsForAWholeLine(t *testing.T) {
	s := Open(t.TempDir())
	recorder, run := beginRun(t, s, "aa01")
	transcript, err := s.Transcript(run.ID)
	check(t, err)
	defer transcript.Close()
	long := strings.Repeat("x", 1<<20)
	check(t, recorder.Append(Event{Kind: EventText, Text: long}))
	_, _ = recorder.events.WriteString(`{"kind":"text","te`)
	if event, _, _ := transcript.Next(); event.Text != long {
		t.Fatal("a long line was not read whole")
	}
	if _, _, err := transcript.Next(); !errors.Is(err, io.EOF) {
		t.Fatalf("half a line gave %v", err)
	}
	_, _ = recorder.events.WriteString(`xt":"late"}` + "\n")
	event, offset, _ := transcript.Next()
	if again, _ := transcript.At(offset); event.Text != "late" || again.Text != "late" {
		t.Errorf("got %+v, then %+v", event, again)
	}
}

func TestAStaleFlowIsRefusedAfterAnUndo(t *testing.T) {
	s := Open(t.TempDir())
	f := flow.Flow{Steps: []flow.Step{{ID: "a", Title: "A", Do: "x"}}}
	// As an earlier release left them: two revisions, and no record of what was undone.
	check(t, s.update(func(t txn) error {
		return errors.Join(t.put(revisionBucket, revisionKey("p", 1), Revision{Number: 1, Flow: f}),
			t.put(revisionBucket, revisionKey("p", 2), Revision{Number: 2, Flow: f}))
	}))
	for want := 3; want <= 4; want++ {
		undone, present, err := s.UndoFlow("p")
		check(t, err)
		next, err := s.SaveFlow("p", present.Number, f, "another")
		check(t, err)
		if next.Number != want {
			t.Errorf("the revision is %d, want %d", next.Number, want)
		}
		_, err = s.SaveFlow("p", undone.Number, f, "stale")
		wantError(t, err, "changed elsewhere")
	}
}
