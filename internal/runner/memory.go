package runner

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	rememberedRuns = 5
	// maxKnown bounds the earlier findings that a prompt lists.
	maxKnown = 30
)

// memory is what the project's last runs left behind.
type memory struct {
	// visits maps a step's id to its first visit in each run, newest first.
	visits   map[string][]pastVisit
	findings []store.Finding
}

type pastVisit struct {
	store.Step
	// flowOnSameTarget gives the flow of the visit's run, or nil unless that run had the same
	// commits and variables. It is seldom needed, and a long flow is slow to read.
	flowOnSameTarget func() *flow.Flow
}

func definition(step flow.Step) flow.Step {
	return flow.Step{Do: step.Do, Criteria: step.Criteria, Checks: step.Checks}
}

func variablesDigest(p store.Project) string {
	if len(p.Env) == 0 {
		return ""
	}
	return store.FindingID(p.ID, fmt.Sprintf("%q", p.Env))
}

func recall(s *store.Store, p store.Project, thisRun string, commits []store.Commit) (memory, error) {
	m := memory{visits: map[string][]pastVisit{}}
	runs, err := s.Runs(store.RunFilter{ProjectID: p.ID, Kind: store.KindFlow, Limit: rememberedRuns + 1})
	if err != nil {
		return m, err
	}
	// With no commit, or with edits on top of it, two runs may have tested different code.
	known := len(commits) > 0 && !slices.ContainsFunc(commits, func(c store.Commit) bool { return c.Hash == "" || c.Dirty })
	for _, run := range runs {
		if run.ID == thisRun {
			continue
		}
		flowOnSameTarget := sync.OnceValue(func() *flow.Flow {
			if !known || !slices.Equal(run.Commits, commits) {
				return nil
			}
			if result, err := s.Result(run.ID); err == nil && result.Variables == variablesDigest(p) {
				return result.Flow
			}
			return nil
		})
		steps, _ := s.Steps(run) // A run that cannot be read is not remembered.
		for _, step := range steps {
			if step.Visit == 1 && !step.Started.IsZero() && step.Status != store.Running {
				m.visits[step.ID] = append(m.visits[step.ID], pastVisit{step, flowOnSameTarget})
			}
		}
	}
	m.findings, err = s.Findings(p.ID)
	m.findings = slices.DeleteFunc(m.findings, func(f store.Finding) bool { return f.Kind != store.KindFlow })
	return m, err
}

// flaky reports whether the same step had the opposite result on the same commits.
func (m memory) flaky(step flow.Step, status store.Status) bool {
	opposite := map[store.Status]store.Status{store.Passed: store.Failed, store.Failed: store.Passed}[status]
	return slices.ContainsFunc(m.visits[step.ID], func(past pastVisit) bool {
		if past.Status != opposite || past.flowOnSameTarget() == nil {
			return false
		}
		then, _ := past.flowOnSameTarget().StepAt(past.Number - 1)
		return reflect.DeepEqual(definition(*then), definition(step))
	})
}

// known lists the findings that a judge may recognise: the step's own, fixed
// ones too, and then the rest of the project's.
func (m memory) known(stepID string) []store.Finding {
	var own, others []store.Finding
	for _, f := range m.findings {
		if f.Step == stepID {
			own = append(own, f)
		} else if f.Status != store.FindingFixed {
			others = append(others, f)
		}
	}
	all := slices.Concat(own, others)
	return all[:min(len(all), maxKnown)]
}

// account tells an agent, briefly, how the step went before.
func (m memory) account(stepID string) (lines []string) {
	for _, past := range m.visits[stepID][:min(3, len(m.visits[stepID]))] {
		lines = append(lines, text.Head(fmt.Sprintf("%s: %s %s", past.Started.Format("2006-01-02 15:04"), past.Status, past.Reason), 300))
	}
	for _, f := range m.known(stepID) {
		if f.Step == stepID && f.Status.Unresolved() {
			lines = append(lines, text.Head(text.Line(fmt.Sprintf("Open bug, check whether it is still there: %s. To reproduce: %s", f.Title, f.Reproduce)), 600))
		}
	}
	return lines
}
