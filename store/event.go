package store

import (
	"time"

	"github.com/proctor-qa/proctor/flow"
)

// EventKind says what an event holds.
type EventKind string

// The kinds of event.
const (
	// EventText is the agent's own words.
	EventText EventKind = "text"
	// EventCall starts tool call number Call; Text is its command or input.
	EventCall EventKind = "call"
	// EventOutput is a piece of what call number Call has printed so far. Its EventResult has the whole.
	EventOutput EventKind = "output"
	// EventResult is the output of call number Call.
	EventResult EventKind = "result"
	// EventNotice is a message from proctor itself, such as a retry, a service starting or a warning.
	EventNotice EventKind = "notice"
	// EventProgress is a temporary status line, which replaces the one before it.
	EventProgress EventKind = "progress"
	// EventStep says that a step's record changed; Text is its title.
	EventStep EventKind = "step"
	// EventRun says that the run's record changed.
	EventRun EventKind = "run"
)

// ShellTool is the Tool of a call that ran a shell command, whichever agent made it.
const ShellTool = "shell"

// Event is one line of a run's transcript. Its text is masked and free of
// control sequences.
type Event struct {
	Time time.Time `json:"time"`
	Kind EventKind `json:"kind"`
	// Step and Visit name the Step by Number and Visit; zero means the run itself.
	Step  int    `json:"step,omitempty"`
	Visit int    `json:"visit,omitempty"`
	Text  string `json:"text,omitempty"`

	Call int    `json:"call,omitempty"`
	Tool string `json:"tool,omitempty"`
	// Pinned marks a call that is one of the step's checks.
	Pinned bool `json:"pinned,omitempty"`
	// Kept marks a notice that is also among the run's Notices.
	Kept bool `json:"kept,omitempty"`
	// Exit is a result's exit status, where the tool has one.
	Exit *int `json:"exit,omitempty"`
	// Cut means that the output passed the limit and its end was dropped.
	Cut bool `json:"cut,omitempty"`

	Status Status `json:"status,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Phase is that of an EventStep's step.
	Phase flow.Phase `json:"phase,omitempty"`
	// Flaky and Known are those of an EventStep's step.
	Flaky bool `json:"flaky,omitempty"`
	Known bool `json:"known,omitempty"`
}
