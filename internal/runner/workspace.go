package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/toolchain"
	"github.com/proctor-qa/proctor/store"
)

// copyDir is the folder of the step's own copy of the repository, or "" if it has none.
func (a *attempt) copyDir() string {
	if !a.spec.Writable || len(a.env.checkouts) == 0 {
		return ""
	}
	return a.app.StepCopyDir(a.env.runID, a.record.Number, a.env.checkouts[0].Repo)
}

// stepPlace returns where the step's processes run. That is a writable copy if the step asks for one, and
// otherwise the read-only repository, with the output of build and test tools redirected out of it.
func (a *attempt) stepPlace(ctx context.Context) (place coder.Place, err error) {
	place = a.env.place
	if dir := a.copyDir(); dir != "" {
		return a.env.writableCopy(ctx, place, a.env.checkouts[0], dir)
	}
	if a.parallel {
		// Parallel steps get separate output folders, so that their coverage files do not mix.
		place.Env, err = a.env.redirectOutput(fmt.Sprint("step-", a.record.Number))
	} else {
		place.Env, err = a.env.sequentialStepVars()
	}
	return place, err
}

func (s *stepEnv) redirectOutput(name string) (env []string, err error) {
	output := filepath.Join(s.place.Policy.RunDir, "output-"+name)
	own := filepath.Join(s.app.DisposableDir(s.runID), "tools-"+name)
	return toolchain.Redirect(s.place.Env, s.checkouts, output, own)
}

// openWorkspace gives the step's processes a place to write, the browser command and a folder for artifacts. It
// may be called again. The caller must call closeWorkspace.
func (a *attempt) openWorkspace(ctx context.Context) (err error) {
	if a.artifacts != nil {
		return nil
	}
	a.place, err = a.stepPlace(ctx)
	if err != nil {
		return err
	}
	artifacts, err := a.env.artifacts.Step(a.record.Number, a.record.Visit)
	if err != nil {
		return err
	}
	step, err := a.env.browser.Step(a.record.Number, a.parallel)
	if err != nil {
		return err
	}
	a.artifacts, a.browser = artifacts, step
	a.place.Env = append(a.browser.Env(a.place.Env), a.artifacts.Variable())
	return nil
}

// closeWorkspace stores the step's screenshots and files, and removes its writable copy. A step that went wrong
// also gets a screenshot of its last page.
func (a *attempt) closeWorkspace() {
	if dir := a.copyDir(); dir != "" {
		defer func() { _ = disk.RemoveTree(dir) }()
	}
	if a.artifacts == nil {
		return
	}
	shots := a.browser.Screenshots()
	if slices.Contains([]store.Status{store.Failed, store.Unverified, store.Blocked}, a.record.Status) {
		if last, ok := a.browser.LastPage(context.WithoutCancel(a.judgeCtx)); ok {
			shots = append(shots, last)
		}
	}
	a.browser.Close()
	for _, shot := range shots {
		a.artifacts.AddScreenshot(shot.Name, shot.Address, shot.PNG)
	}
	var left string
	a.record.Artifacts, left = a.artifacts.Collect()
	if left != "" {
		a.say(left)
	}
}
