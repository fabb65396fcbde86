package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/disk"
)

// deadLinks gives findings from to to-1, ten to a problem.
func deadLinks(from, to int) (findings []Finding) {
	for i := from; i < to; i++ {
		target := fmt.Sprint("/dead/", i/10)
		findings = append(findings, Finding{
			ID: FindingID("p", fmt.Sprint(i)), Problem: FindingID("p", target), Step: "link", Severity: Error, Symptom: "404",
			Page: fmt.Sprint("/page/", i), Target: target, Title: "Link to " + target + " answers 404 Not Found",
		})
	}
	return findings
}

// checkSite stores a run that saw the findings, and took all other open ones as fixed.
func checkSite(t *testing.T, s *Store, seen []Finding) Result {
	t.Helper()
	recorder, run := beginRun(t, s, NewID())
	_, err := recorder.Save(run, nil, seen)
	check(t, err)
	var detail Detail
	check(t, s.EachFinding(FindingFilter{ProjectID: "p", Statuses: []FindingStatus{FindingOpen}}, func(f Finding) {
		f.Status, f.New = FindingFixed, false
		if !recorder.Saw(f.ID) {
			detail.Fixed = append(detail.Fixed, f)
		}
	}))
	run.Status = Failed
	check(t, recorder.Finish(run, detail))
	result, err := s.Result(run.ID)
	check(t, err)
	return result
}

func countByStatus(t *testing.T, s *Store) map[FindingStatus]int {
	t.Helper()
	counts := map[FindingStatus]int{}
	check(t, s.EachFinding(FindingFilter{}, func(f Finding) { counts[f.Status]++ }))
	return counts
}

func prune(t *testing.T, s *Store, runs ...Run) (freed int64) {
	t.Helper()
	check(t, s.DeleteRuns(runs))
	_, err := s.PruneFindings("p")
	check(t, err)
	freed, err = s.Compact()
	check(t, err)
	return freed
}

func TestAnUnchangedRoundStoresNextToNothing(t *testing.T) {
	s, findings := Open(t.TempDir()), deadLinks(0, 3000)
	first := checkSite(t, s, findings)
	before := s.size()
	var last Result
	for range 5 {
		last = checkSite(t, s, findings)
	}
	if grown := s.size() - before; grown > 200<<10 {
		t.Errorf("five rounds added %d bytes", grown)
	}
	present, err := s.Findings("p")
	check(t, err)
	if len(present) != len(findings) || !reflect.DeepEqual(present, last.Findings) {
		t.Errorf("the project has %d findings, which are not those of its last run", len(present))
	}
	if f := present[0]; f.New || f.FirstRun != first.ID || f.LastRun != last.ID || !first.Findings[0].New {
		t.Errorf("a finding is %+v, and was %+v", f, first.Findings[0])
	}
}

func TestRunsKeepWhatTheyFoundWhateverFollows(t *testing.T) {
	s, random := Open(t.TempDir()), rand.New(rand.NewPCG(1, 2))
	var kept []Result
	for round := range 15 {
		from := random.IntN(300)
		seen := deadLinks(from, from+random.IntN(300))
		for i := range seen {
			if random.IntN(20) == 0 {
				seen[i].Hint = fmt.Sprint("as in round ", round)
			}
		}
		kept = append(kept, checkSite(t, s, seen))
		if len(kept[len(kept)-1].Findings) != len(seen) {
			t.Fatalf("round %d lost findings", round)
		}
		if len(seen) > 0 && random.IntN(3) == 0 {
			_, err := s.SetFindingStatus(seen[0].ID, FindingIgnored)
			check(t, err)
		}
		before := countByStatus(t, s)
		if i := random.IntN(2 * len(kept)); i < len(kept) || len(kept) > 3 {
			i %= len(kept)
			prune(t, s, kept[i].Run)
			kept = slices.Delete(kept, i, i+1)
		}
		if after := countByStatus(t, s); after[FindingOpen] != before[FindingOpen] ||
			after[FindingIgnored] != before[FindingIgnored] {
			t.Fatalf("round %d: pruning turned %v into %v", round, before, after)
		}
		for _, want := range kept {
			if got, err := s.Result(want.ID); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("round %d: run %s has changed (%v)", round, want.ID, err)
			}
		}
	}
	check(t, s.Check())
	check(t, s.DeleteProject("p"))
	check(t, s.view(func(tx txn) error {
		for _, name := range []bucket{
			textBucket, stateBucket, indexBucket, listBucket, sightingBucket, ignoredBucket, deletedBucket, timelineBucket,
		} {
			if left := tx.bucket(name).Stats().KeyN; left > 0 {
				t.Errorf("the project left %d keys in %s", left, name)
			}
		}
		return nil
	}))
}

func TestPruningForgetsOnlyFixedFindingsThatNoRunShows(t *testing.T) {
	s := Open(t.TempDir())
	first := checkSite(t, s, deadLinks(0, 3000))
	ignored, err := s.SetFindingStatus(first.Findings[0].ID, FindingIgnored)
	check(t, err)
	second := checkSite(t, s, deadLinks(3000, 3020))
	third := checkSite(t, s, deadLinks(3010, 3020))

	prune(t, s, first.Run)
	if got := countByStatus(t, s)[FindingFixed]; got != 3000 {
		t.Errorf("%d fixed findings are left, though runs show 3000", got)
	}
	before := s.size()
	freed := prune(t, s, second.Run)
	if got, want := countByStatus(t,
		s), (map[FindingStatus]int{FindingOpen: 10, FindingFixed: 10, FindingIgnored: 10}); !reflect.DeepEqual(got, want) {
		t.Errorf("left %v, want %v", got, want)
	}
	if freed <= 0 || s.size() != before-freed {
		t.Errorf("freed %d, and the file went from %d to %d bytes", freed, before, s.size())
	}
	prune(t, s, third.Run)
	onAnotherPage := ignored[0]
	onAnotherPage.ID = "f1"
	if again := checkSite(t, s, []Finding{onAnotherPage}); again.Findings[0].Status != FindingIgnored {
		t.Errorf("an ignored problem came back as %+v", again.Findings[0])
	}
}

func TestIgnoringCoversOneAnswer(t *testing.T) {
	s := Open(t.TempDir())
	answers := func(symptom, title string, ids ...string) (findings []Finding) {
		for _, id := range ids {
			findings = append(findings, Finding{ID: id, Problem: "admin", Severity: Error, Symptom: symptom, Title: title})
		}
		return checkSite(t, s, findings).Findings
	}
	want := func(findings []Finding, status FindingStatus, isNew bool) {
		t.Helper()
		if f := findings[0]; f.Status != status || f.New != isNew || findings[len(findings)-1].Status != status {
			t.Errorf("got %+v, want %s", findings, status)
		}
	}
	set := func(status FindingStatus) {
		_, err := s.SetFindingStatus("f1", status)
		check(t, err)
	}
	answers("403", "refused at 9:00", "f1")
	set(FindingIgnored)
	want(answers("403", "refused at 10:00", "f1", "f2"), FindingIgnored, false)
	want(answers("500", "broken", "f1", "f2", "f3"), FindingOpen, true)
	want(answers("403", "refused", "f1"), FindingIgnored, false)
	set(FindingOpen)
	want(answers("403", "refused", "f1"), FindingOpen, false)
}

func TestAProblemIsFixedOnlyWhenAllOfItIs(t *testing.T) {
	r := Result{Findings: []Finding{{ID: "a2", Problem: "seen"}}}
	r.Fixed = []Finding{
		{ID: "a1", Problem: "seen"}, {ID: "b1", Problem: "unread"},
		{ID: "c1", Problem: "gone"}, {ID: "d"}, {ID: "c2", Problem: "gone"},
	}
	r.PartlyFixed = []string{"unread"}
	if got := r.FixedProblems(); len(got) != 2 || len(got[0]) != 2 || got[0][1].ID != "c2" || got[1][0].ID != "d" {
		t.Errorf("got %+v", got)
	}
}

func TestOlderFindingsReadAlikeBeforeAndAfterTheUpgrade(t *testing.T) {
	s := Open(t.TempDir())
	run := Run{ID: "aa01", ProjectID: "p", Kind: KindSite, Status: Failed, Started: time.Now()}
	old := deadLinks(0, 300)
	check(t, s.update(func(t txn) error {
		err := errors.Join(t.put(metaBucket, "format", 2), t.put(runBucket, run.ID, run),
			t.put(timelineBucket, timelineKeys(run)[1], run.ID))
		for i, f := range old {
			f.ProjectID, f.Kind, f.Symptom = "p", KindSite, ""
			f.setState(findingState{[]FindingStatus{FindingIgnored, FindingFixed, FindingOpen}[i/100], true, run.ID, run.ID})
			err = errors.Join(err, t.put(oldFindingBucket, "p/"+f.ID, f), t.put(oldRunFindingsBucket, run.ID+"/"+f.ID, f))
		}
		return err
	}))
	read := func() []any {
		findings, err := s.Findings("p")
		problem, problemErr := s.Problem(old[0].ID)
		result, resultErr := s.Result(run.ID)
		runs, runsErr := s.Runs(RunFilter{ProjectID: "p", Kind: KindSite})
		check(t, errors.Join(err, problemErr, resultErr, runsErr))
		if len(findings) != 300 || len(problem) != 10 || len(result.Findings) != 300 || len(runs) != 1 {
			t.Fatalf("read %d findings, %d of a problem, %d of the run, and %d runs",
				len(findings), len(problem), len(result.Findings), len(runs))
		}
		return []any{findings, problem, result, runs}
	}
	before := read()
	prune(t, s)
	if !reflect.DeepEqual(read(), before) {
		t.Error("the upgrade changed what is read")
	}
	crashed := old[10]
	crashed.Symptom, crashed.Title = "500", "Link answers 500"
	for _, f := range checkSite(t, s, []Finding{old[0], crashed}).Findings {
		if (f.Status == FindingIgnored) != (f.ID == old[0].ID) {
			t.Errorf("got %+v", f)
		}
	}
}

func TestCompactingLosesNoWriteOfAnotherHandle(t *testing.T) {
	dir := t.TempDir()
	s := Open(dir)
	var writers sync.WaitGroup
	for range 3 {
		writers.Go(func() {
			for range 15 {
				if err := Open(dir).SaveProject(Project{ID: NewID(), Name: NewID()}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 8 {
		check(t, s.update(func(t txn) error { return t.put(chatBucket, "filler", make([]byte, 1<<20)) }))
		check(t, s.update(func(t txn) error { return t.delete(chatBucket, "filler") }))
		if freed := prune(t, s); freed == 0 {
			t.Error("nothing was compacted")
		}
	}
	writers.Wait()
	if projects, err := s.Projects(); err != nil || len(projects) != 45 {
		t.Errorf("%d of 45 projects are left (%v)", len(projects), err)
	}
}

func TestPruningClearsUpAfterAKilledOne(t *testing.T) {
	s := Open(t.TempDir())
	run := checkSite(t, s, deadLinks(0, 10)).Run
	halfCopy := disk.TemporaryName(s.dbPath())
	check(t, os.WriteFile(halfCopy, []byte("cut short"), 0o600))
	check(t, s.update(func(t txn) error { return t.deleteRun(run) }))
	prune(t, s)
	for _, left := range []string{halfCopy, s.RunDir(run.ID)} {
		if _, err := os.Stat(left); err == nil {
			t.Errorf("%s is left", left)
		}
	}
}

func TestSurplusSparesWhatARunningRunNeeds(t *testing.T) {
	runs := []Run{
		{ID: "resuming", Status: Running, ResumedFrom: "resumed"},
		{ID: "tearing down", Status: Running, TeardownOf: "torn down"},
		{ID: "ended", Status: Passed, ResumedFrom: "old"},
		{ID: "resumed", Status: Failed},
		{ID: "torn down", Status: Interrupted},
		{ID: "old", Status: Failed},
	}
	if old := Surplus(runs, 0, time.Now()); len(old) != 2 || old[0].ID != "ended" || old[1].ID != "old" {
		t.Errorf("got %+v", old)
	}
}

func TestARunOutwaitsACommandForTheLock(t *testing.T) {
	s := Open(t.TempDir())
	recorder, _ := beginRun(t, s, "aa01")
	s.lockWait = 0
	lock, err := s.lock(time.Minute)
	check(t, err)
	time.AfterFunc(50*time.Millisecond, func() { _ = lock.Unlock() })
	_, err = s.Findings("p")
	check(t, err)

	recorder.Close()
	next, err := s.lock(time.Minute)
	check(t, err)
	defer func() { _ = next.Unlock() }()
	if _, err = s.Findings("p"); !errors.Is(err, ErrBusy) {
		t.Errorf("with no run open, got %v", err)
	}
}
