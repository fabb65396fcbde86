package runner

import (
	"errors"

	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// browserStatus is the status of a step or check whose browser had this error.
func browserStatus(err error) store.Status {
	if errors.Is(err, browser.ErrCrashed) {
		return store.Unverified
	}
	return store.Blocked
}

// withBrowserError replaces a check's result if it used a browser that was missing or crashed. Such a check shows
// nothing about the product, either way.
func (a *attempt) withBrowserError(result check.Result, before browser.CommandCounts) check.Result {
	if err := a.browser.Err(); err != nil && a.browser.CommandCounts().Commands > before.Commands {
		result.Status, result.Reason = browserStatus(err), err.Error()
		result.Outcomes = nil
	}
	return result
}

// browserErr returns the browser's error if it keeps the agent's work from being judged. Having no page is not
// such an error, since the agent can open one.
func (a *attempt) browserErr() error {
	if err := a.browser.Err(); !errors.Is(err, browser.ErrNoPage) {
		return err
	}
	return nil
}

// judgeScreenshots has the judge rule on criteria about appearance from the step's screenshots.
func (a *attempt) judgeScreenshots(c judge.Case, verdict *judge.Verdict) cost.Usage {
	var pictures []judge.Picture
	for _, shot := range a.browser.Screenshots() {
		pictures = append(pictures, judge.Picture(shot))
	}
	usage, err := judge.Look(a.judgeCtx, a.models.judge, c, pictures, verdict)
	if err != nil {
		a.say("The judge did not see the screenshots: " + err.Error())
	}
	return usage
}
