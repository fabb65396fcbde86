package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

// split makes a shard of each flow.
func split(standings ...Standing) (shards []Shard) {
	for i := range standings {
		s := sampleSuite(asWritten, standings...)
		s.Runs, s.Steps, s.Status = s.Runs[i:i+1], s.Steps[i:i+1], s.Runs[i].Status
		s.Selection.Shard, s.Selection.Shards = i+1, len(standings)
		s.ProjectID, s.Commits[0].Repo, s.Usage.ModelCalls = fmt.Sprint("clone", i), fmt.Sprint("folder", i), 1
		shards = append(shards, Shard{fmt.Sprintf("%d.json", i+1), s})
	}
	return shards
}

func TestMergeEndsAsTheWholeSuiteWould(t *testing.T) {
	for _, a := range everyStanding {
		for _, b := range everyStanding {
			shards, want := split(a, b), sampleSuite(asWritten, a, b)
			got, err := Merge([]Shard{shards[1], shards[0]})
			if err != nil || got.Status != want.Status || Counts(got) != Counts(want) || Caveat(got) != Caveat(want) {
				t.Fatalf("%s and %s gave %s, %s, %v", a, b, got.Status, Counts(got), err)
			}
			if got.Runs[0].Name != "f0" || got.Steps[1].ID != "f1" ||
				got.Usage.ModelCalls != 2 || len(got.Notices) != 1 || got.ID != "" {
				t.Fatalf("%s and %s gave %+v", a, b, got)
			}
		}
	}
}

func TestMergeIsNeverGreenWithAPartMissingOrForeign(t *testing.T) {
	for want, spoil := range map[string]func(last *Shard){
		"error: 1.json and 3.json are both shard 1":                 func(s *Shard) { s.Selection.Shard = 1 },
		"error: 3.json has another suite (blog) than 1.json (shop)": func(s *Shard) { s.Name = "blog" },
		"error: 3.json has another environment (local)":             func(s *Shard) { s.Environment = "local" },
		"error: 3.json has another environment (staging with A)":    func(s *Shard) { s.Overrides = "A" },
		"error: 3.json has another environment (SHOP_URL=else)":     func(s *Shard) { s.Tested = []string{"SHOP_URL=else"} },
		"error: 3.json has another commit (fff)":                    func(s *Shard) { s.Commits[0].Hash = "fff" },
		"error: 3.json has another commit (none)":                   func(s *Shard) { s.Commits = nil },
		"error: 3.json has another number of shards (4)":            func(s *Shard) { s.Selection.Shards = 4 },
		"error: 3.json has another selection of flows (f2)":         func(s *Shard) { s.Selection.Flows = []string{"f2"} },
		`error: 1.json and 3.json both ran the flow "f0"`:           func(s *Shard) { s.Runs[0].Name = "f0" },
		`error: 3.json has the flow "f9"`:                           func(s *Shard) { s.Runs[0].Name = "f9" },
		"incomplete: 1 flow incomplete (f2)":                        func(s *Shard) { s.Runs = nil },
		"incomplete: shard 3/3 is running; 1 flow incomplete (f2)": func(s *Shard) {
			s.Status, s.Runs[0].Status = store.Running, store.Pending
		},
		"incomplete: shard 3/3 is incomplete: a service did not start": func(s *Shard) {
			s.Status, s.Reason, s.Commits = store.Incomplete, "a service did not start", nil
		},
		"failed: shard 3/3 is failed": func(s *Shard) { s.Status = store.Failed },
	} {
		shards := split(Passed, Passed, Passed)
		spoil(&shards[2])
		whole, err := Merge(shards)
		got := fmt.Sprint(whole.Status, ": ", whole.Reason)
		if err != nil {
			got = "error: " + err.Error()
		}
		wantAll(t, got, want)
	}
	whole, err := Merge(split(Passed, Passed, Passed)[1:2])
	if err != nil || whole.Status != store.Incomplete || suiteJUnit(t, whole).Errors != 2 {
		t.Errorf("got %+v, %v", whole, err)
	}
	wantAll(t, whole.Reason, "no result for shard 1/3, 3/3")
}

func TestParseShardNamesWhatIsWrongWithAFile(t *testing.T) {
	good := formatted(t, SuiteJSON, split(Failed, Flaky)[0].SuiteResult)
	if shard, err := ParseShard("a.json", good); err != nil || shard.Runs[0].Steps[0].Line != 12 {
		t.Fatalf("got %+v, %v", shard, err)
	}
	const wrong = "is not a suite's result"
	for content, want := range map[string]string{
		"": "is empty", " \n": "is empty", good[:len(good)/2]: "is cut short", good + good: "goes on after its result",
		"<testsuites/>": wrong, "null": wrong, "[]": wrong, "{}": wrong, `{"kind": "flow", "status": "passed"}`: wrong,
		`{"kind": "suite", "status": "passed", "runs": []}`:  "does not say which flows",
		strings.Replace(good, `"shard": 1`, `"shard": 3`, 1): "says that it is shard 3 of 2",
		strings.Replace(good, `"shard": 1`, `"shard": 0`, 1): "says that it is shard 0 of 2",
	} {
		_, err := ParseShard("a.json", content)
		wantAll(t, fmt.Sprint(err), "a.json "+want)
	}
}
