package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
)

const artifactsPrefix = "proctor-validation-"

// artifactsPointerPath is the file that holds the path of a validation's artifacts folder.
func (s *Store) artifactsPointerPath(runID string) string {
	return filepath.Join(s.RunDir(runID), "artifacts")
}

// NewArtifactsDir makes a private folder for a validation's reports and traces. They are
// not masked, so it lies outside the data folder. It goes when the run is deleted.
func (s *Store) NewArtifactsDir(runID string) (string, error) {
	dir, err := os.MkdirTemp("", artifactsPrefix)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return "", err
	}
	return dir, errors.Join(os.MkdirAll(s.RunDir(runID), 0o700),
		os.WriteFile(s.artifactsPointerPath(runID), []byte(dir), 0o600))
}

func (s *Store) removeArtifacts(runID string) error {
	// Most runs have no such file, and a kill may have left one incomplete.
	dir, _ := os.ReadFile(s.artifactsPointerPath(runID))
	if !strings.HasPrefix(filepath.Base(string(dir)), artifactsPrefix) {
		return nil
	}
	return disk.RemoveTree(string(dir))
}

// Group is a set of failed Playwright tests that share a symptom.
type Group struct {
	// Number starts at 1 and stays the same for the same report.
	Number  int    `json:"number"`
	Symptom string `json:"symptom"`
	Tests   []Test `json:"tests"`
	// Evidence is empty for a group that was left out of the request.
	Evidence  []Item     `json:"evidence,omitempty"`
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	Repair    *Repair    `json:"repair,omitempty"`
}

// Test names one Playwright test as its report does.
type Test struct {
	Project string   `json:"project"`
	File    string   `json:"file"`
	Title   []string `json:"title"`
}

func (t Test) String() string {
	name := t.File + " › " + strings.Join(t.Title, " › ")
	if t.Project == "" {
		return name
	}
	return "[" + t.Project + "] " + name
}

// Item is one numbered piece of evidence, as the model sees it.
type Item struct {
	Number int    `json:"number"`
	Kind   string `json:"kind"`
	Title  string `json:"title"`
	Text   string `json:"text"`
}

// Citation is a quote from an Item.
type Citation struct {
	Item  int    `json:"item"`
	Quote string `json:"quote"`
}

// Diagnosis is a model's account of a Group, after its citations were checked.
type Diagnosis struct {
	Cause string `json:"cause"`
	// Owner is test-support, application, environment or undetermined.
	Owner string `json:"owner"`
	// Grade is strong, moderate, weak or insufficient. Code gives it, not the model.
	Grade string `json:"grade"`
	// Citations are those that held.
	Citations []Citation `json:"citations"`
	Advice    string     `json:"advice,omitempty"`
	// Caveat says what limits the grade, or why a repair is not on offer.
	Caveat     string `json:"caveat,omitempty"`
	Repairable bool   `json:"repairable"`
}

// Repair is a patch that keeps the repair rules.
type Repair struct {
	Intent    string   `json:"intent"`
	Preserves string   `json:"preserves"`
	Reasons   []string `json:"reasons"`
	Files     []string `json:"files"`
	// Diff is a unified diff with secrets masked.
	Diff         string   `json:"diff"`
	Commands     []string `json:"commands"`
	CommandsHash string   `json:"commands_sha256"`
	// Hash approves the files' exact contents before and after, and CommandsHash.
	Hash string `json:"sha256"`
}

// Triage is what a triage stage adds to its run.
type Triage struct {
	Root    string         `json:"root"`
	Request *TriageRequest `json:"request,omitempty"`
	// Violations are the rules that a rejected proposal broke.
	Violations []string `json:"violations,omitempty"`
	// Changes are what the guard could not accept, whether or not they failed the run.
	Changes []GuardedChange `json:"changes,omitempty"`
	// Apart lists tests that failed in a validation and had failed before, for another cause.
	Apart []Test `json:"apart,omitempty"`
	// Artifacts is the folder with a validation's reports and traces.
	Artifacts string `json:"artifacts,omitempty"`
	// Approve is the hash that the next approval needs, and Next the command to go on with.
	Approve string `json:"approve,omitempty"`
	Next    string `json:"next,omitempty"`
}

// GuardedChange is a change to a Playwright suite that breaks a repair rule.
type GuardedChange struct {
	// File is relative to the project, and Path to the top of the repository.
	File string `json:"file" mask:"-"`
	Path string `json:"path" mask:"-"`
	// Line is 0 if the change has none, as when the file is gone.
	Line int    `json:"line,omitempty"`
	Rule string `json:"rule" mask:"-"`
	// Kind is Weakened or Unjudged.
	Kind    string `json:"kind" mask:"-"`
	Message string `json:"message"`
	// Tolerated means that the change does not fail the run.
	Tolerated bool `json:"tolerated,omitempty"`
}

// The kinds of GuardedChange.
const (
	// Weakened means that a test now catches less.
	Weakened = "weakened"
	// Unjudged means that the change may be sound, but the rules cannot show it.
	Unjudged = "unjudged"
)

// TriageRequest describes the requests of one approval, before they are sent. Sizes and costs are totals.
type TriageRequest struct {
	Destination string `json:"destination"`
	Model       string `json:"model"`
	// Program names the signed-in coder that is handed the requests, if one is. It adds instructions of its own.
	Program string `json:"program,omitempty"`
	// Requests is how many there are; zero stands for one. MaxOutput holds for each.
	Requests int `json:"requests,omitempty"`
	Bytes    int `json:"bytes"`
	Items    int `json:"items"`
	// Redactions counts masked values; Omissions counts, by kind, what was left out.
	Redactions  int            `json:"redactions"`
	Omissions   map[string]int `json:"omissions"`
	InputTokens int            `json:"input_tokens"`
	MaxOutput   int            `json:"max_output_tokens"`
	// Dollars is the estimated cost of a reply that reaches MaxOutput, if Priced.
	Dollars float64 `json:"estimated_dollars"`
	Priced  bool    `json:"priced"`
	MaxCost float64 `json:"max_cost"`
	Hash    string  `json:"sha256"`
}
