package flow

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/yamlfile"
)

const (
	maxSteps = 10_000
	// maxItems bounds each list in a step, the notes and the services.
	maxItems      = 1_000
	maxVisitLimit = 1_000
	maxIDLength   = 200
	// maxTextSize is below Linux's limit of 128 KiB for one argument, since a command is passed as one argument.
	maxTextSize = 100 << 10
	// maxSuggestions bounds the search for likely branch targets, which reads every id.
	maxSuggestions = 10
)

// Validate returns an error that lists what is wrong with f, or nil.
// Steps may lack ids; WithIDs supplies them.
func (f Flow) Validate() error {
	f.Setup = slices.Clone(f.Setup)
	f.Steps = slices.Clone(f.Steps)
	f.Teardown = slices.Clone(f.Teardown)
	f.assignIDs()
	return f.validate(yamlfile.Lines{})
}

// yamlPath leads to a value in the file, by keys and list indexes.
type yamlPath []any

func (p yamlPath) to(parts ...any) yamlPath { return slices.Concat(p, parts) }

type validator struct {
	lines    yamlfile.Lines
	problems yamlfile.Problems
	// subject starts each message, such as `step 2 (cart): `.
	subject string
	// indexByID maps each id to the index of the first step that has it.
	indexByID map[string]int
	// branchTargets holds the ids that a branch may lead to.
	branchTargets map[string]bool
}

func (f Flow) validate(lines yamlfile.Lines) error {
	v := validator{lines: lines, indexByID: map[string]int{}, branchTargets: map[string]bool{End: true}}
	v.flow(f)
	if len(v.problems) == 0 {
		return nil
	}
	return v.problems
}

func (v *validator) fail(at yamlPath, format string, args ...any) {
	v.problems = append(v.problems,
		yamlfile.Problem{Line: v.lines.Of(at...), Message: v.subject + fmt.Sprintf(format, args...)})
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

func (v *validator) optionalText(at yamlPath, name, value string) {
	if len(value) > maxTextSize {
		v.fail(at, "%s is longer than the limit of %s; shorten it, or keep it in a file in the repository",
			name, text.Size(maxTextSize))
	} else if strings.Contains(value, "\x00") {
		v.fail(at, "%s holds a NUL character; remove it", name)
	}
}

func (v *validator) requiredText(at yamlPath, name, value string) {
	if isBlank(value) {
		v.fail(at, "%s is missing or empty", name)
	}
	v.optionalText(at, name, value)
}

func (v *validator) limitCount(at yamlPath, name string, n int) {
	if n > maxItems {
		v.fail(at, "%d %s are more than the limit of %d; split them up", n, name, maxItems)
	}
}

func (v *validator) flow(f Flow) {
	if len(f.Steps) == 0 {
		v.fail(yamlPath{"steps"}, `the flow has no steps; add "steps:" and under it one with a title and what to do`)
	}
	steps := f.AllSteps()
	if len(steps) > maxSteps {
		v.fail(yamlPath{"steps"}, "%d steps are more than the limit of %d; split the flow", len(steps), maxSteps)
		return
	}
	v.optionalText(yamlPath{"goal"}, `"goal"`, f.Goal)
	v.optionalText(yamlPath{"expected"}, `"expected"`, f.Expected)
	for i, tag := range f.Tags {
		if !isValidID(tag) {
			v.fail(yamlPath{"tags", i}, `the tag %s must be letters, digits, "-", "_" and "."`, quoted(tag))
		}
	}
	v.limitCount(yamlPath{"notes"}, "notes", len(f.Notes))
	v.limitCount(yamlPath{"services"}, "services", len(f.Services))
	for i, note := range f.Notes {
		v.subject = fmt.Sprintf("note %d: ", i+1)
		v.optionalText(yamlPath{"notes", i, "title"}, `"title"`, note.Title)
		v.requiredText(yamlPath{"notes", i, "text"}, `"text"`, note.Text)
		if !slices.Contains([]string{"", "note", "config"}, note.Kind) {
			v.fail(yamlPath{"notes", i, "kind"}, `"kind" must be note or config, not %s`, quoted(note.Kind))
		}
	}
	for i, service := range f.Services {
		v.subject = fmt.Sprintf("service %d: ", i+1)
		v.optionalText(yamlPath{"services", i, "setup"}, `"setup"`, service.Setup)
		v.requiredText(yamlPath{"services", i, "run"}, `"run"`, service.Run)
		v.optionalText(yamlPath{"services", i, "ready"}, `"ready"`, service.Ready)
	}
	for i, step := range slices.Backward(steps) {
		v.indexByID[step.ID] = i
	}
	for _, step := range f.Steps {
		v.branchTargets[step.ID] = true
	}
	// Compiling the steps' expressions and patterns is slow, so the steps are validated in parallel.
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	listed := map[Phase]int{}
	perStep := make([]validator, len(steps))
	for i, step := range steps {
		_, phase := f.StepAt(i)
		at := yamlPath{cmp.Or(string(phase), "steps"), listed[phase]}
		listed[phase]++
		perStep[i] = validator{lines: v.lines, indexByID: v.indexByID, branchTargets: v.branchTargets}
		group.Go(func() error {
			perStep[i].stepInFlow(at, i, phase, step)
			return nil
		})
	}
	_ = group.Wait()
	for _, checked := range perStep {
		v.problems = append(v.problems, checked.problems...)
	}
}

func (v *validator) stepInFlow(at yamlPath, place int, phase Phase, step Step) {
	v.subject = fmt.Sprintf("step %d: ", place+1)
	if !isBlank(step.Title) {
		v.subject = fmt.Sprintf("step %d, %s: ", place+1, quoted(step.Title))
	}
	v.id(at.to("id"), place, step.ID)
	v.step(at, step)
	if phase == PhaseTest {
		v.branches(at.to("branches"), step)
	} else if step.Parallel || len(step.Branches) > 0 {
		v.fail(at, `the steps of %q run one after another; remove "parallel" and "branches"`, phase)
	}
}

func (v *validator) id(at yamlPath, place int, id string) {
	switch {
	case strings.EqualFold(id, End):
		v.fail(at, "the id %q is reserved for the end of the flow; choose another", id)
	case v.indexByID[id] != place:
		v.fail(at, "step %d already has the id %s; choose another", v.indexByID[id]+1, quoted(id))
	case !isValidID(id):
		v.fail(at, `the id %s must be at most %d bytes of letters, digits, "-", "_" and "."; try %q`,
			quoted(id), maxIDLength, slug(id))
	}
}

func (v *validator) step(at yamlPath, s Step) {
	v.requiredText(at.to("title"), `"title"`, s.Title)
	v.optionalText(at.to("do"), `"do"`, s.Do)
	if isBlank(s.Do) && len(s.Criteria) == 0 && len(s.Checks) == 0 {
		v.fail(at, `it tests nothing; add "do", "criteria" or "checks"`)
	}
	if s.MaxVisits < 0 || s.MaxVisits > maxVisitLimit {
		v.fail(at.to("max_visits"), `"max_visits" must be from 1 to %d, not %d`, maxVisitLimit, s.MaxVisits)
	}
	v.limitCount(at.to("points"), "points", len(s.Points))
	v.limitCount(at.to("criteria"), "criteria", len(s.Criteria))
	v.limitCount(at.to("checks"), "checks", len(s.Checks))
	for i, point := range s.Points {
		v.requiredText(at.to("points", i), fmt.Sprintf("point %d", i+1), point)
	}
	for i, criterion := range s.Criteria {
		v.requiredText(at.to("criteria", i), fmt.Sprintf("criterion %d", i+1), criterion)
	}
	for i, check := range s.Checks {
		checkValidator{v, check, "check " + strconv.Itoa(i+1), len(s.Criteria)}.validate(at.to("checks", i))
	}
}

func (v *validator) branches(at yamlPath, s Step) {
	if s.Parallel && len(s.Branches) > 0 {
		v.fail(at, `a parallel step cannot branch; remove "parallel" or "branches"`)
	}
	v.limitCount(at, "branches", len(s.Branches))
	for i, branch := range s.Branches {
		v.requiredText(at.to(i, "when"), fmt.Sprintf(`"when" of branch %d`, i+1), branch.When)
		if v.branchTargets[branch.To] {
			continue
		}
		if _, exists := v.indexByID[branch.To]; exists {
			v.fail(at.to(i, "to"), "branch %d goes to %s, which is in setup or teardown; give a test step's id, or %q",
				i+1, quoted(branch.To), End)
		} else if isBlank(branch.To) {
			v.fail(at.to(i, "to"), `"to" of branch %d is missing; give a step's id, or %q`, i+1, End)
		} else {
			v.fail(at.to(i, "to"), "branch %d goes to %s, which is no step's id; %s",
				i+1, quoted(branch.To), v.suggestTarget(branch.To))
		}
	}
}

func (v *validator) suggestTarget(to string) string {
	if len(v.problems) < maxSuggestions && len(to) <= maxIDLength {
		if likely := yamlfile.Closest(to, slices.Sorted(maps.Keys(v.branchTargets))); likely != "" {
			return fmt.Sprintf("did you mean %q?", likely)
		}
	}
	return fmt.Sprintf("give a step's id, or %q", End)
}

// quoted shortens and quotes the user's text for a message.
func quoted(s string) string {
	const limit = 60
	return strconv.Quote(text.Head(s, limit))
}
