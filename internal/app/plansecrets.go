package app

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/proctor-qa/proctor/internal/sealed"
	"github.com/proctor-qa/proctor/store"
)

func (a *App) planSecretsLog(p store.Project) sealed.Log[map[string]string] {
	name := "plan-secrets"
	if p.File != nil && p.File.Name != "" {
		name += "-" + store.Digest(p.ID, p.File.Name)
	}
	return sealed.Open[map[string]string](filepath.Join(a.Store.ProjectDir(p.ID), name), a.Store.PrivateDir())
}

// PlanSecrets returns the credentials that p's plan spelt out, by the variables that
// stand for them in its flow. The project's own variable or secret of the same name wins.
func (a *App) PlanSecrets(p store.Project) map[string]string {
	// If they cannot be read, the run says which variables are unset.
	entries, _ := a.planSecretsLog(p).Entries()
	if len(entries) == 0 {
		return nil
	}
	secrets := entries[len(entries)-1]
	maps.DeleteFunc(secrets, func(name, _ string) bool {
		_, given := p.Env[name]
		return given || slices.Contains(p.Secrets, name)
	})
	return secrets
}

// KeepPlanSecrets replaces what PlanSecrets returns.
func (a *App) KeepPlanSecrets(p store.Project, secrets map[string]string) error {
	log := a.planSecretsLog(p)
	log.Remove()
	if len(secrets) == 0 {
		return nil
	}
	if err := os.MkdirAll(a.Store.ProjectDir(p.ID), 0o700); err != nil {
		return err
	}
	return log.Add(secrets)
}
