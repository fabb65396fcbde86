package triage

import (
	"fmt"

	"github.com/proctor-qa/proctor/store"
)

// endingCode is one way for a stage to end: an outcome, a reason code and the run's status.
type endingCode struct {
	outcome, reason string
	status          store.Status
}

// allEndingCodes lists every endingCode, in the order of the docs.
var allEndingCodes []endingCode

func define(outcome, reason string, status store.Status) endingCode {
	allEndingCodes = append(allEndingCodes, endingCode{outcome, reason, status})
	return allEndingCodes[len(allEndingCodes)-1]
}

// The outcomes that callers act on.
const (
	// Diagnosed and Inconclusive have a Diagnosis in each group that was asked about.
	Diagnosed    = "diagnosed"
	Inconclusive = "inconclusive"
	// Proposed has a patch that waits for approval: preview Fix again to show it.
	Proposed = "proposed"
	// Applied has a patch in the files that waits for Validation.
	Applied = "applied"
	// InvalidInput is the user's to correct: exit code 2.
	InvalidInput = "invalid-input"
)

var (
	noFailures     = define("nothing-to-do", "no-failures", store.Passed)
	nothingApplied = define("nothing-to-do", "nothing-applied", store.Passed)

	runInterrupted = define("not-diagnosed", "interrupted", store.Incomplete)
	reportErrors   = define("not-diagnosed", "report-errors", store.Incomplete)
	nothingRan     = define("not-diagnosed", "nothing-ran", store.Incomplete)

	dryRun           = define("previewed", "dry-run", store.Passed)
	approvalNeeded   = define("not-approved", "approval-needed", store.Incomplete)
	approvalMismatch = define("not-approved", "approval-mismatch", store.Incomplete)
	declined         = define("not-approved", "declined", store.Incomplete)

	noModel         = define("not-sent", "no-model", store.Incomplete)
	overCostCap     = define("not-sent", "over-cost-cap", store.Incomplete)
	priceUnknown    = define("not-sent", "price-unknown", store.Incomplete)
	contextTooSmall = define("not-sent", "context-too-small", store.Incomplete)
	modelFailed     = define("not-answered", "model-failed", store.Incomplete)
	invalidReply    = define("not-answered", "invalid-reply", store.Incomplete)

	causesFound          = define(Diagnosed, "causes-found", store.Passed)
	insufficientEvidence = define(Inconclusive, "insufficient-evidence", store.Incomplete)

	applicationFault   = define("refused", "application-fault", store.Failed)
	environmentFault   = define("refused", "environment-fault", store.Failed)
	noPositiveEvidence = define("refused", "no-positive-evidence", store.Failed)
	notInGit           = define("refused", "not-in-git", store.Failed)
	uncommittedChanges = define("refused", "uncommitted-changes", store.Failed)
	noRetryLeft        = define("refused", "retry-exhausted", store.Failed)

	brokeRules    = define("rejected", "broke-rules", store.Failed)
	uncitedEdit   = define("rejected", "uncited-edit", store.Failed)
	modelDeclined = define("rejected", "model-declined", store.Failed)

	keepsRules         = define(Proposed, "keeps-rules", store.Passed)
	awaitingValidation = define(Applied, "awaiting-validation", store.Passed)
	checksPassed       = define("repaired", "checks-passed", store.Passed)

	targetFailed     = define("rolled-back", "target-failed", store.Failed)
	regression       = define("rolled-back", "regression", store.Failed)
	retryExhausted   = define("rolled-back", "retry-exhausted", store.Failed)
	checkSkipped     = define("rolled-back", "check-skipped", store.Failed)
	checkInterrupted = define("rolled-back", "check-interrupted", store.Failed)
	checkStale       = define("rolled-back", "check-stale", store.Failed)
	checkIncomplete  = define("rolled-back", "check-incomplete", store.Failed)
	noBaseline       = define("rolled-back", "no-baseline", store.Failed)
	recovered        = define("rolled-back", "recovered", store.Failed)
	requested        = define("rolled-back", "requested", store.Passed)

	laterEdits = define("rollback-conflicted", "later-edits", store.Incomplete)
	forgotten  = define("abandoned", "forgotten", store.Passed)
	discarded  = define("abandoned", "proposal-discarded", store.Passed)

	accepted         = define("accepted", "keeps-rules", store.Passed)
	noneWeakened     = define("accepted", "none-weakened", store.Passed)
	noChanges        = define("accepted", "no-changes", store.Passed)
	unparsable       = define("undecided", "unparsable", store.Incomplete)
	noTests          = define("undecided", "no-tests", store.Incomplete)
	nothingToCompare = define("undecided", "not-in-git", store.Incomplete)

	unreadableReport = define(InvalidInput, "unreadable-report", store.Incomplete)
	noDiagnosis      = define(InvalidInput, "no-diagnosis", store.Incomplete)
	noSuchGroup      = define(InvalidInput, "no-such-group", store.Incomplete)
	alreadyRepaired  = define(InvalidInput, "already-repaired", store.Incomplete)
	repairOpen       = define(InvalidInput, "repair-open", store.Incomplete)
	nothingToCheck   = define(InvalidInput, "nothing-to-validate", store.Incomplete)
	retryNeeded      = define(InvalidInput, "retry-needed", store.Incomplete)
	nothingToRetry   = define(InvalidInput, "nothing-to-retry", store.Incomplete)
	noSandbox        = define(InvalidInput, "no-sandbox", store.Incomplete)
	unknownBase      = define(InvalidInput, "unknown-base", store.Incomplete)

	busy        = define("broken", "busy", store.Incomplete)
	systemError = define("broken", "system-error", store.Incomplete)
)

// ending is how a stage ended: its code, an explanation, and the command to run next.
type ending struct {
	endingCode
	why, next string
}

func (c endingCode) because(format string, args ...any) *ending {
	return &ending{endingCode: c, why: fmt.Sprintf(format, args...)}
}

func (e *ending) withNext(command string) *ending {
	e.next = command
	return e
}

func systemFailure(err error) *ending { return systemError.because("%v", err) }
