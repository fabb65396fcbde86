// Package pin turns what an agent showed into checks. A model writes them, the
// user approves their commands, and code keeps them only on proof.
package pin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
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

// Pinning is one attempt to pin a flow, from the first draft to the proof.
type Pinning struct {
	state
	app     *app.App
	project store.Project
	// revision is the flow as it is kept, and base as it is run, inside its suite's setup and teardown.
	revision store.Revision
	base     flow.Flow
	// model writes the checks, and judge reads what they print.
	model, judge llm.Model
	change       project.Change
}

// state is what must outlast the process while a draft waits for approval.
type state struct {
	RunID string
	// Basis names the flow that the draft was made from, and where it was run.
	Basis   string
	Targets []target
	// Draft is the flow with the new checks, and Approved the last that the user saw.
	Draft, Approved flow.Flow
	Drafts          int
	// Proven maps a step's id to the checks that were read and altered without fault.
	Proven map[string]string
	// Notices are about the whole attempt.
	Notices []string
	Usage   cost.Usage
}

// target is a step that the agent did, or whose check is stale.
type target struct {
	ID, Title string
	// Wanted maps each criterion to pin to what its checks must say today. It is empty if the step cannot be pinned.
	Wanted map[int]store.Ruling
	// Seen lists the criteria that the judge saw in a screenshot. No check can show them.
	Seen []int
	// Failed lists the step's present checks that did not hold, from 0. Only these may be replaced.
	Failed []int
	Notes  []string
}

// Step is one step's new checks, and what could not become one.
type Step struct {
	ID     string       `json:"id"`
	Title  string       `json:"title"`
	Checks []flow.Check `json:"checks"`
	Notes  []string     `json:"notes"`
}

// Propose has the model write checks from a run's evidence. runRef defaults to the
// project's last flow run, and steps to all. Nothing is run.
func Propose(ctx context.Context, a *app.App, p store.Project, runRef string, steps []string, progress func(string)) (*Pinning, error) {
	pinning, err := open(a, p)
	if err != nil {
		return nil, err
	}
	result, err := runToPin(a, p, runRef)
	if err != nil {
		return nil, err
	}
	pinning.state = state{RunID: result.ID, Basis: pinning.basis(), Draft: pinning.base.Clone(), Approved: pinning.base, Proven: map[string]string{}}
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
	return pinning, pinning.write(ctx, nil, progress)
}

func open(a *app.App, p store.Project) (*Pinning, error) {
	revision, err := project.Flow(a, p)
	return &Pinning{app: a, project: p, revision: revision, base: project.Whole(p, revision.Flow)}, err
}

func (p *Pinning) basis() string {
	series := runner.SeriesOf(p.app, p.project)
	return store.FindingID(series.ProjectID, series.Environment, fmt.Sprint(p.revision.Number), p.base.YAML())
}

// Change is what keeping the draft does, or did. It is empty if there is nothing to keep.
func (p *Pinning) Change() project.Change { return p.change }

// prepare works out the change, so that a file which cannot take it is refused before anything is run.
func (p *Pinning) prepare() (err error) {
	if p.change = (project.Change{}); p.Count() > 0 {
		p.change, err = project.PrepareWhole(p.project, p.revision, p.Draft, fmt.Sprintf("pinned %s from run %s", text.Count(p.Count(), "check"), p.RunID))
	}
	return err
}

func (t target) pinnable() bool { return len(t.Wanted) > 0 }

func draftFile(a *app.App, p store.Project) string {
	return filepath.Join(a.Store.ProjectDir(p.ID), "pin-"+store.FindingID(project.Key(p))+".json")
}

// Park stores the draft, so that a later command can approve it by its Hash.
func (p *Pinning) Park() error {
	encoded, err := json.Marshal(p.state)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(p.app.Store.ProjectDir(p.project.ID), 0o700), os.WriteFile(draftFile(p.app, p.project), encoded, 0o600))
}

// Parked returns the draft that was shown with hash.
func Parked(ctx context.Context, a *app.App, p store.Project, hash string) (*Pinning, error) {
	pinning, err := open(a, p)
	if err != nil {
		return nil, err
	}
	encoded, err := os.ReadFile(draftFile(a, p))
	if err != nil || json.Unmarshal(encoded, &pinning.state) != nil || pinning.Hash() != hash || pinning.Basis != pinning.basis() {
		return nil, app.BadInputf("the checks are no longer the ones that %s approved; review them again without --approve", hash)
	}
	if err := pinning.findModels(ctx); err != nil {
		return nil, err
	}
	return pinning, pinning.prepare()
}

// Hash names exactly what the trial would run, for approval without a terminal.
func (p *Pinning) Hash() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Draft.YAML()))) }

// Diff is what pinning would change in the flow, or has changed.
func (p *Pinning) Diff() []flow.DiffLine { return p.change.Diff() }

// Rewrite is what has changed since the user last approved; nil for the first draft.
func (p *Pinning) Rewrite() []flow.DiffLine {
	if p.Drafts <= 1 {
		return nil
	}
	return flow.Diff(p.Approved, p.Draft)
}

// Steps lists the steps that were looked at, and those that the model added.
func (p *Pinning) Steps() []Step {
	steps := []Step{}
	for _, drafted := range p.Draft.AllSteps() {
		step := Step{ID: drafted.ID, Title: drafted.Title, Checks: p.newChecks(drafted), Notes: []string{}}
		t := p.target(drafted.ID)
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
			return slices.ContainsFunc(old.Checks, func(had flow.Check) bool { return had.YAML() == c.YAML() })
		})
	}
	return checks
}

func (p *Pinning) target(id string) *target {
	if i := slices.IndexFunc(p.Targets, func(t target) bool { return t.ID == id }); i >= 0 {
		return &p.Targets[i]
	}
	return nil
}

// stepByID returns f's own step, to be read or changed; nil if there is none.
func stepByID(f flow.Flow, id string) *flow.Step {
	i := slices.IndexFunc(f.AllSteps(), func(s flow.Step) bool { return s.ID == id })
	if i < 0 {
		return nil
	}
	step, _ := f.StepAt(i)
	return step
}

func (p *Pinning) findModels(ctx context.Context) (err error) {
	if p.model, err = p.app.Model(ctx, p.project); err != nil {
		return err
	}
	if p.judge = p.model; p.app.Settings.HasOwnJudge() {
		p.judge, err = p.app.Judge(ctx, p.project)
	}
	return err
}
