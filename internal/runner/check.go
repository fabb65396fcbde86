package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/live"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// These are values of Finding.Check: for a failed check, and for a host that is down.
const pinnedCheck, hostCheck = "pinned", "host"

const excerptSize = 1500

// runChecks carries out the step's checks. A check's number is also the number of its call.
func (a *attempt) runChecks(ctx context.Context) {
	a.checks = make([]check.Result, 0, len(a.spec.Checks))
	a.calls = make([]judge.Call, 0, len(a.spec.Checks))
	// A request needs only the captures of the one before, so that one is evaluated and recorded while the server works.
	background := startQueue()
	defer background.stop()
	for i, spec := range a.spec.Checks {
		if spec.HTTP == "" {
			background.wait()
		}
		if ctx.Err() != nil {
			break
		}
		before := a.browser.CommandCounts()
		started := a.checker.Start(ctx, a.checkTask(spec, i+1, background))
		background.add(func() { a.recordCheck(started.Finish(ctx), before) })
		if spec.HTTP != "" && a.record.Phase != flow.PhaseSetup {
			continue
		}
		background.wait()
		if a.stopsAfterCheck(before) {
			break
		}
	}
	background.wait()
	a.saveCaptures()
	for i := range a.record.Criteria {
		a.ruleByChecks(i)
	}
}

// stopsAfterCheck reports whether the last check so far keeps the later ones from running.
func (a *attempt) stopsAfterCheck(before browser.CommandCounts) bool {
	number := len(a.checks)
	status := a.checks[number-1].Status
	// After a click that did not happen, the later checks would act on the wrong page, and blame it.
	if status == store.Failed && a.browser.CommandCounts().FailedActions > before.FailedActions &&
		a.record.Phase != flow.PhaseTeardown && number < len(a.spec.Checks) {
		a.say(fmt.Sprintf("The checks after check %d were not run, because its action in the browser failed.", number))
		return true
	}
	// In setup, each check builds on the last, so the checks after a failed one could only do harm.
	return a.record.Phase == flow.PhaseSetup && status != store.Passed
}

// checksKnownLast returns the indexes of the step's checks, with those whose failure is known at the end. What is
// reported first is then a failure that is news.
func (a *attempt) checksKnownLast() []int {
	others := make([]int, 0, len(a.spec.Checks))
	for i := range a.spec.Checks {
		if !slices.Contains(a.knownChecks, i) {
			others = append(others, i)
		}
	}
	return append(others, a.knownChecks...)
}

func (a *attempt) checkTask(spec flow.Check, call int, background queue) check.Task {
	task := check.Task{
		Check: spec, Place: a.place,
		ShouldBeCaptured: func(name string) bool { return a.isCapturedBefore(name, call) },
		BrowserFailures:  func() int { return a.browser.CommandCounts().Failures },
		OnStart: func(tool, command string) io.WriteCloser {
			a.startedWork.Store(true)
			background.add(func() {
				a.emit(store.Event{Kind: store.EventCall, Call: call, Tool: tool, Pinned: true, Text: command})
			})
			if tool == check.HTTPTool {
				return nil
			}
			background.wait()
			return live.NewWriter(a.session.Safe, func(piece string) {
				a.emit(store.Event{Kind: store.EventOutput, Call: call, Pinned: true, Text: piece})
			})
		},
	}
	if len(a.env.allServices()) > 0 {
		task.Place.Policy.Watch = &sandbox.Watch{Connect: a.env.usedPorts.addConnected}
	}
	if a.spec.Timeout == 0 {
		task.Limit = a.app.Settings.Timeouts.Check
	}
	return task
}

// recordCheck takes the result of the next check. before is how the browser had been used when it started.
func (a *attempt) recordCheck(result check.Result, before browser.CommandCounts) {
	call := len(a.checks) + 1
	a.emitResult(result, call)
	result = a.withBrowserError(result, before)
	a.checks = append(a.checks, result)
	if result.Status != store.Failed {
		return
	}
	finding := a.findingForCheck(result, call, a.browser.CommandCounts().FailedAt(before))
	a.findings = append(a.findings, finding)
	if a.knownEntry(finding) != nil {
		a.knownChecks = append(a.knownChecks, call-1)
	}
}

func (a *attempt) emitResult(result check.Result, call int) {
	if result.Command == "" {
		a.say(fmt.Sprintf("Check %d was not run: %s", call, result.Reason))
		return
	}
	if result.Dropped && !slices.ContainsFunc(a.checks, func(c check.Result) bool { return c.Dropped }) {
		a.session.Notice(fmt.Sprintf("The server closed its connection without answering check %d of step %d, "+
			"so the request was tried again. See whether it made the server crash.", call, a.record.Number))
	}
	output := result.Output
	if output == "" && !result.HasReply() && result.Exit == nil && result.Check.HTTP != "" {
		output = result.Reason
	}
	a.emit(store.Event{
		Kind: store.EventResult, Call: call, Tool: result.Tool(),
		Pinned: true, Text: output, Exit: result.Exit, Cut: result.Cut,
	})
	a.calls = append(a.calls, CallOf(result, call))
}

// ruleByChecks rules on a criterion from the checks that cover it. It is not met if one of their expectations for
// it failed, and met only if every one held.
func (a *attempt) ruleByChecks(index int) {
	criterion := &a.record.Criteria[index]
	var evidence []store.Evidence
	allPassed := true
	for _, i := range a.checksKnownLast() {
		if !slices.Contains(a.spec.Checks[i].Covered(), index+1) {
			continue
		}
		if i >= len(a.checks) {
			allPassed = false
			continue
		}
		result := a.checks[i]
		var quotes []string
		var missed []check.Outcome
		for _, outcome := range result.Outcomes {
			switch {
			case !slices.Contains(outcome.Covers, index+1):
			case outcome.Ruling == store.NotMet:
				missed = append(missed, outcome)
			case outcome.Ruling == store.Met:
				quotes = append(quotes, outcome.Quote)
			default:
				allPassed = false
				criterion.Reason = outcome.Reason
			}
		}
		if len(missed) > 0 {
			criterion.Result, criterion.Evidence = store.NotMet, failureEvidence(result, i+1)
			criterion.Reason, criterion.Expected, criterion.Actual = describeUnmet(missed)
			return
		}
		if len(quotes) == 0 && allPassed {
			allPassed = false
			criterion.Reason = result.Reason
		}
		// The exit status is the first quote. It is worth citing only when it is the only one.
		for _, quote := range slices.Compact(quotes) {
			if len(quotes) == 1 || !strings.HasPrefix(quote, "exit status ") {
				evidence = append(evidence, store.Evidence{Call: i + 1, Command: result.Command, Quote: quote})
			}
		}
	}
	if allPassed && len(evidence) > 0 {
		criterion.Result = store.Met
		criterion.Evidence = evidence
	}
}

func describeUnmet(missed []check.Outcome) (reason, expected, actual string) {
	var reasons, wanted, found []string
	for _, outcome := range missed {
		reasons = append(reasons, outcome.Reason)
		wanted = append(wanted, outcome.Expected)
		// Several expectations may each quote the same reply.
		if !strings.Contains(strings.Join(found, "\n"), strings.Trim(outcome.Actual, "“”")) {
			found = append(found, outcome.Actual)
		}
	}
	reason = strings.Join(slices.Compact(reasons), ", and ")
	return reason, strings.Join(wanted, "\n"), strings.Join(found, "\n")
}

// failureEvidence cites what a failed check got.
func failureEvidence(result check.Result, call int) []store.Evidence {
	quote := text.Tail(strings.TrimSpace(result.Output), excerptSize)
	if result.Check.HTTP != "" {
		quote = text.Head(strings.TrimSpace(result.Output), excerptSize)
	}
	if quote == "" && result.Exit != nil {
		quote = fmt.Sprintf("exit status %d", *result.Exit)
	}
	return []store.Evidence{{Call: call, Command: result.Command, Quote: cmp.Or(quote, result.Reason)}}
}

// firstCheckWith describes, as an error, the first check that ended with status. It returns nil if none did.
func (a *attempt) firstCheckWith(status store.Status) error {
	for _, i := range a.checksKnownLast() {
		if i < len(a.checks) && a.checks[i].Status == status && !a.hasNothingToUndo(a.checks[i]) {
			return fmt.Errorf("check %d: %s", i+1, a.checks[i].Reason)
		}
	}
	return nil
}

// findingForCheck makes the finding for a failed check. browserCommand is the one at which it stopped, or zero.
func (a *attempt) findingForCheck(result check.Result, call, browserCommand int) store.Finding {
	f := store.Finding{
		ID: a.checkID(result.Check), Title: a.spec.Title + ": " + result.Reason, Severity: store.High, Check: pinnedCheck,
		Reproduce: result.Check.Command(), Evidence: failureEvidence(result, call),
	}
	if result.DownHost != "" {
		f.ID = store.FindingID(a.findingScope(), hostCheck, result.DownHost)
		f.Title = result.DownHost + " cannot be reached"
		f.Check = hostCheck
		f.Problem = store.FindingID(a.Project.ID, hostCheck, result.DownHost)
	} else if a.inSuite() {
		f.Problem = f.ID
		f.ID = a.failureID(f.ID, result, browserCommand)
	}
	missed := slices.DeleteFunc(slices.Clone(result.Outcomes), func(o check.Outcome) bool {
		return o.Ruling != store.NotMet
	})
	if i := slices.IndexFunc(missed, func(o check.Outcome) bool { return len(o.Covers) > 0 }); i >= 0 {
		f.Title = "Not met: " + a.spec.Criteria[missed[i].Covers[0]-1]
	}
	_, expected, actual := describeUnmet(missed)
	f.Title = text.Head(text.Line(f.Title), excerptSize/5)
	f.Expected = cmp.Or(expected, "a reply")
	f.Actual = cmp.Or(actual, result.Reason)
	return f
}
