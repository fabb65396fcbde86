package project

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/store"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func checkVariables(p store.Project) error {
	for _, name := range p.Secrets {
		if err := CheckNotAValue(name); err != nil {
			return err
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(p.Env)), p.Secrets) {
		// What follows "=" may be the secret itself, so it is not repeated.
		if shown, _, hasValue := strings.Cut(name, "="); hasValue {
			return fmt.Errorf("a secret is given by its name alone: export %s, then name it", shown)
		}
		if !variableName.MatchString(name) {
			return fmt.Errorf("%q is not a variable name; use letters, digits and underscores", name)
		}
		if _, both := p.Env[name]; both && slices.Contains(p.Secrets, name) {
			return fmt.Errorf("%s is both a variable and a secret; keep one", name)
		}
	}
	return nil
}

// CheckNotAValue refuses what `--secret $TOKEN` gives, without repeating it.
func CheckNotAValue(name string) error {
	if _, isName := os.LookupEnv(name); isName || name == "" {
		return nil
	}
	for _, pair := range os.Environ() {
		if holder, value, _ := strings.Cut(pair, "="); value == name && (redact.SecretVariable(holder, value) || name != strings.ToUpper(name)) {
			return app.BadInputf("the value of %s was given in place of a variable's name; write %[1]s without the $", holder)
		}
	}
	if redact.HasMask(redact.New(nil).Mask(name)) && !strings.Contains(name, "=") {
		return app.BadInputf("a credential was given in place of a variable's name; export it, and give that variable's name")
	}
	return nil
}

// Without returns a copy of p that lacks the named variables and secrets.
func Without(p store.Project, names []string) store.Project {
	p.Env = maps.Clone(p.Env)
	maps.DeleteFunc(p.Env, func(name, _ string) bool { return slices.Contains(names, name) })
	p.Secrets = slices.DeleteFunc(slices.Clone(p.Secrets), func(name string) bool { return slices.Contains(names, name) })
	return p
}

// Shown returns p with the credentials in its variables masked.
func Shown(a *app.App, p store.Project) store.Project {
	masker := a.Masker(p)
	p.Env = maps.Clone(p.Env)
	for name, value := range p.Env {
		p.Env[name] = masker.Mask(value)
	}
	return p
}

// Variables names the project's variables and secrets, and the credentials that its plan gave.
func Variables(a *app.App, p store.Project) []string {
	return slices.Concat(slices.Sorted(maps.Keys(p.Env)), p.Secrets, slices.Sorted(maps.Keys(a.PlanSecrets(p))))
}

// UnsetVariables names the variables that the flow refers to and its steps will not get.
func UnsetVariables(a *app.App, p store.Project, f flow.Flow) []string {
	inherited, given := sandbox.Environment(a.Settings.Sandbox.PassEnv), Variables(a, p)
	return slices.DeleteFunc(Whole(p, f).Variables(), func(name string) bool {
		return slices.Contains(given, name) || slices.ContainsFunc(inherited, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	})
}

// MissingVariables is UnsetVariables as a sentence; "" if there are none.
func MissingVariables(a *app.App, p store.Project, f flow.Flow) string {
	return describeUnset(UnsetVariables(a, p, f))
}

func describeUnset(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("The flow refers to $%s, which steps will not get.", strings.Join(names, ", $"))
}

// VariableAdvice is MissingVariables with the remedy for the command line.
func VariableAdvice(a *app.App, p store.Project, f flow.Flow) string {
	return AdviceOn(UnsetVariables(a, p, f))
}

// AdviceOn is VariableAdvice for names that UnsetVariables gave.
func AdviceOn(unset []string) string {
	if len(unset) == 0 {
		return ""
	}
	return describeUnset(unset) + " Add each to the project: --env NAME=value, or --secret NAME for a credential."
}
