package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// enter gives the step's processes somewhere to write, the browser command and a folder for artifacts.
// It may be called again, and the caller must call leave.
func (a *attempt) enter(ctx context.Context) (err error) {
	if a.artifacts != nil {
		return nil
	}
	a.place, err = a.workplace(ctx)
	if err != nil {
		return err
	}
	artifacts, err := a.stage.artifacts.Step(a.record.Number, a.record.Visit)
	if err != nil {
		return err
	}
	step, err := a.stage.browser.Step(a.record.Number, a.parallel)
	if err != nil {
		return err
	}
	a.artifacts, a.browser = artifacts, step
	a.place.Env = append(a.browser.Env(a.place.Env), a.artifacts.Variable())
	return nil
}

// leave keeps the step's screenshots and files. A step that went wrong also keeps a picture of its last page.
func (a *attempt) leave() {
	if dir := a.copyDir(); dir != "" {
		defer func() { _ = disk.RemoveTree(dir) }()
	}
	if a.artifacts == nil {
		return
	}
	shots := a.browser.Screenshots()
	if slices.Contains([]store.Status{store.Failed, store.Unverified, store.Blocked}, a.record.Status) {
		if last, ok := a.browser.LastPage(context.WithoutCancel(a.judging)); ok {
			shots = append(shots, last)
		}
	}
	a.browser.Close()
	for _, shot := range shots {
		a.artifacts.AddScreenshot(shot.Name, shot.Address, shot.PNG)
	}
	var left string
	if a.record.Artifacts, left = a.artifacts.Collect(); left != "" {
		a.say(left)
	}
}

// browserStatus is what a step or check comes to if its browser had this trouble.
func browserStatus(trouble error) store.Status {
	if errors.Is(trouble, browser.ErrCrashed) {
		return store.Unverified
	}
	return store.Blocked
}

// excuse keeps a check from blaming or passing the product if its browser was missing or crashed.
func (a *attempt) excuse(result check.Result, before browser.Use) check.Result {
	if trouble := a.browser.Err(); trouble != nil && a.browser.Use().Commands > before.Commands {
		result.Status, result.Reason, result.Outcomes = browserStatus(trouble), trouble.Error(), nil
	}
	return result
}

// browserTrouble says why the agent's work cannot be judged. An agent without a page can open one.
func (a *attempt) browserTrouble() error {
	if trouble := a.browser.Err(); !errors.Is(trouble, browser.ErrNoPage) {
		return trouble
	}
	return nil
}

// showScreenshots lets the judge settle criteria about looks from the step's screenshots.
func (a *attempt) showScreenshots(c judge.Case, verdict *judge.Verdict) cost.Usage {
	var pictures []judge.Picture
	for _, shot := range a.browser.Screenshots() {
		pictures = append(pictures, judge.Picture(shot))
	}
	usage, err := judge.Look(a.judging, a.crew.model, c, pictures, verdict)
	if err != nil {
		a.say("The judge did not see the screenshots: " + err.Error())
	}
	return usage
}
