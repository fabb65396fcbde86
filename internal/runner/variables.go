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

// newUnique has letters alone, so that it fits in any name and is never taken for a number.
func newUnique() string {
	word := make([]byte, 8)
	for i := range word {
		word[i] = byte('a' + rand.IntN(26))
	}
	return string(word)
}

// kept is an entry of what a resume or a later teardown needs of a run.
type kept struct {
	check.Saved
	// Env is the project's variables, which say what system the run changed.
	Env map[string]string `json:"env,omitempty"`
}

func keptBy(a *app.App, runID string) sealed.Log[kept] {
	return sealed.Open[kept](filepath.Join(a.Store.RunDir(runID), "captures"), a.Store.PrivateDir())
}

// checkPlace is a check's place in the flow: the numbers of its step, and of itself there.
type checkPlace struct{ step, check int }

// firstCaptures maps each captured variable to the first check that captures it.
func firstCaptures(f flow.Flow) map[string]checkPlace {
	places := map[string]checkPlace{}
	for i, step := range slices.Backward(f.AllSteps()) {
		for j, c := range slices.Backward(step.Checks) {
			for name := range c.Capture {
				places[name] = checkPlace{i + 1, j + 1}
			}
		}
	}
	return places
}

// promised reports whether a check before the step's numbered one captures the variable.
func (a *attempt) promised(name string, before int) bool {
	first, found := a.captures[name]
	return found && (first.step < a.record.Number || first.step == a.record.Number && first.check < before)
}

// lack is a variable that a step's words refer to, and that has no value.
type lack struct {
	reason  string
	capture bool
}

func (a *attempt) namedVariables() []string {
	return variable.Names(strings.Join(a.spec.Prose(), "\n"))
}

// lacks finds what would only make the agent say that it is blocked.
func (a *attempt) lacks() *lack {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range a.namedVariables() {
		if _, captured := a.checker.Captured(name); !captured && a.promised(name, len(a.spec.Checks)+1) {
			return &lack{fmt.Sprintf("it needs $%s, which was never captured", name), true}
		}
		if step := a.stoppedBy[name]; step > 0 {
			return &lack{reason: fmt.Sprintf("like step %d it needs $%s, which nobody set; give it with %s", step, name, check.FlagFor(name))}
		}
	}
	return nil
}

// noteLacking remembers the unset variables that the judge says blocked this step. A step's
// words may name a variable that is meant to be unset, so its name alone stops nothing.
func (a *attempt) noteLacking(blocked string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range a.unset {
		if strings.Contains(blocked, name) {
			a.stoppedBy[name] = a.record.Number
		}
	}
}

// shellVariables names what an agent finds set.
func (a *attempt) shellVariables() []string {
	return slices.Concat(project.Variables(a.app, a.Project), a.checker.Captures())
}
