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
	maxHistoryRuns = 3
	// maxKnown bounds the earlier findings that a prompt lists.
	maxKnown = 30
)

// history is what the project's last runs of this flow recorded.
type history struct {
	// visits maps a step's id to its first visit in each run, newest first.
	visits map[string][]store.Step
	// findings are those of the flow's steps that are not fixed.
	findings []store.Finding
	// allFindings reads every earlier finding of the series. It is called only when a model needs them.
	allFindings func() []store.Finding
	// pendingTeardowns holds the ids of the runs whose teardown is unfinished.
	pendingTeardowns []string
}

func projectEnvDigest(p store.Project) string {
	if len(p.Env) == 0 {
		return ""
	}
	return store.Digest(p.ID, fmt.Sprintf("%q", p.Env))
}

func loadHistory(s *store.Store, series store.Series, thisRun string, planned []flow.Step) (history, error) {
	ofSeries := store.FindingFilter{ProjectID: series.ProjectID, Kind: store.KindFlow, Series: &series}
	h := history{visits: map[string][]store.Step{}}
	h.allFindings = sync.OnceValue(func() []store.Finding {
		all, _ := s.FindingsOf(ofSeries) // Findings that cannot be read are not remembered.
		return slices.DeleteFunc(all, func(f store.Finding) bool { return f.FirstRun == thisRun })
	})
	runs, err := s.History(series, maxHistoryRuns+1)
	if err != nil {
		return h, err
	}
	for _, run := range runs {
		if run.ID == thisRun {
			continue
		}
		steps, _ := s.Steps(run) // A run that cannot be read is not remembered.
		if len(store.Result{Run: run, Steps: steps}.TeardownOwed()) > 0 && run.TeardownOf == "" {
			h.pendingTeardowns = append(h.pendingTeardowns, run.ID)
		}
		for _, step := range steps {
			if step.Visit == 1 && !step.Started.IsZero() && step.Status != store.Running {
				h.visits[step.ID] = append(h.visits[step.ID], step)
			}
		}
	}
	ofSteps := ofSeries
	ofSteps.Statuses = []store.FindingStatus{store.FindingOpen, store.FindingFixQueued, store.FindingIgnored}
	for _, step := range planned {
		ofSteps.Steps = append(ofSteps.Steps, step.ID)
	}
	h.findings, err = s.FindingsOf(ofSteps)
	return h, err
}

// knownFindings lists the findings that the judge may recognise: the step's own, including fixed ones, and then
// the series' other findings that are not fixed.
func (h history) knownFindings(stepID string) []store.Finding {
	var own, others []store.Finding
	for _, f := range h.allFindings() {
		if f.Step == stepID {
			own = append(own, f)
		} else if f.Status != store.FindingFixed {
			others = append(others, f)
		}
	}
	all := slices.Concat(own, others)
	return all[:min(len(all), maxKnown)]
}

// summary gives the lines that tell an agent how the step went in earlier runs.
func (h history) summary(stepID string) (lines []string) {
	for _, past := range h.visits[stepID][:min(maxHistoryRuns, len(h.visits[stepID]))] {
		lines = append(lines,
			text.Head(fmt.Sprintf("%s: %s %s", past.Started.Format("2006-01-02 15:04"), past.Status, past.Reason), 300))
	}
	for _, f := range h.knownFindings(stepID) {
		if f.Step == stepID && f.Status.Unresolved() {
			lines = append(lines,
				text.Head(text.Line(fmt.Sprintf("Open bug, check whether it is still there: %s. To reproduce: %s",
					f.Title, f.Reproduce)), 600))
		}
	}
	return lines
}
