package runner

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// pinnedCheck is the Check of a finding that a failed check made.
const pinnedCheck = "pinned"

const excerptSize = 1500

// sudoRefused matches what sudo prints when the sandbox has taken its privileges.
var sudoRefused = regexp.MustCompile(`(?m)^sudo: .*(no new privileges|owned by uid|effective uid is not 0)`)

// checkResult is how one pinned check came out.
type checkResult struct {
	flow.Check
	// status is Passed, Failed, Blocked or Unverified.
	status store.Status
	reason string
	// output is masked; exit is nil if the command did not finish.
	output string
	cut    bool
	exit   *int
}

func (s *stage) runCheck(ctx context.Context, check flow.Check) checkResult {
	limit := s.app.Settings.Timeouts.Check
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not finish within %s (timeouts.check)", limit))
	defer cancel()
	var captured text.Capture
	captured.Limit = coder.MaxOutput
	exit, err := coder.Shell(ctx, s.place, check.Run, &captured)

	// The output is compared before it is masked, so that a mask can neither hide nor fake a match.
	printed := captured.String()
	raw := text.Clean(printed)
	result := checkResult{Check: check, status: store.Passed, output: s.safe(raw), cut: captured.Cut}
	if err != nil {
		result.status, result.reason = store.Unverified, err.Error()
		return result
	}
	result.exit = &exit
	var misses []string
	for _, wanted := range check.Contains {
		if !strings.Contains(raw, wanted) && !strings.Contains(printed, wanted) {
			misses = append(misses, "the output lacks "+quoted(wanted))
		}
	}
	if exit != check.Exit {
		misses = append([]string{fmt.Sprintf("it exited with %d, not %d", exit, check.Exit)}, misses...)
	}
	switch {
	case len(misses) == 0:
	case sudoRefused.MatchString(raw):
		result.status, result.reason = store.Blocked, "sudo does not work in the sandbox"
	case captured.Cut && exit == check.Exit:
		result.status, result.reason = store.Unverified, fmt.Sprintf("it printed more than %s, and the rest was not read; filter its output", text.Size(coder.MaxOutput))
	default:
		result.status, result.reason = store.Failed, strings.Join(misses, ", and ")
	}
	return result
}

// quoted spells out control characters, which would be dropped from a message.
func quoted(s string) string {
	if text.Clean(s) != s {
		return strconv.Quote(s)
	}
	return "“" + s + "”"
}

func exitQuote(status int) string { return fmt.Sprintf("exit status %d", status) }

func (c checkResult) expected() string {
	expected := exitQuote(c.Exit)
	for _, wanted := range c.Contains {
		expected += ", output with " + quoted(wanted)
	}
	return expected
}

// evidence cites what the check looked for if it held, and otherwise what it got.
func (c checkResult) evidence(call int) (evidence []store.Evidence) {
	quotes := c.Contains
	if c.status != store.Passed {
		quotes = nil
		if excerpt := strings.TrimSpace(c.output); excerpt != "" {
			quotes = []string{text.Tail(excerpt, excerptSize)}
		}
	}
	if len(quotes) == 0 && c.exit != nil {
		quotes = []string{exitQuote(*c.exit)}
	}
	for _, quote := range quotes {
		evidence = append(evidence, store.Evidence{Call: call, Command: c.Run, Quote: quote})
	}
	return evidence
}

func checkFindingID(projectID, stepID string, check flow.Check) string {
	return store.FindingID(projectID, pinnedCheck, stepID, check.Run, fmt.Sprint(check.Exit, check.Contains))
}

// finding describes a failed check.
func (c checkResult) finding(projectID string, step flow.Step, call int) store.Finding {
	title := step.Title + ": " + c.reason
	if len(c.Covers) > 0 {
		title = "Not met: " + step.Criteria[c.Covers[0]-1]
	}
	return store.Finding{
		ID: checkFindingID(projectID, step.ID, c.Check), Title: text.Line(title), Severity: store.High, Check: pinnedCheck,
		Expected: c.expected(), Reproduce: c.Run, Evidence: c.evidence(call),
		Actual: strings.TrimSpace(fmt.Sprintf("exit status %d, output: %s", *c.exit, text.Tail(strings.TrimSpace(c.output), excerptSize))),
	}
}
