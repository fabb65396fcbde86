package flow

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/jq"
	"github.com/proctor-qa/proctor/internal/shell"
	"github.com/proctor-qa/proctor/internal/variable"
)

// variableName is what counts as a variable in prose, where a $ may be anything.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]+$`)

// alwaysSet lists what the shell or the system provides.
var alwaysSet = []string{"HOME", "HOSTNAME", "IFS", "LANG", "LOGNAME", "OLDPWD", "PATH", "PPID", "PWD", "RANDOM", "SHELL", "TERM", "TMPDIR", "UID", "USER"}

// Variables returns, sorted, the upper-case variables that f uses and that
// neither f, the system nor proctor sets.
func (f Flow) Variables() []string {
	prose := []string{f.Goal, f.Expected}
	var names []string
	for _, note := range f.Notes {
		prose = append(prose, note.Title, note.Text)
	}
	for _, service := range f.Services {
		names = slices.Concat(names, scriptNeeds(service.Setup), scriptNeeds(service.Run), scriptNeeds(service.Ready))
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
		return !variableName.MatchString(name) || slices.Contains(alwaysSet, name) || strings.HasPrefix(name, "PROCTOR_") || captured[name] != ""
	})
}

// Prose returns what the step says to its agent.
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

// Variables returns, sorted, all that the check needs to have a value.
func (c Check) Variables() []string {
	names := scriptNeeds(c.Run)
	texts := slices.Concat([]string{c.HTTP, c.Body.Text}, slices.Collect(maps.Values(c.Headers)))
	c.Body.MapJSON(func(text string, _ bool) string { texts = append(texts, text); return "" })
	for name, value := range c.Form {
		texts = append(texts, name, value)
	}
	var expressions []string
	for _, e := range c.Expect {
		if e.JSON != nil {
			expressions, e.JSON = append(expressions, *e.JSON), nil
		}
		texts = appendTexts(texts, reflect.ValueOf(&e).Elem())
	}
	for _, capture := range c.Capture {
		if texts = append(texts, capture.Match); capture.JSON != "" {
			expressions = append(expressions, capture.JSON)
		}
	}
	for _, source := range expressions {
		if !strings.Contains(source, "$") {
			continue
		}
		if expression, err := jq.Parse(source); err == nil {
			names = append(names, expression.Variables()...)
		}
	}
	names = append(names, variable.Names(strings.Join(texts, "\n"))...)
	slices.Sort(names)
	return slices.Compact(names)
}

// appendTexts adds the fields of a struct that are text, or point to it.
func appendTexts(texts []string, v reflect.Value) []string {
	for i := range v.NumField() {
		if field := reflect.Indirect(v.Field(i)); field.Kind() == reflect.String {
			texts = append(texts, field.String())
		}
	}
	return texts
}

func scriptNeeds(source string) []string {
	if !strings.Contains(source, "$") {
		return nil
	}
	script, err := shell.Parse(source)
	if err != nil {
		return nil
	}
	return script.Needs()
}
