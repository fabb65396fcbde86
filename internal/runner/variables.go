package runner

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/sealed"
	"github.com/proctor-qa/proctor/internal/variable"
)

// uniqueVariable holds a word that is new in each run.
const uniqueVariable = "PROCTOR_UNIQUE"

// newUnique returns a random word of letters only, so that it fits in any name and is never taken for a number.
func newUnique() string {
	word := make([]byte, 8)
	for i := range word {
		word[i] = byte('a' + rand.IntN(26))
	}
	return string(word)
}

// resumeEntry is one entry of a run's resume log, the encrypted file that a resume or a later teardown reads.
type resumeEntry struct {
	check.SavedState
	// Env is the project's variables, which say what system the run changed.
	Env map[string]string `json:"env,omitempty"`
}

func resumeLog(a *app.App, runID string) sealed.Log[resumeEntry] {
	return sealed.Open[resumeEntry](filepath.Join(a.Store.RunDir(runID), "captures"), a.Store.PrivateDir())
}

// keepCapture takes what a check leaves for later ones. A resume repeats an unfinished step, so it needs that only once
// the step's checks are done. But after a kill, a later teardown can undo only what has reached the log.
func (r *run) keepCapture(saved check.SavedState) {
	r.mu.Lock()
	if last := len(r.unsaved) - 1; last >= 0 && saved.Replaces(r.unsaved[last].SavedState) {
		r.unsaved = r.unsaved[:last]
	}
	r.unsaved = append(r.unsaved, resumeEntry{SavedState: saved})
	r.mu.Unlock()
	if len(r.flow.Teardown) > 0 {
		r.saveCaptures()
	}
}

func (r *run) saveCaptures() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unsaved) > 0 {
		r.session.StopIfUnwritten(r.log.Add(r.unsaved...))
		r.unsaved = r.unsaved[:0]
	}
}

// checkPosition is the number of a step in the flow, and of a check in that step.
type checkPosition struct{ step, check int }

// firstCaptures maps each captured variable to the first check that captures it.
func firstCaptures(f flow.Flow) map[string]checkPosition {
	places := map[string]checkPosition{}
	for i, step := range slices.Backward(f.AllSteps()) {
		for j, c := range slices.Backward(step.Checks) {
			for name := range c.Capture {
				places[name] = checkPosition{i + 1, j + 1}
			}
		}
	}
	return places
}

// isCapturedBefore reports whether the flow captures the variable before the step's check with this number.
func (a *attempt) isCapturedBefore(name string, before int) bool {
	first, found := a.capturePositions[name]
	return found && (first.step < a.record.Number || first.step == a.record.Number && first.check < before)
}

// missingVariable is a variable that a step's text refers to, and that has no value.
type missingVariable struct {
	reason string
	// isCapture means that a check should have captured it. Otherwise the user should have set it.
	isCapture bool
}

func (a *attempt) namedVariables() []string {
	return variable.Names(strings.Join(a.spec.Prose(), "\n"))
}

// findMissingVariable returns a variable without which the agent could only report that it is blocked, or nil.
func (a *attempt) findMissingVariable() *missingVariable {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range a.namedVariables() {
		if _, captured := a.checker.Captured(name); !captured && a.isCapturedBefore(name, len(a.spec.Checks)+1) {
			return &missingVariable{fmt.Sprintf("it needs $%s, which was never captured", name), true}
		}
		if step := a.blockedStepByVariable[name]; step > 0 {
			return &missingVariable{
				reason: fmt.Sprintf("like step %d it needs $%s, which nobody set; give it with %s",
					step, name, check.FlagFor(name)),
			}
		}
	}
	return nil
}

// recordBlockingVariables remembers the unset variables that the judge says blocked this step. A step's text may
// name a variable that is meant to be unset, so being unset does not by itself stop a step.
func (a *attempt) recordBlockingVariables(blocked string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range a.unsetVariables {
		if strings.Contains(blocked, name) {
			a.blockedStepByVariable[name] = a.record.Number
		}
	}
}

// shellVariables lists the names of the variables that are set in the agent's shell.
func (a *attempt) shellVariables() []string {
	return slices.Concat(project.Variables(a.app, a.Project), a.checker.Captures())
}
