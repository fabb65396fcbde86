package triage

import (
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/store"
)

// verdict is what one check's report shows.
type verdict struct {
	// end is nil if the check passed.
	end *ending
	// culprit is the key of the test that failed the check, if one did.
	culprit string
	apart   []store.Test
}

// states gives each test's state by its key. Of a test's repeats, one that did not pass counts.
func states(report *playwright.Report) map[string]playwright.State {
	found := map[string]playwright.State{}
	for i := range report.Tests {
		test := &report.Tests[i]
		if earlier, seen := found[test.Key()]; !seen || earlier == playwright.Passed {
			found[test.Key()] = test.State()
		}
	}
	return found
}

// hindrance says what kept the tests from showing anything about the patch, if something did.
func hindrance(report *playwright.Report) string {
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

// judgeTarget requires each test of the group to be there and to have passed at its first try.
func judgeTarget(g *group, report *playwright.Report) verdict {
	now := states(report)
	for i, key := range g.Keys {
		if v := judgeOwn(key, g.Tests[i], now[key]); v.end != nil {
			return v
		}
	}
	return verdict{}
}

func judgeOwn(key string, test store.Test, state playwright.State) verdict {
	switch state {
	case playwright.Passed:
		return verdict{}
	case playwright.Failed, playwright.Flaky:
		return verdict{end: targetFailed.because("%s still fails", test), culprit: key}
	case playwright.Unfinished:
		return verdict{end: checkInterrupted.because("%s was not run to its end", test)}
	case "":
		return verdict{end: checkIncomplete.because("%s is missing from the new report", test)}
	default:
		return verdict{end: checkSkipped.because("%s did not pass: it was %s", test, state)}
	}
}

// judgeAffected requires that no test stands worse than in the baseline.
func judgeAffected(g *group, baseline map[string]standing, report *playwright.Report, name func(*playwright.Test) store.Test) verdict {
	var v verdict
	now, ran, reached := states(report), map[[2]string]bool{}, false
	fail := func(end *ending, culprit string) {
		// A failure says more than a gap does, and can be retried.
		if v.end == nil || v.culprit == "" && culprit != "" {
			v.end, v.culprit = end, culprit
		}
	}
	for i := range report.Tests {
		key, test := report.Tests[i].Key(), name(&report.Tests[i])
		ran[[2]string{test.Project, test.File}] = true
		state, before := report.Tests[i].State(), baseline[key].State
		failed := state == playwright.Failed || state == playwright.Flaky
		failedBefore := before == playwright.Failed || before == playwright.Flaky
		switch {
		case slices.Contains(g.Keys, key):
			reached = true
			if own := judgeOwn(key, test, state); own.end != nil {
				fail(own.end, own.culprit)
			}
		case state == playwright.Unfinished:
			fail(checkInterrupted.because("%s was not run to its end", test), "")
		case failedBefore && (failed || state == playwright.NotRun):
			v.apart = append(v.apart, test)
		case state == playwright.Passed, state == before:
		case failed && (before == playwright.Passed || before == playwright.FailedAsMarked):
			fail(regression.because("%s fails now, and did not before", test), key)
		case failed:
			fail(noBaseline.because("%s fails, and the diagnosed run does not show whether it did before; diagnose a run that includes it", test), "")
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
		fail(checkIncomplete.because("the patch touches no file that the failed tests import, so it cannot be what made them pass"), "")
	}
	return v
}
