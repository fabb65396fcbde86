package store

import "time"

// FixSettings says what a fix may change and what it must pass.
type FixSettings struct {
	// Repo names the repository to change; the default is the project's first.
	Repo string `json:"repo,omitempty"`
	// Setup prepares a fresh worktree, and Gate must pass in one. Both run in the sandbox.
	Setup string `json:"setup,omitempty"`
	Gate  string `json:"gate,omitempty"`
	// Allow holds the folders, files and globs that a fix may change.
	Allow []string `json:"allow,omitempty"`
	// Branch takes the commits. Base is the branch of a local repository that it follows.
	Branch string `json:"branch,omitempty"`
	Base   string `json:"base,omitempty"`
	// Publish runs after each commit, outside the sandbox.
	Publish string `json:"publish,omitempty"`
	AutoOff bool   `json:"auto_off,omitempty"`
	// Saved is when the settings were last changed. Auto-fix disregards the failures that came before it.
	Saved time.Time `json:"saved,omitzero"`
}

// FixState is the state of a fix task.
type FixState string

// The states of a task.
const (
	FixWaiting FixState = "waiting"
	FixRunning FixState = "running"
	// FixCommitted lasts until a later run makes it FixConfirmed or FixReopened.
	FixCommitted FixState = "committed"
	FixConfirmed FixState = "confirmed"
	FixReopened  FixState = "reopened"

	// These three leave no commit.
	FixFailed      FixState = "failed"
	FixCancelled   FixState = "cancelled"
	FixInterrupted FixState = "interrupted"
)

// Active reports whether the task is in the queue.
func (s FixState) Active() bool { return s == FixWaiting || s == FixRunning }

// FixTask is one attempt at one problem.
type FixTask struct {
	// ID is also the id of the run that carries it out.
	ID        string `json:"id"`
	ProjectID string `json:"project_id"`
	// Number is its place in the project's queue.
	Number  int    `json:"number"`
	Finding string `json:"finding"`
	Problem string `json:"problem"`
	Title   string `json:"title"`

	Instructions string `json:"instructions,omitempty"`
	Coder        string `json:"coder,omitempty"`
	Auto         bool   `json:"auto"`
	NoSandbox    bool   `json:"no_sandbox,omitempty"`

	State   FixState  `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	Queued  time.Time `json:"queued"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`

	// Repo is the folder of the repository that holds Branch.
	Repo   string   `json:"repo,omitempty"`
	Branch string   `json:"branch,omitempty"`
	Files  []string `json:"files,omitempty"`
	// Commit is stored just before Branch moves to it from Tip, which is empty for a new branch.
	Commit    string `json:"commit,omitempty"`
	Tip       string `json:"tip,omitempty"`
	Published bool   `json:"published"`
}

func (task *FixTask) key() string { return task.ProjectID + "/" + task.ID }

// NewFixTask returns a task for f and the findings that share its cause.
func NewFixTask(f Finding) FixTask {
	return FixTask{
		ID: NewID(), ProjectID: f.ProjectID, Finding: f.ID, Problem: f.problemKey(), Title: f.Title, State: FixWaiting,
	}
}
