package project

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/store"
)

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

func checkVariables(p store.Project) error {
	for _, name := range p.Secrets {
		if !variableName().MatchString(name) {
			return CheckSecretName(name)
		}
		if _, both := p.Env[name]; both {
			return fmt.Errorf("%s is both a variable and a secret; keep one", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if err := CheckAssignment(name, p.Env[name]); err != nil {
			return err
		}
	}
	return nil
}

// CheckSecretName refuses anything but a variable's name, such as the value that `--secret $TOKEN` passes. Its errors
// never repeat text that may be a secret.
func CheckSecretName(name string) error {
	if err := CheckNotAValue(name); err != nil {
		return err
	}
	if before, after, _ := strings.Cut(name, "="); strings.Trim(after, "=") != "" && mayBeShown(before) {
		return app.BadInputf("a secret is given by its name alone: export %s, then name it", before)
	}
	if bare := strings.Trim(name, "${}"); bare != name && mayBeShown(bare) {
		return app.BadInputf("%q is not a variable name; write %s without the $", name, bare)
	}
	if !variableName().MatchString(name) {
		return app.BadInputf(
			"what was given is not a variable name, and is not repeated in case it is the secret; use letters, digits and underscores",
		)
	}
	if !mayBeShown(name) {
		return app.BadInputf(
			"what was given names no variable that is set, and is not repeated in case it is the secret; export the variable, and give its name without the $",
		)
	}
	return nil
}

func mayBeShown(name string) bool {
	_, isSet := os.LookupEnv(name)
	return isSet || redact.LooksLikeName(name)
}

// CheckAssignment refuses a variable with a bad name. It also catches `--env $TOKEN` where the token contains "=",
// and so looks like an assignment.
func CheckAssignment(name, value string) error {
	if holder := variableWithValue(name + "=" + value); holder != "" && redact.SecretVariable(holder, name+"="+value) {
		return valueGivenError(holder)
	}
	valid := variableName().MatchString(name)
	padding := strings.Trim(value, "=") == ""
	if (padding || !valid) && redact.LooksLikeValue(name) {
		return errCredential
	}
	if !valid {
		return app.BadInputf("%q is not a variable name; use letters, digits and underscores", name)
	}
	return nil
}

// CheckNotAValue refuses a name that is surely a secret's value, without repeating it.
func CheckNotAValue(name string) error {
	if _, isName := os.LookupEnv(name); isName || name == "" {
		return nil
	}
	if holder := variableWithValue(name); holder != "" &&
		(redact.SecretVariable(holder, name) || !redact.LooksLikeName(name)) {
		return valueGivenError(holder)
	}
	if before, _, _ := strings.Cut(name, "="); redact.LooksLikeValue(before) {
		return errCredential
	}
	return nil
}

var errCredential = app.BadInputf(
	"a credential was given in place of a variable's name; export it, and give that variable's name",
)

func valueGivenError(holder string) error {
	return app.BadInputf("the value of %s was given in place of a variable's name; write %[1]s without the $", holder)
}

// variableWithValue returns the name of an environment variable that has this value, or "".
func variableWithValue(value string) string {
	for _, pair := range os.Environ() {
		if name, envValue, _ := strings.Cut(pair, "="); envValue == value {
			return name
		}
	}
	return ""
}

// Without returns a copy of p that lacks the named variables and secrets.
func Without(p store.Project, names []string) store.Project {
	p.Env = maps.Clone(p.Env)
	maps.DeleteFunc(p.Env, func(name, _ string) bool { return slices.Contains(names, name) })
	p.Secrets = slices.DeleteFunc(slices.Clone(p.Secrets), func(name string) bool { return slices.Contains(names, name) })
	return p
}

// Masked returns p with the credentials in its variables masked.
func Masked(a *app.App, p store.Project) store.Project {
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

// UnsetVariables returns the variables that the flow refers to but that its steps will not get.
func UnsetVariables(a *app.App, p store.Project, f flow.Flow) []string {
	inherited := sandbox.Environment(a.Settings.Sandbox.PassEnv)
	given := Variables(a, p)
	return slices.DeleteFunc(WithSuiteSteps(p, f).Variables(), func(name string) bool {
		return slices.Contains(given, name) ||
			slices.ContainsFunc(inherited, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	})
}

// MissingVariables describes UnsetVariables in a sentence. It returns "" if there are none.
func MissingVariables(a *app.App, p store.Project, f flow.Flow) string {
	return describeUnset(UnsetVariables(a, p, f))
}

func describeUnset(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("The flow refers to $%s, which steps will not get.", strings.Join(names, ", $"))
}

// VariableAdvice is like MissingVariables, and adds the flags that set them.
func VariableAdvice(a *app.App, p store.Project, f flow.Flow) string {
	return AdviceForUnset(UnsetVariables(a, p, f))
}

// AdviceForUnset is like VariableAdvice, for names that UnsetVariables has already returned.
func AdviceForUnset(unset []string) string {
	if len(unset) == 0 {
		return ""
	}
	return describeUnset(unset) + " Add each to the project: --env NAME=value, or --secret NAME for a credential."
}
