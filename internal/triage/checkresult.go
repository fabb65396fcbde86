package triage

import (
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/store"
)

// checkResult is what the report of one validation command shows.
type checkResult struct {
	// end is nil if the check passed.
	end *ending
	// failedKey is the key of the test that failed the check, if one did.
	failedKey string
	// knownFailures are the tests that fail as they did before the patch.
	knownFailures []store.Test
	// states are those of the tests that ran, by key.
	states map[string]playwright.State
}

// statesByKey returns each test's state by its key. If a test was repeated, the first result that is not a pass counts.
func statesByKey(report *playwright.Report) map[string]playwright.State {
	found := map[string]playwright.State{}
	for i := range report.Tests {
		test := &report.Tests[i]
		if earlier, seen := found[test.Key()]; !seen || earlier == playwright.Passed {
			found[test.Key()] = test.State()
		}
	}
	return found
}

// machineProblem describes a problem of this machine that made tests fail regardless of the patch. It returns "" if
// there is none.
func machineProblem(report *playwright.Report) string {
	for i := range report.Tests {
		for _, e := range report.Tests[i].BestAttempt().Errors {
			switch line, _, _ := strings.Cut(e.Message, "\n"); {
			case e.IsBrowserLaunchFailure():
				return "the browser did not start"
			case strings.Contains(line, "EROFS") || strings.Contains(line, "EACCES"):
				return "the suite could not write a file; name its folder with --writable"
			}
		}
	}
	return ""
}

// evaluateTarget requires each test of the group to be there and to have passed at its first try.
func evaluateTarget(g *group, report *playwright.Report) checkResult {
	now := statesByKey(report)
	for i, key := range g.Keys {
		if v := evaluateGroupTest(key, g.Tests[i], now[key]); v.end != nil {
			return v
		}
	}
	return checkResult{}
}

func evaluateGroupTest(key string, test store.Test, state playwright.State) checkResult {
	switch state {
	case playwright.Passed:
		return checkResult{}
	case playwright.Failed, playwright.Flaky:
		return checkResult{end: targetFailed.because("%s still fails", test), failedKey: key}
	case playwright.Unfinished:
		return checkResult{end: checkInterrupted.because("%s was not run to its end", test)}
	case "":
		return checkResult{end: checkIncomplete.because("%s is missing from the new report", test)}
	default:
		return checkResult{end: checkSkipped.because("%s did not pass: it was %s", test, state)}
	}
}

// evaluateAffected requires that no test has a worse result than in the baseline.
func evaluateAffected(
	g *group, baseline map[string]baselineResult, report *playwright.Report, name func(*playwright.Test) store.Test,
) checkResult {
	now := statesByKey(report)
	v := checkResult{states: now}
	ran := map[[2]string]bool{}
	reached := false
	fail := func(end *ending, failedKey string) {
		// A failed test takes precedence over an inconclusive result, because it allows a retry.
		if v.end == nil || v.failedKey == "" && failedKey != "" {
			v.end, v.failedKey = end, failedKey
		}
	}
	for i := range report.Tests {
		key := report.Tests[i].Key()
		test := name(&report.Tests[i])
		ran[[2]string{test.Project, test.File}] = true
		state := report.Tests[i].State()
		before := baseline[key].State
		failed := state == playwright.Failed || state == playwright.Flaky
		failedBefore := before == playwright.Failed || before == playwright.Flaky
		switch {
		case slices.Contains(g.Keys, key):
			reached = true
			if own := evaluateGroupTest(key, test, state); own.end != nil {
				fail(own.end, own.failedKey)
			}
		case state == playwright.Unfinished:
			fail(checkInterrupted.because("%s was not run to its end", test), "")
		case failedBefore && (failed || state == playwright.NotRun):
			v.knownFailures = append(v.knownFailures, test)
		case state == playwright.Passed, state == before:
		case failed && (before == playwright.Passed || before == playwright.FailedAsMarked):
			fail(regression.because("%s fails now, and did not before", test), key)
		case failed:
			fail(
				noBaseline.because(
					"%s fails, and the diagnosed run does not show whether it did before; diagnose a run that includes it",
					test,
				),
				"",
			)
		case before != "" || state == playwright.NotRun:
			fail(checkSkipped.because("%s was %s", test, state), "")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(baseline)) {
		if test := baseline[key].Test; now[key] == "" && ran[[2]string{test.Project, test.File}] {
			fail(checkIncomplete.because("%s is missing from the new report", test), "")
		}
	}
	if !reached {
		fail(
			checkIncomplete.because(
				"the patch touches no file that the failed tests import, so it cannot be what made them pass",
			),
			"",
		)
	}
	return v
}
