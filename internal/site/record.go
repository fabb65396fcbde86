package site

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/site/audit"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

func progressTo(s *worker.Session) func(audit.Counts) {
	var last audit.Counts
	return func(counts audit.Counts) {
		if counts != last {
			last = counts
			s.Progress(fmt.Sprintf("%s read, %s made, %d to go", text.Count(counts.Pages, "page"), text.Count(counts.Requests, "request"), counts.Waiting))
		}
	}
}

// savedAtOnce bounds the memory of a transaction, and the time for which it keeps other processes waiting.
const savedAtOnce = 4096

// problem is an unresolved one, however many pages it is on.
type problem struct {
	check          string
	isError, isNew bool
}

// tally counts problems.
type tally struct{ errors, warnings, fresh int }

func (t *tally) add(p problem) {
	if p.isError {
		t.errors++
	} else {
		t.warnings++
	}
	if p.isNew {
		t.fresh++
	}
}

func (t tally) String() string {
	var parts []string
	if t.errors > 0 {
		parts = append(parts, text.Count(t.errors, "error"))
	}
	if t.warnings > 0 {
		parts = append(parts, text.Count(t.warnings, "warning"))
	}
	return strings.Join(parts, " and ")
}

// saveFindings stores the outcome's findings, and lets go of them. It returns the unresolved problems.
func saveFindings(s *worker.Session, outcome *audit.Outcome) map[string]problem {
	// In the order of their ids, each transaction changes one stretch of the store's index.
	slices.SortFunc(outcome.Findings, func(a, b *audit.Finding) int { return strings.Compare(a.ID, b.ID) })
	problems := map[string]problem{}
	var records []store.Finding
	for some := range slices.Chunk(outcome.Findings, savedAtOnce) {
		records = records[:0]
		for _, f := range some {
			records = append(records, f.Record())
		}
		clear(some)
		for _, f := range s.SaveFindings(records) {
			if p, counted := problems[f.Problem]; f.Status.Unresolved() {
				problems[f.Problem] = problem{f.Check, p.isError || f.Severity == store.Error, f.New && (p.isNew || !counted)}
			}
		}
	}
	outcome.Findings = nil
	return problems
}

// record stores the findings, and then ends each check's step.
func (r *run) record(ctx context.Context, s *worker.Session, outcome *audit.Outcome) (all tally) {
	byCheck := map[string]tally{}
	for _, p := range saveFindings(s, outcome) {
		t := byCheck[p.check]
		t.add(p)
		all.add(p)
		byCheck[p.check] = t
	}
	steps := s.Steps()
	for i := range steps {
		step := &steps[i]
		step.Ended = time.Now()
		if step.Started.IsZero() {
			step.Started = step.Ended
		}
		step.Status, step.Reason = r.verdict(outcome.Coverage[step.ID], byCheck[step.ID])
		if step.Status == store.Unverified && ctx.Err() != nil {
			step.Status = store.Cancelled
		}
	}
	s.SaveSteps(steps...)
	return all
}

func (r *run) verdict(coverage *audit.Coverage, t tally) (store.Status, string) {
	parts := slices.DeleteFunc([]string{coverage.Checked, t.String(), coverage.Unverified}, func(part string) bool { return part == "" })
	reason := strings.Join(parts, "; ")
	switch {
	case coverage.Skipped != "":
		return store.Skipped, coverage.Skipped
	case t.errors > 0 && store.Error.Reaches(r.FailOn), t.warnings > 0 && store.Warning.Reaches(r.FailOn):
		return store.Failed, reason
	case coverage.Unverified != "":
		return store.Unverified, reason
	}
	return store.Passed, reason
}

// summary stands unless a model writes one.
func (t tally) summary(outcome *audit.Outcome, fixed int) string {
	found := "no problems"
	if t.errors+t.warnings > 0 {
		found = fmt.Sprintf("%s (%d new)", t, t.fresh)
	}
	summary := fmt.Sprintf("Read %s in %s and found %s.", text.Count(outcome.Counts.Pages, "page"), text.Count(outcome.Counts.Requests, "request"), found)
	if fixed > 0 {
		summary += fmt.Sprintf(" Fixed since an earlier check: %s.", text.Count(fixed, "problem"))
	}
	if outcome.Unchecked > 0 {
		summary += fmt.Sprintf(" Not checked again, and so still open: %s.", text.Count(outcome.Unchecked, "earlier problem"))
	}
	if len(outcome.Gaps) > 0 || outcome.Stopped {
		summary += " The crawl was cut short, so there may be more."
	}
	return summary
}
