package app

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/store"
)

// SandboxLevel returns the level to run under. Running without one takes the user's word.
func SandboxLevel(noSandbox bool) (sandbox.Level, error) {
	if noSandbox {
		return sandbox.None, nil
	}
	level, why := sandbox.Detect()
	if level == sandbox.None {
		return level,
			BadInputf(
				"no sandbox is available here (%s), so steps could change your files; pass --no-sandbox to run all the same",
				why,
			)
	}
	return level, nil
}

// CheckSecrets refuses a project whose secrets are not all in the environment.
func CheckSecrets(p store.Project) error {
	missing := slices.DeleteFunc(slices.Clone(p.Secrets), func(name string) bool { return os.Getenv(name) != "" })
	if len(missing) > 0 {
		kind := "project"
		if p.Suite {
			kind = "suite"
		}
		return BadInputf("%s %q needs %s in the environment; export it and start again",
			kind, p.Name, strings.Join(missing, " and "))
	}
	return nil
}

// ScratchDir is the folder that a run's steps share.
func (a *App) ScratchDir(runID string) string {
	return filepath.Join(a.Store.RunWorkDir(runID), "scratch")
}

// DisposableDir holds what is removed when a run ends, however it ends.
func (a *App) DisposableDir(runID string) string {
	return filepath.Join(a.Store.RunWorkDir(runID), "live")
}

// StepCopyDir is where a writable step gets its copy of a repository.
func (a *App) StepCopyDir(runID string, step int, repoName string) string {
	return filepath.Join(a.DisposableDir(runID), "steps", strconv.Itoa(step), repoName)
}

// TempDir is a run's TMPDIR. It is not under the data folder, because a socket's
// path may have only 107 bytes, and Chromium and ssh put theirs there.
func TempDir(runID string) string { return "/tmp/proctor-" + runID }

// Dispose removes what a run needs only while it goes.
func (a *App) Dispose(runID string) {
	_ = disk.RemoveTree(a.DisposableDir(runID))
	_ = disk.RemoveTree(TempDir(runID))
}

// Place is where a run's commands execute: in the first checkout, with all
// checkouts read-only, and with the project's variables and secrets.
func (a *App) Place(
	p store.Project, runID string, checkouts []repo.Checkout, level sandbox.Level,
) (coder.Place, error) {
	scratch := a.ScratchDir(runID)
	place := coder.Place{Dir: scratch, Policy: sandbox.Policy{
		Level:    level,
		Writable: slices.Concat([]string{scratch}, sandbox.DefaultCaches(), a.Settings.Sandbox.Writable),
		Hidden:   []string{a.Store.PrivateDir(), a.Settings.ConfigDir},
		RunDir:   filepath.Join(a.DisposableDir(runID), "run"),
		TempDir:  TempDir(runID),
	}}
	for _, dir := range []string{scratch, place.Policy.RunDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return place, err
		}
	}
	for _, checkout := range checkouts {
		place.Policy.ReadOnly = append(place.Policy.ReadOnly, checkout.Protected()...)
	}
	if len(checkouts) > 0 {
		place.Dir = checkouts[0].Dir
	}
	place.Env = append(a.stepEnvironment(p), "PROCTOR_SCRATCH="+scratch, coder.RunIDVariable+"="+runID)
	return place, nil
}

// stepEnvironment is what steps inherit, with the project's variables and secrets.
func (a *App) stepEnvironment(p store.Project) []string {
	env := sandbox.Environment(slices.Concat(a.Settings.Sandbox.PassEnv, p.Secrets))
	for name, value := range a.PlanSecrets(p) {
		env = append(env, name+"="+value)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		env = append(env, name+"="+p.Env[name])
	}
	return env
}
