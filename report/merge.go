package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Shard is the result of one part of a suite's run.
type Shard struct {
	// Source names the file that it was read from, for errors.
	Source string
	store.SuiteResult
}

// ParseShard reads what `proctor test DIR --json` printed.
func ParseShard(source, content string) (Shard, error) {
	const remedy = "give what `proctor test DIR --shard I/N --json` printed on standard output"
	shard := Shard{Source: source}
	decoder := json.NewDecoder(strings.NewReader(content))
	err := decoder.Decode(&shard.SuiteResult)
	selection := shard.Selection
	switch {
	case errors.Is(err, io.EOF):
		return shard, fmt.Errorf("%s is empty, so its shard gave no result; see that job's log, and run it again", source)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return shard, fmt.Errorf("%s is cut short; run its shard again", source)
	case err != nil:
		return shard, fmt.Errorf("%s is not a suite's result (%w); %s", source, err, remedy)
	case strings.TrimSpace(content[decoder.InputOffset():]) != "":
		return shard, fmt.Errorf("%s goes on after its result; give each shard a file of its own, with standard output only",
			source)
	case shard.Kind != store.KindSuite:
		return shard, fmt.Errorf("%s is not a suite's result; %s", source, remedy)
	case selection == nil || len(selection.Flows) == 0:
		return shard, fmt.Errorf("%s does not say which flows were selected; run its shard again", source)
	case selection.Shards < 0 || selection.Shard > selection.Shards || selection.Shard < min(1, selection.Shards):
		return shard, fmt.Errorf("%s says that it is shard %d of %d, which cannot be; %s",
			source, selection.Shard, selection.Shards, remedy)
	}
	return shard, nil
}

// number counts a run that was not split as the only shard.
func (s Shard) number() int { return max(1, s.Selection.Shard) }

// Merge joins shards from ParseShard into the result of the whole suite. Shards that are not parts of one
// run are an error. A missing shard, or a flow that none ran, makes the result incomplete, unless it failed.
func Merge(shards []Shard) (store.SuiteResult, error) {
	if len(shards) == 0 {
		return store.SuiteResult{}, errors.New("there is no result to merge")
	}
	shards = slices.Clone(shards)
	slices.SortStableFunc(shards, func(a, b Shard) int { return a.number() - b.number() })
	first := shards[0]
	for i, shard := range shards[1:] {
		if err := sameRun(first, shard); err != nil {
			return store.SuiteResult{}, err
		}
		if before := shards[i]; before.number() == shard.number() {
			return store.SuiteResult{}, fmt.Errorf("%s and %s are both shard %d; give each shard once",
				before.Source, shard.Source, shard.number())
		}
	}
	var whole store.SuiteResult
	whole.Run = store.Run{
		Kind: store.KindSuite, ProjectName: first.ProjectName, Title: first.Title,
		Name: first.Name, File: first.File, FailOn: first.FailOn,
		Environment: first.Environment, Overrides: first.Overrides, Sandbox: first.Sandbox,
	}
	for _, shard := range shards {
		addTotals(&whole, shard)
	}
	whole.Selection = &store.Selection{Flows: first.Selection.Flows, Whole: !whole.Partial}
	if err := addFlows(&whole, shards); err != nil {
		return store.SuiteResult{}, err
	}
	whole.Status, whole.Reason = mergedStatus(whole, shards)
	return whole, nil
}

// sameRun returns an error if two shards are not parts of one run. Repositories are compared by commit only, since
// their names come from their folders.
func sameRun(a, b Shard) error {
	describe := func(s Shard) []Fact {
		return []Fact{
			{"suite", Name(s.Run)},
			{"environment", s.Where()},
			{"commit", strings.Join(mapped(s.Commits, func(c store.Commit) string { return c.Hash }), ", ")},
			{"number of shards", strconv.Itoa(max(1, s.Selection.Shards))},
			{"selection of flows", strings.Join(s.Selection.Flows, ", ")},
			{"version of the suite's files", s.Selection.Digest},
			{"environment", strings.Join(s.Tested, ", ")},
		}
	}
	shown := func(f Fact) string { return text.Head(cmp.Or(text.Line(f.Value), "none"), maxRowTitle) }
	others := describe(b)
	for i, own := range describe(a) {
		// A shard that broke before it opened its repositories has no commit, and has not passed.
		lacksCommit := own.Label == "commit" &&
			(own.Value == "" && a.Status != store.Passed || others[i].Value == "" && b.Status != store.Passed)
		if own != others[i] && !lacksCommit {
			return fmt.Errorf("%s has another %s (%s) than %s (%s); merge only the shards of one run",
				b.Source, own.Label, shown(others[i]), a.Source, shown(own))
		}
	}
	return nil
}

func addTotals(whole *store.SuiteResult, shard Shard) {
	if whole.Started.IsZero() || !shard.Started.IsZero() && shard.Started.Before(whole.Started) {
		whole.Started = shard.Started
	}
	if shard.Ended.After(whole.Ended) {
		whole.Ended = shard.Ended
	}
	if len(whole.Commits) == 0 {
		whole.Commits = slices.Clone(shard.Commits)
	}
	for i, c := range shard.Commits[:min(len(shard.Commits), len(whole.Commits))] {
		whole.Commits[i].Dirty = whole.Commits[i].Dirty || c.Dirty
	}
	if shard.Sandbox != whole.Sandbox {
		whole.Sandbox = ""
	}
	whole.Tested = shard.Tested
	whole.Partial = whole.Partial || !shard.Selection.Whole
	whole.Usage = whole.Usage.Plus(shard.Usage)
	whole.CoderUsage = whole.CoderUsage.Plus(shard.CoderUsage)
	whole.SupervisorUsage = whole.SupervisorUsage.Plus(shard.SupervisorUsage)
	whole.OpenProblems += shard.OpenProblems
	whole.PartlyFixed = append(whole.PartlyFixed, shard.PartlyFixed...)
	whole.Findings = append(whole.Findings, shard.Findings...)
	whole.Fixed = append(whole.Fixed, shard.Fixed...)
	for _, notice := range shard.Notices {
		if !slices.Contains(whole.Notices, notice) {
			whole.Notices = append(whole.Notices, notice)
		}
	}
}

// addFlows gives the whole a run and a step for each selected flow, in order.
func addFlows(whole *store.SuiteResult, shards []Shard) error {
	runs := map[string]store.FlowResult{}
	steps := map[string]store.Step{}
	sources := map[string]string{}
	for _, name := range whole.Selection.Flows {
		sources[name] = ""
	}
	for _, shard := range shards {
		for _, f := range shard.Runs {
			if source, selected := sources[f.Name]; !selected {
				return fmt.Errorf("%s has the flow %q, which was not selected; run its shard again", shard.Source, f.Name)
			} else if source != "" {
				return fmt.Errorf("%s and %s both ran the flow %q; merge only the shards of one run", source, shard.Source, f.Name)
			}
			runs[f.Name] = f
			sources[f.Name] = shard.Source
		}
		for _, step := range shard.Steps {
			steps[step.ID] = step
		}
	}
	// The flows were assigned to the shards in turn.
	count := max(1, shards[0].Selection.Shards)
	for i, name := range whole.Selection.Flows {
		f, ran := runs[name]
		step := steps[name]
		if !ran || StandingOf(f.Run) == Unfinished {
			f.Kind = store.KindFlow
			f.Name = name
			f.ProjectName = whole.ProjectName
			f.Environment = whole.Environment
			f.Status = store.Incomplete
			f.Reason = cmp.Or(when(ran, "its shard had not ended"), fmt.Sprintf("no result for shard %d/%d", i%count+1, count))
			step = store.Step{ID: name, Visit: 1, Title: name, File: f.File, Status: store.Unverified, Reason: f.Reason}
		}
		step.Number = i + 1
		whole.Runs = append(whole.Runs, f)
		whole.Steps = append(whole.Steps, step)
		whole.Flaky = whole.Flaky || f.Flaky
		whole.KnownFailures += f.KnownFailures
	}
	return nil
}

func mergedStatus(whole store.SuiteResult, shards []Shard) (store.Status, string) {
	var failed, incomplete, gaps []string
	for _, f := range whole.Runs {
		if f.Status == store.Failed {
			failed = append(failed, f.Name)
		} else if f.Status != store.Passed {
			incomplete = append(incomplete, f.Name)
		}
	}
	count := max(1, shards[0].Selection.Shards)
	shardFailed := false
	if missingCount := count - len(shards); missingCount > 0 {
		var missing []string
		for number := 1; number <= count && len(missing) < maxPages; number++ {
			if !slices.ContainsFunc(shards, func(s Shard) bool { return s.number() == number }) {
				missing = append(missing, fmt.Sprintf("%d/%d", number, count))
			}
		}
		gaps = append(gaps, "no result for shard "+strings.Join(missing, ", ")+
			when(missingCount > len(missing), fmt.Sprintf(" and %d more", missingCount-len(missing))))
	}
	for _, shard := range shards {
		// A shard can end badly for a reason that none of its flows shows.
		explained := shard.Status == store.Failed &&
			slices.ContainsFunc(shard.Runs, func(f store.FlowResult) bool { return f.Status == store.Failed })
		if shard.Status != store.Passed && !explained {
			gaps = append(gaps, join(": ",
				fmt.Sprintf("shard %d/%d is %s", shard.number(), count, cmp.Or(shard.Status, store.Incomplete)), shard.Reason))
		}
		shardFailed = shardFailed || shard.Status == store.Failed
	}
	named := func(flows []string, state string) string {
		return when(len(flows) > 0,
			fmt.Sprintf("%s %s (%s)", text.Count(len(flows), "flow"),
				state, strings.Join(text.FirstFew(flows, maxQuotes), ", ")))
	}
	reason := join("; ", named(failed, "failed"),
		strings.Join(text.FirstFew(gaps, maxQuotes), "; "), named(incomplete, "incomplete"))
	switch {
	case len(failed) > 0 || shardFailed:
		return store.Failed, reason
	case reason != "":
		return store.Incomplete, reason
	}
	return store.Passed, ""
}
