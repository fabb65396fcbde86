package store

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func wantStates(t *testing.T, s *Store, want string) {
	t.Helper()
	result, err := s.Result("run")
	check(t, err)
	got := ""
	for _, step := range result.Steps {
		got += fmt.Sprintf("%d.%d %s, ", step.Number, step.Visit, step.Status)
	}
	if got != want {
		t.Fatalf("the steps are %q, want %q", got, want)
	}
}

// noteQuickSteps leaves a visit that passed and one that runs in the journal.
func noteQuickSteps(t *testing.T, s *Store) (*Recorder, Run, Step) {
	recorder, run := beginRun(t, s, "run")
	recorder.lastNoteCommit = time.Now().Add(time.Hour)
	running := Step{Number: 1, Visit: 2, Status: Running, Started: time.Now()}
	check(t, recorder.Note(run, Step{Number: 1, Visit: 1, Status: Passed, Started: run.Started, Ended: running.Started}))
	check(t, recorder.Note(run, running))
	wantStates(t, s, "1.1 passed, 1.2 running, ")
	return recorder, run, running
}

func TestNotedStepsOutliveAKill(t *testing.T) {
	s := Open(t.TempDir())
	recorder, _, _ := noteQuickSteps(t, s)
	_, err := recorder.journal.WriteString(`{"number":3,"sta`)
	check(t, err)
	recorder.Close()
	wantStates(t, s, "1.1 passed, 1.2 cancelled, ")
	dead, err := s.Abandoned()
	check(t, err)
	check(t, s.CloseAbandoned(dead[0]))
	wantStates(t, s, "1.1 passed, 1.2 cancelled, ")
	check(t, os.RemoveAll(s.RunDir("run")))
	wantStates(t, s, "1.1 passed, 1.2 cancelled, ")
}

func TestAJournalThatWasNotEmptiedUndoesNothing(t *testing.T) {
	s := Open(t.TempDir())
	recorder, run, step := noteQuickSteps(t, s)
	journal, err := os.ReadFile(s.journalPath("run"))
	check(t, err)
	step.Status, step.Ended = Failed, time.Now()
	_, err = recorder.Save(run, []Step{step}, nil)
	check(t, err)
	wantStates(t, s, "1.1 passed, 1.2 failed, ")
	check(t, os.WriteFile(s.journalPath("run"), journal, 0o600))
	wantStates(t, s, "1.1 passed, 1.2 failed, ")
}
