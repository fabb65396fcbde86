package site

import (
	"cmp"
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

// tally counts unresolved problems, however many pages each is on.
type tally struct{ errors, warnings, fresh int }

func (t *tally) add(findings []store.Finding) {
	isNew := map[string]bool{}
	for _, f := range findings {
		if !f.Status.Unresolved() {
			continue
		}
		wasNew, counted := isNew[f.Problem]
		isNew[f.Problem] = f.New && (wasNew || !counted)
		switch {
		case counted:
		case f.Severity == store.Error:
			t.errors++
		default:
			t.warnings++
		}
	}
	for _, fresh := range isNew {
		if fresh {
			t.fresh++
		}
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

// record ends each check's step with its findings.
func (r *run) record(ctx context.Context, s *worker.Session, outcome *audit.Outcome, known []store.Finding) (all tally) {
	ignored := map[string]bool{}
	for _, f := range known {
		if f.Status == store.FindingIgnored {
			ignored[f.Problem] = true
		}
	}
	byCheck := map[string][]store.Finding{}
	for i, f := range outcome.Findings {
		if ignored[f.Problem] {
			outcome.Findings[i].Status = store.FindingIgnored
		}
		byCheck[f.Check] = outcome.Findings[i-len(byCheck[f.Check]) : i+1]
	}
	// Each save opens the store, so the steps with no findings share one.
	var clean []store.Step
	for _, step := range s.Steps() {
		step.Ended = time.Now()
		if step.Started.IsZero() {
			step.Started = step.Ended
		}
		findings := byCheck[step.ID]
		step.Status, step.Reason = r.verdict(outcome.Coverage[step.ID], findings)
		if step.Status == store.Unverified && ctx.Err() != nil {
			step.Status = store.Cancelled
		}
		if len(findings) == 0 {
			clean = append(clean, step)
			continue
		}
		s.SaveSteps(clean...)
		clean = nil
		all.add(s.EndStep(step, findings...))
	}
	s.SaveSteps(clean...)
	return all
}

func (r *run) verdict(coverage *audit.Coverage, findings []store.Finding) (store.Status, string) {
	var t tally
	t.add(findings)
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
func (t tally) summary(outcome *audit.Outcome, fixed []store.Finding) string {
	found := "no problems"
	if t.errors+t.warnings > 0 {
		found = fmt.Sprintf("%s (%d new)", t, t.fresh)
	}
	summary := fmt.Sprintf("Read %s in %s and found %s.", text.Count(outcome.Counts.Pages, "page"), text.Count(outcome.Counts.Requests, "request"), found)
	// A problem that is gone from one page and still on another is not fixed.
	remaining := map[string]bool{}
	for _, f := range outcome.Findings {
		remaining[cmp.Or(f.Problem, f.ID)] = true
	}
	fixed = slices.DeleteFunc(slices.Clone(fixed), func(f store.Finding) bool { return remaining[cmp.Or(f.Problem, f.ID)] })
	if len(fixed) > 0 {
		summary += fmt.Sprintf(" Fixed since an earlier check: %s.", text.Count(len(store.Problems(fixed)), "problem"))
	}
	if len(outcome.Gaps) > 0 || outcome.Stopped {
		summary += " The crawl was cut short, so there may be more."
	}
	return summary
}
