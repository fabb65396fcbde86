package runner

import (
	"fmt"
	"slices"
	"sync"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	rememberedRuns = 3
	// maxKnown bounds the earlier findings that a prompt lists.
	maxKnown = 30
)

// memory is what the project's last runs left behind.
type memory struct {
	// visits maps a step's id to its first visit in each run, newest first.
	visits map[string][]store.Step
	// findings are those of the flow's steps that are not fixed.
	findings []store.Finding
	// all reads the series' earlier findings, once a model needs them.
	all func() []store.Finding
	// owing holds the ids of those that owe their teardown.
	owing []string
}

func variablesDigest(p store.Project) string {
	if len(p.Env) == 0 {
		return ""
	}
	return store.FindingID(p.ID, fmt.Sprintf("%q", p.Env))
}

func recall(s *store.Store, series store.Series, thisRun string, planned []flow.Step) (memory, error) {
	ofSeries := store.FindingFilter{ProjectID: series.ProjectID, Kind: store.KindFlow, Series: &series}
	m := memory{visits: map[string][]store.Step{}}
	m.all = sync.OnceValue(func() []store.Finding {
		all, _ := s.FindingsOf(ofSeries) // Findings that cannot be read are not remembered.
		return slices.DeleteFunc(all, func(f store.Finding) bool { return f.FirstRun == thisRun })
	})
	runs, err := s.History(series, rememberedRuns+1)
	if err != nil {
		return m, err
	}
	for _, run := range runs {
		if run.ID == thisRun {
			continue
		}
		steps, _ := s.Steps(run) // A run that cannot be read is not remembered.
		if len(store.Result{Run: run, Steps: steps}.TeardownOwed()) > 0 && run.TeardownOf == "" {
			m.owing = append(m.owing, run.ID)
		}
		for _, step := range steps {
			if step.Visit == 1 && !step.Started.IsZero() && step.Status != store.Running {
				m.visits[step.ID] = append(m.visits[step.ID], step)
			}
		}
	}
	ofSteps := ofSeries
	ofSteps.Statuses = []store.FindingStatus{store.FindingOpen, store.FindingFixQueued, store.FindingIgnored}
	for _, step := range planned {
		ofSteps.Steps = append(ofSteps.Steps, step.ID)
	}
	m.findings, err = s.FindingsOf(ofSteps)
	return m, err
}

// known lists the findings that a judge may recognise: the step's own, fixed
// ones too, and then the rest of the project's.
func (m memory) known(stepID string) []store.Finding {
	var own, others []store.Finding
	for _, f := range m.all() {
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
	for _, past := range m.visits[stepID][:min(rememberedRuns, len(m.visits[stepID]))] {
		lines = append(lines, text.Head(fmt.Sprintf("%s: %s %s", past.Started.Format("2006-01-02 15:04"), past.Status, past.Reason), 300))
	}
	for _, f := range m.known(stepID) {
		if f.Step == stepID && f.Status.Unresolved() {
			lines = append(lines, text.Head(text.Line(fmt.Sprintf("Open bug, check whether it is still there: %s. To reproduce: %s", f.Title, f.Reproduce)), 600))
		}
	}
	return lines
}
