package project

import (
	"fmt"
	"maps"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

var passwordLabel = lazy.Regexp(`(?i)(pass|pwd)[^\n]{0,20}$`)

// ExtractPlanSecrets replaces each credential in a plan with a variable, and stores the values for p's runs.
// declared adds the credentials that only a model could tell from ordinary words.
func ExtractPlanSecrets(a *app.App, p store.Project, plan string, declared map[string]string) (string, error) {
	plan = text.Clean(plan)
	secrets := map[string]string{}
	maps.Copy(secrets, a.PlanSecrets(p))
	maps.Copy(secrets, declared)
	// A name is taken while the plan contains it or its value. After that it can be reused.
	taken := func(name string) bool {
		return strings.Contains(plan, name) || secrets[name] != "" && strings.Contains(plan, secrets[name])
	}
	for _, found := range a.Masker(p).Guesses(plan) {
		base := "PLAN_KEY"
		if found.Label == "password" || passwordLabel().MatchString(plan[max(0, found.Start-40):found.Start]) {
			base = "PLAN_PASSWORD"
		}
		name := base
		for n := 2; taken(name) && secrets[name] != found.Value; n++ {
			name = fmt.Sprintf("%s_%d", base, n)
		}
		secrets[name] = found.Value
	}
	if !maps.Equal(secrets, a.PlanSecrets(p)) {
		if err := a.KeepPlanSecrets(p, secrets); err != nil {
			return "", err
		}
	}
	return variable.ForMasks(a.Masker(p).Mask(plan)), nil
}
