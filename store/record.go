package store

import (
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/cost"
)

// Fields tagged mask:"-" identify things; all other text in a run is masked before it is stored.

// Kind says what a run did.
type Kind string

// The kinds of run.
const (
	KindFlow   Kind = "flow"
	KindSite   Kind = "site"
	KindTriage Kind = "triage"
	KindFix    Kind = "fix"
	KindSuite  Kind = "suite"
)

// Status is the state of a run or of a step.
type Status string

// Runs and steps share Running, Passed, Failed and Cancelled.
const (
	Running   Status = "running"
	Passed    Status = "passed"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"

	// Only for runs.
	Incomplete  Status = "incomplete"
	Interrupted Status = "interrupted"

	// Only for steps.
	Pending    Status = "pending"
	Blocked    Status = "blocked"
	Unverified Status = "unverified"
	Skipped    Status = "skipped"
)

// Run is the summary of one flow run, site check, triage stage or fix. It is
// small, so lists of runs are cheap; Result has the rest.
type Run struct {
	ID          string    `json:"id" mask:"-"`
	Kind        Kind      `json:"kind"`
	ProjectID   string    `json:"project_id" mask:"-"`
	ProjectName string    `json:"project"`
	Title       string    `json:"title,omitempty"`
	Status      Status    `json:"status"`
	Reason      string    `json:"reason"`
	Started     time.Time `json:"started"`
	Ended       time.Time `json:"ended,omitzero"`

	// Name is that of a suite, or of a flow in one. File is the flow's, from the root of its repository.
	Name string `json:"name,omitempty" mask:"-"`
	File string `json:"file,omitempty" mask:"-"`
	// Environment is one of the suite's. Overrides tells apart the runs for which the command line gave other variables.
	Environment string `json:"environment,omitempty" mask:"-"`
	Overrides   string `json:"overrides,omitempty" mask:"-"`
	// Tested lists the run's variables as NAME=value, since they say what system it was run on.
	Tested []string `json:"tested,omitempty"`
	// SuiteRun is the suite's run that this one is part of, and Attempt counts from 1 there.
	SuiteRun string `json:"suite_run,omitempty" mask:"-"`
	Attempt  int    `json:"attempt,omitempty"`
	// Flaky means that it passed only when tried again; for a suite, that one of its flows did.
	Flaky bool `json:"flaky,omitempty"`
	// KnownFailures counts the findings that would have failed the run, had its suite not set them aside.
	KnownFailures int `json:"known_failures,omitempty"`

	Coder string `json:"coder,omitempty" mask:"-"`
	Model string `json:"model,omitempty"`
	// Sandbox is the confinement level that was in force.
	Sandbox string   `json:"sandbox,omitempty" mask:"-"`
	Commits []Commit `json:"commits,omitempty"`
	// FailOn is the lowest severity that fails the run.
	FailOn Severity `json:"fail_on,omitempty"`
	Asked  Asked    `json:"asked,omitzero"`

	Scheduled   bool   `json:"scheduled,omitempty"`
	Partial     bool   `json:"partial,omitempty"`
	ResumedFrom string `json:"resumed_from,omitempty" mask:"-"`
	// TeardownOf is set on a run that does only the teardown that another owed, and TornDownBy on that other.
	TeardownOf string `json:"teardown_of,omitempty" mask:"-"`
	TornDownBy string `json:"torn_down_by,omitempty" mask:"-"`
	// Trial marks a run that tried new checks. It is kept only while its teardown is owed.
	Trial bool `json:"trial,omitempty"`
	// Notices are things the reader should know, such as how tight a cost cap is.
	Notices []string `json:"notices,omitempty"`

	Usage           cost.Usage `json:"usage"`
	CoderUsage      cost.Usage `json:"coder_usage,omitzero"`
	SupervisorUsage cost.Usage `json:"supervisor_usage,omitzero"`
	// OpenProblems counts the distinct problems that were open when the run ended.
	OpenProblems int `json:"open_problems"`

	// Outcome and ReasonCode end a triage stage.
	Outcome    string `json:"outcome,omitempty" mask:"-"`
	ReasonCode string `json:"reason_code,omitempty" mask:"-"`
}

// Asked is what a run was started with, for a rerun or a resume to keep. Zero means not given.
type Asked struct {
	Coder          string  `json:"coder,omitempty" mask:"-"`
	Jobs           int     `json:"jobs,omitempty"`
	Retries        int     `json:"retries,omitempty"`
	MaxCost        float64 `json:"max_cost,omitempty"`
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

// Timeout is TimeoutSeconds as a duration.
func (a Asked) Timeout() time.Duration { return time.Duration(a.TimeoutSeconds * float64(time.Second)) }

// Commit is the state of one repository when a run began.
type Commit struct {
	Repo  string `json:"repo"`
	Hash  string `json:"hash,omitempty" mask:"-"`
	Dirty bool   `json:"dirty,omitempty"`
	// Digest identifies the files as they were tested, uncommitted changes included.
	Digest string `json:"digest,omitempty" mask:"-"`
}

// Result is a whole run, as reports and --json give it.
type Result struct {
	Run
	Steps    []Step    `json:"steps"`
	Findings []Finding `json:"findings"`
	Detail
}

// Detail is the part of a run that is too large for its summary.
type Detail struct {
	// Flow is the flow as it was run. The runner masks it, and leaves its ids alone.
	Flow *flow.Flow `json:"flow,omitempty" mask:"-"`
	// Variables is a digest of the project's variables, which often say what system was tested.
	Variables string `json:"variables_digest,omitempty" mask:"-"`
	// Unique is what PROCTOR_UNIQUE held.
	Unique string `json:"unique,omitempty" mask:"-"`
	// Selection is set for a suite.
	Selection *Selection `json:"selection,omitempty" mask:"-"`
	// Fixed lists earlier findings that this run checked again and did not see.
	Fixed []Finding `json:"fixed,omitempty"`
	// PartlyFixed names the problems of Fixed that this run saw elsewhere, or could not check everywhere.
	PartlyFixed     []string `json:"partly_fixed,omitempty" mask:"-"`
	Summary         string   `json:"summary,omitempty"`
	Recommendations []string `json:"recommendations,omitempty"`
	Groups          []Group  `json:"groups"`
	Triage          *Triage  `json:"triage,omitempty"`
}

// Step is one visit to one step. A loop adds a Step for each further visit.
type Step struct {
	ID string `json:"id" mask:"-"`
	// Number is the step's position in the run, and Visit counts the times that the run has reached it. Both start at
	// 1.
	Number  int       `json:"number"`
	Visit   int       `json:"visit"`
	Title   string    `json:"title"`
	Status  Status    `json:"status"`
	Reason  string    `json:"reason"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Phase is empty for a test step.
	Phase flow.Phase `json:"phase,omitempty"`
	// File and Line are where the step is written, or its first check that did not hold. File is from the root
	// of the repository.
	File string `json:"file,omitempty" mask:"-"`
	Line int    `json:"line,omitempty"`
	// Runs holds the ids of the attempts at a flow, for a step of a suite's run.
	Runs []string `json:"runs,omitempty" mask:"-"`
	// Known means that the step failed only by findings that its suite has set aside.
	Known bool `json:"known,omitempty"`

	Criteria []Criterion `json:"criteria,omitempty"`
	Branch   *Branch     `json:"branch,omitempty"`
	// Facts are what the step learned that later steps are told.
	Facts []string `json:"facts,omitempty"`
	// Artifacts are the step's screenshots, and the files that it left in PROCTOR_ARTIFACTS.
	Artifacts []Artifact `json:"artifacts,omitempty"`
	// Pinned means that checks alone decided the step.
	Pinned bool `json:"pinned,omitempty"`
	// Flaky means that the step passed when its flow was tried again, having failed.
	Flaky bool `json:"flaky,omitempty"`
	// CarriedFrom is the run in which a resumed run's step was really carried out.
	CarriedFrom string `json:"carried_from,omitempty" mask:"-"`

	CoderUsage      cost.Usage `json:"coder_usage,omitzero"`
	SupervisorUsage cost.Usage `json:"supervisor_usage,omitzero"`
}

// WentWrong reports whether the step has ended, and neither passed nor was skipped.
func (s Step) WentWrong() bool {
	return !slices.Contains([]Status{Passed, Skipped, Pending, Running}, s.Status)
}

// Artifact is a file that is kept with a run, and pruned with it.
type Artifact struct {
	Name string `json:"name"`
	Path string `json:"path" mask:"-"`
	Size int    `json:"size"`
	// ScreenshotOf is the page's address, for a picture that proctor itself took.
	ScreenshotOf string `json:"screenshot_of,omitempty"`
	// Data is a picture's content. It is never stored; a shard's JSON has it, for the merged report.
	Data []byte `json:"data,omitempty" mask:"-"`
}

// Ruling is what the evidence says of one criterion.
type Ruling string

// The rulings.
const (
	Met      Ruling = "met"
	NotMet   Ruling = "not_met"
	NotShown Ruling = "not_shown"
)

// Criterion is one judged claim.
type Criterion struct {
	Text     string     `json:"text"`
	Result   Ruling     `json:"result"`
	Reason   string     `json:"reason,omitempty"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Expected and Actual are set when an expectation of a check failed.
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Stale means that its check failed, though an agent then showed that it holds.
	Stale bool `json:"stale,omitempty"`
	// Seen names the screenshot that the ruling rests on. It was seen rather than quoted, so no code has checked it.
	Seen string `json:"seen,omitempty"`
}

// Evidence is a quote from the output of a step's numbered call.
type Evidence struct {
	Call    int    `json:"call,omitempty"`
	Command string `json:"command,omitempty"`
	Quote   string `json:"quote"`
	// Occurrence says which of the quote's appearances in that output is meant, from 1. Zero is the first.
	Occurrence int `json:"occurrence,omitempty"`
}

// Prompt returns the prompt to show before Command: "> " for an HTTP request, and otherwise "$ ".
func (e Evidence) Prompt() string {
	if method, rest, _ := strings.Cut(e.Command, " "); strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" &&
		strings.HasPrefix(rest, "http") {
		return "> "
	}
	return "$ "
}

// Branch is a jump that was taken, and why.
type Branch struct {
	To       string     `json:"to" mask:"-"`
	When     string     `json:"when"`
	Reason   string     `json:"reason,omitempty"`
	Evidence []Evidence `json:"evidence,omitempty"`
}
