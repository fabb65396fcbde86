package app

import (
	"maps"
	"os"
	"strings"

	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/store"
)

// Masker hides project p's secrets, the model's key, and any credential that a step or a coder
// could print: in the environment, among the project's variables, or in its .env files.
func (a *App) Masker(p store.Project) *redact.Masker {
	secrets := provider.Secrets(a.Settings)
	variables := environment()
	for name, value := range p.Env {
		variables = append(variables, namedValue{name, value})
	}
	others := collectSecrets(secrets, variables)
	maps.Copy(secrets, a.PlanSecrets(p))
	for _, name := range p.Secrets {
		secrets[name] = os.Getenv(name)
	}
	masker := redact.New(secrets).With(&a.Learned)
	for _, other := range append(others, dotenvVariables(p)...) {
		masker.AddSuspected(other.name, other.value)
	}
	return masker
}

// EnvironmentMasker hides the secrets of the environment. It needs no settings and no store.
func EnvironmentMasker() *redact.Masker {
	secrets := map[string]string{}
	collectSecrets(secrets, environment())
	return redact.New(secrets)
}

func environment() (variables []namedValue) {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		variables = append(variables, namedValue{name, value})
	}
	return variables
}

// collectSecrets adds the variables that look secret to secrets, and returns the others.
func collectSecrets(secrets map[string]string, variables []namedValue) (others []namedValue) {
	for _, v := range variables {
		if !redact.SecretVariable(v.name, v.value) {
			others = append(others, v)
			continue
		}
		// One name may have one value in the environment and another in the project.
		for secrets[v.name] != "" && secrets[v.name] != v.value {
			v.name += "_"
		}
		secrets[v.name] = v.value
	}
	return others
}
