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
			s.Progress(fmt.Sprintf("%s read, %s made, %d to go", text.Count(counts.Pages, "page"),
				text.Count(counts.Requests, "request"), counts.Waiting))
		}
	}
}

// saveBatchSize bounds the memory of a transaction, and the time for which it keeps other processes waiting.
const saveBatchSize = 4096

// problem describes one unresolved problem, however many pages it is on.
type problem struct {
	check          string
	isError, isNew bool
}

// problemCounts counts unresolved problems by severity, and those that are new.
type problemCounts struct{ errors, warnings, newCount int }

func (counts *problemCounts) add(p problem) {
	if p.isError {
		counts.errors++
	} else {
		counts.warnings++
	}
	if p.isNew {
		counts.newCount++
	}
}

func (counts problemCounts) String() string {
	var parts []string
	if counts.errors > 0 {
		parts = append(parts, text.Count(counts.errors, "error"))
	}
	if counts.warnings > 0 {
		parts = append(parts, text.Count(counts.warnings, "warning"))
	}
	return strings.Join(parts, " and ")
}

// saveFindings stores the outcome's findings, and removes them from it to free their memory. It returns the unresolved
// problems.
func saveFindings(s *worker.Session, outcome *audit.Outcome) map[string]problem {
	// Sorting by id makes each transaction change one contiguous part of the store's index.
	slices.SortFunc(outcome.Findings, func(a, b *audit.Finding) int { return strings.Compare(a.ID, b.ID) })
	problems := map[string]problem{}
	var records []store.Finding
	for batch := range slices.Chunk(outcome.Findings, saveBatchSize) {
		records = records[:0]
		for _, f := range batch {
			records = append(records, f.ToStored())
		}
		clear(batch)
		for _, f := range s.SaveFindings(records) {
			if p, counted := problems[f.Problem]; f.Status.Unresolved() {
				p.check = f.Check
				p.isError = p.isError || f.Severity == store.Error
				p.isNew = f.New && (p.isNew || !counted)
				problems[f.Problem] = p
			}
		}
	}
	outcome.Findings = nil
	return problems
}

// saveOutcome stores the findings, and then ends each check's step.
func (r *run) saveOutcome(ctx context.Context, s *worker.Session, outcome *audit.Outcome) (all problemCounts) {
	byCheck := map[string]problemCounts{}
	for _, p := range saveFindings(s, outcome) {
		counts := byCheck[p.check]
		counts.add(p)
		all.add(p)
		byCheck[p.check] = counts
	}
	steps := s.Steps()
	for i := range steps {
		step := &steps[i]
		step.Ended = time.Now()
		if step.Started.IsZero() {
			step.Started = step.Ended
		}
		step.Status, step.Reason = r.stepStatus(outcome.Coverage[step.ID], byCheck[step.ID])
		if step.Status == store.Unverified && ctx.Err() != nil {
			step.Status = store.Cancelled
		}
	}
	s.SaveSteps(steps...)
	return all
}

func (r *run) stepStatus(coverage *audit.Coverage, counts problemCounts) (store.Status, string) {
	parts := slices.DeleteFunc([]string{coverage.Checked, counts.String(), coverage.Unverified}, func(part string) bool {
		return part == ""
	})
	reason := strings.Join(parts, "; ")
	switch {
	case coverage.Skipped != "":
		return store.Skipped, coverage.Skipped
	case counts.errors > 0 && store.Error.Reaches(r.FailOn), counts.warnings > 0 && store.Warning.Reaches(r.FailOn):
		return store.Failed, reason
	case coverage.Unverified != "":
		return store.Unverified, reason
	}
	return store.Passed, reason
}

// summary is the run's summary, unless a model writes one later.
func (counts problemCounts) summary(outcome *audit.Outcome, fixed int) string {
	found := "no problems"
	if counts.errors+counts.warnings > 0 {
		found = fmt.Sprintf("%s (%d new)", counts, counts.newCount)
	}
	summary := fmt.Sprintf("Read %s in %s and found %s.", text.Count(outcome.Counts.Pages, "page"),
		text.Count(outcome.Counts.Requests, "request"), found)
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
