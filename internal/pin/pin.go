// Package pin turns what an agent showed into checks. A model writes them and the user approves their commands. They
// are kept only if trials prove that they pass, and that they can fail.
package pin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxDrafts is how many times the model may write a step's checks.
const maxDrafts = 3

// Pinning is the work of pinning one flow, from the first draft to the proof.
type Pinning struct {
	draftState
	app     *app.App
	project store.Project
	// revision is the flow as it is stored. base is the flow as it is run, with its suite's setup and teardown.
	revision store.Revision
	base     flow.Flow
	// model writes the checks, and judge rules on their output.
	model, judge llm.Model
	change       project.Change
}

// draftState is what is stored on disk while a draft waits for approval.
type draftState struct {
	RunID string
	// Basis is a fingerprint of the flow that the draft was made from, and of its environment.
	Basis   string
	Targets []target
	// Draft is the flow with the new checks, and Approved the last that the user saw.
	Draft, Approved flow.Flow
	Drafts          int
	// Proven maps each criterion that passed verification to the YAML of the checks that proved it.
	Proven map[string]string
	// Notices are messages about the whole flow, not about one step.
	Notices []string
	Usage   cost.Usage
}

// target is a step that needs new checks, because an agent carried it out or because its check is stale.
type target struct {
	ID, Title string
	// Wanted maps each criterion to pin to the ruling that its checks must give today. It is empty if the step cannot
	// be pinned.
	Wanted map[int]store.Ruling
	// Seen lists the criteria that the judge saw in a screenshot. No check can show them.
	Seen []int
	// Failed holds the indexes of the step's existing checks that failed. Only these may be replaced.
	Failed []int
	Notes  []string
}

// Step is one step's new checks, with notes on what could not be pinned.
type Step struct {
	ID     string       `json:"id"`
	Title  string       `json:"title"`
	Checks []flow.Check `json:"checks"`
	Notes  []string     `json:"notes"`
}

// Propose has the model write checks from a run's evidence. runRef defaults to the
// project's last flow run, and steps to all. Nothing is run.
func Propose(
	ctx context.Context, a *app.App, p store.Project, runRef string, steps []string, progress func(string),
) (*Pinning, error) {
	pinning, err := newPinning(a, p)
	if err != nil {
		return nil, err
	}
	result, err := runToPin(a, p, runRef)
	if err != nil {
		return nil, err
	}
	pinning.draftState = draftState{
		RunID: result.ID, Basis: pinning.fingerprint(), Draft: pinning.base.Clone(),
		Approved: pinning.base, Proven: map[string]string{},
	}
	if err := pinning.chooseTargets(result, steps); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(pinning.Targets, target.pinnable) {
		return pinning, nil
	}
	if err := pinning.findModels(ctx); err != nil {
		return nil, err
	}
	progress(app.ModelPaidBy(pinning.model))
	progress("asking " + pinning.model.Info().Name + " to write the checks")
	return pinning, pinning.writeDraft(ctx, nil, progress)
}

func newPinning(a *app.App, p store.Project) (*Pinning, error) {
	revision, err := project.Flow(a, p)
	return &Pinning{app: a, project: p, revision: revision, base: project.WithSuiteSteps(p, revision.Flow)}, err
}

func (p *Pinning) fingerprint() string {
	series := runner.SeriesOf(p.app, p.project)
	return store.Digest(series.ProjectID, series.Environment, fmt.Sprint(p.revision.Number), p.base.YAML())
}

// Change returns the edit that saves the draft. It is empty if there is nothing to save.
func (p *Pinning) Change() project.Change { return p.change }

// prepareChange computes the edit, so that a file that cannot be edited is refused before anything is run.
func (p *Pinning) prepareChange() (err error) {
	p.change = project.Change{}
	if p.Count() > 0 {
		summary := fmt.Sprintf("pinned %s from run %s", text.Count(p.Count(), "check"), p.RunID)
		p.change, err = project.PrepareWithSuiteSteps(p.project, p.revision, p.Draft, summary)
	}
	return err
}

func (t target) pinnable() bool { return len(t.Wanted) > 0 }

func draftFile(a *app.App, p store.Project) string {
	return filepath.Join(a.Store.ProjectDir(p.ID), "pin-"+store.Digest(project.Key(p))+".json")
}

// SaveDraft stores the draft, so that a later command can approve it by its Hash.
func (p *Pinning) SaveDraft() error {
	encoded, err := json.Marshal(p.draftState)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.app.Store.ProjectDir(p.project.ID), 0o700); err != nil {
		return err
	}
	return os.WriteFile(draftFile(p.app, p.project), encoded, 0o600)
}

// LoadDraft loads the stored draft. It fails unless the draft has the given hash and its flow is unchanged.
func LoadDraft(ctx context.Context, a *app.App, p store.Project, hash string) (*Pinning, error) {
	pinning, err := newPinning(a, p)
	if err != nil {
		return nil, err
	}
	encoded, err := os.ReadFile(draftFile(a, p))
	if err == nil {
		err = json.Unmarshal(encoded, &pinning.draftState)
	}
	if err != nil || pinning.Hash() != hash || pinning.Basis != pinning.fingerprint() {
		return nil, app.BadInputf("the checks are no longer the ones that %s approved; review them again without --approve",
			hash)
	}
	if err := pinning.findModels(ctx); err != nil {
		return nil, err
	}
	return pinning, pinning.prepareChange()
}

// Hash identifies exactly what the trial would run, so that it can be approved without a terminal.
func (p *Pinning) Hash() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Draft.YAML()))) }

// Diff is what pinning would change in the flow, or has changed.
func (p *Pinning) Diff() []flow.DiffLine { return p.change.Diff() }

// DiffSinceApproval returns what has changed since the user last approved, or nil for the first draft.
func (p *Pinning) DiffSinceApproval() []flow.DiffLine {
	if p.Drafts <= 1 {
		return nil
	}
	return flow.Diff(p.Approved, p.Draft)
}

// Steps lists the steps that were considered for pinning, and those that the model added.
func (p *Pinning) Steps() []Step {
	steps := []Step{}
	for _, drafted := range p.Draft.AllSteps() {
		step := Step{ID: drafted.ID, Title: drafted.Title, Checks: p.newChecks(drafted), Notes: []string{}}
		t := p.targetByID(drafted.ID)
		if t != nil {
			step.Notes = append(step.Notes, t.Notes...)
		}
		if t != nil || len(step.Checks) > 0 {
			steps = append(steps, step)
		}
	}
	return steps
}

// Count is the number of new checks.
func (p *Pinning) Count() (n int) {
	for _, step := range p.Draft.AllSteps() {
		n += len(p.newChecks(step))
	}
	return n
}

// Coverage counts the flow's criteria, and those that need no agent with the new checks.
func (p *Pinning) Coverage() (pinned, all int) {
	for _, step := range p.Draft.AllSteps() {
		all += len(step.AllCriteria())
		pinned += len(step.AllCriteria()) - len(step.Uncovered())
	}
	return pinned, all
}

func (p *Pinning) newChecks(drafted flow.Step) []flow.Check {
	checks := append([]flow.Check{}, drafted.Checks...)
	if old := stepByID(p.base, drafted.ID); old != nil {
		checks = slices.DeleteFunc(checks, func(c flow.Check) bool {
			return slices.ContainsFunc(old.Checks, func(existing flow.Check) bool { return existing.YAML() == c.YAML() })
		})
	}
	return checks
}

func (p *Pinning) targetByID(id string) *target {
	if i := slices.IndexFunc(p.Targets, func(t target) bool { return t.ID == id }); i >= 0 {
		return &p.Targets[i]
	}
	return nil
}

// stepByID returns a pointer into f's steps, or nil if no step has the id.
func stepByID(f flow.Flow, id string) *flow.Step {
	i := slices.IndexFunc(f.AllSteps(), func(s flow.Step) bool { return s.ID == id })
	if i < 0 {
		return nil
	}
	step, _ := f.StepAt(i)
	return step
}

func (p *Pinning) findModels(ctx context.Context) (err error) {
	p.model, err = p.app.Model(ctx, p.project)
	if err != nil {
		return err
	}
	p.judge = p.model
	if p.app.Settings.HasOwnJudge() {
		p.judge, err = p.app.Judge(ctx, p.project)
	}
	return err
}
