package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/jq"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/shell"
	"github.com/proctor-qa/proctor/internal/variable"
)

// variableName matches the names that count as variables in prose, where a $ may mean anything.
var variableName = lazy.Regexp(`^[A-Z_][A-Z0-9_]+$`)

// alwaysSet lists what the shell or the system provides.
var alwaysSet = []string{
	"HOME", "HOSTNAME", "IFS", "LANG", "LOGNAME", "OLDPWD", "PATH",
	"PPID", "PWD", "RANDOM", "SHELL", "TERM", "TMPDIR", "UID", "USER",
}

// Variables returns, sorted, the upper-case variables that f uses and that
// neither f, the system nor proctor sets.
func (f Flow) Variables() []string {
	prose := []string{f.Goal, f.Expected}
	var names []string
	for _, note := range f.Notes {
		prose = append(prose, note.Title, note.Text)
	}
	for _, service := range f.Services {
		names = slices.Concat(names, scriptVariables(service.Setup),
			scriptVariables(service.Run), scriptVariables(service.Ready))
	}
	for _, step := range f.AllSteps() {
		prose = append(prose, step.Prose()...)
		for _, check := range step.Checks {
			names = append(names, check.Variables()...)
		}
	}
	names = append(names, variable.Names(strings.Join(prose, "\n"))...)
	slices.Sort(names)
	captured := f.Captures()
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return !variableName().MatchString(name) || slices.Contains(alwaysSet, name) ||
			strings.HasPrefix(name, "PROCTOR_") || captured[name] != ""
	})
}

// Prose returns the step's plain-language texts, which its agent reads.
func (s Step) Prose() []string {
	prose := slices.Concat([]string{s.Title, s.Do}, s.Points, s.Criteria)
	for _, branch := range s.Branches {
		prose = append(prose, branch.When)
	}
	return prose
}

// Captures maps each variable that a check captures to the id of the first step that does.
func (f Flow) Captures() map[string]string {
	steps := map[string]string{}
	for _, step := range slices.Backward(f.AllSteps()) {
		for _, check := range step.Checks {
			for name := range check.Capture {
				steps[name] = cmp.Or(step.ID, step.Title)
			}
		}
	}
	return steps
}

// Variables returns the sorted names of the variables that the check reads.
func (c Check) Variables() []string {
	names := scriptVariables(c.Run)
	add := func(texts ...string) {
		for _, text := range texts {
			names = append(names, variable.Names(text)...)
		}
	}
	add(c.HTTP, c.Body.Text)
	for _, value := range c.Headers {
		add(value)
	}
	if c.Body.JSON != "" {
		c.Body.MapJSON(func(text string, _ bool) string {
			add(text)
			return ""
		})
	}
	for name, value := range c.Form {
		add(name, value)
	}
	for _, e := range c.Expect {
		for _, test := range e.textConditions() {
			if test.text != nil && test.key == "json" {
				names = append(names, jqVariables(*test.text)...)
			} else if test.text != nil {
				add(*test.text)
			}
		}
	}
	for _, capture := range c.Capture {
		add(capture.Match)
		names = append(names, jqVariables(capture.JSON)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func jqVariables(source string) []string {
	if !strings.Contains(source, "$") {
		return nil
	}
	expression, err := jq.Parse(source)
	if err != nil {
		return nil
	}
	return expression.Variables()
}

func scriptVariables(source string) []string {
	if !strings.Contains(source, "$") {
		return nil
	}
	script, err := shell.Parse(source)
	if err != nil {
		return nil
	}
	return script.RequiredVariables()
}
