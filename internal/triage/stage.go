// Package triage diagnoses failing Playwright tests and repairs them, in stages
// with a stop after each. Diagnosis, Fix, Validation and Rollback each return
// a Stage, which is a preview that has sent and changed nothing. Its Run takes
// the user's answer, and is stored as one run with one outcome and reason code.
package triage

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// Stage is a stage of triage that is ready to run.
type Stage struct {
	// Detail has the groups with their evidence, and the request or the repair to approve.
	store.Detail
	// Payload is the exact body of each of the stage's requests, one to a line.
	Payload []byte
	Notices []string

	app       *app.App
	requester *requester
	title     string
	// command is the shell command that runs this stage again.
	command string
	// previewSteps are the titles of the steps that the preview has done, and steps are those that action does.
	previewSteps, steps []string
	// revision is that of the saved state which the preview was made from.
	revision int
	// earlyEnding is set if the preview already knows how the stage ends.
	earlyEnding *ending
	// unsendable is set if a dry run may go ahead, but nothing can be sent.
	unsendable *ending
	// action does the stage's work once it is approved.
	action func(ctx context.Context, w *stageRun) *ending
}

// Answer is the user's answer to a preview.
type Answer struct {
	// Hash is the hash of the preview that the user approves.
	Hash     string
	DryRun   bool
	Declined bool
}

// stageRun is a stage that is running, with the project's lock held.
type stageRun struct {
	*worker.Session
	*projectState
	stage *Stage
	// step is the number of the step in progress, or of the last to end.
	step int
}

// newStage loads the project's state. If that cannot be used, it sets the stage's earlyEnding and returns a nil
// state.
func newStage(a *app.App, title, root string) (*Stage, *projectState) {
	s := &Stage{app: a, title: title, Detail: store.Detail{Groups: []store.Group{}, Triage: &store.Triage{Root: root}}}
	d, err := loadState(stateDir(a, root))
	if err != nil {
		s.earlyEnding = systemFailure(err)
		return s, nil
	}
	s.revision = d.Revision
	if d.wasKilled() {
		// Run rolls the patch back, unless the command that wrote the journal is still running.
		s.earlyEnding = busy.because("another triage command was at work in %s; try again", root)
		return s, nil
	}
	return s, d
}

// NeedsApproval gives the hash that Run needs. It is empty if the stage will end without one.
func (s *Stage) NeedsApproval() string {
	if s.earlyEnding != nil || s.unsendable != nil {
		return ""
	}
	return s.Triage.Approve
}

// Run carries out the stage in this process. started, if set, is called once the run is stored.
// It leaves the preview as it is, since a screen may be drawing that meanwhile.
func (s *Stage) Run(ctx context.Context, answer Answer, started func(store.Run)) (store.Result, error) {
	prepared, err := s.prepareRun(answer)
	if err != nil {
		return store.Result{}, err
	}
	return worker.Run(ctx, s.app, prepared, started)
}

func projectAt(a *app.App, root string) (store.Project, error) {
	return project.ForOrigin(a, root, filepath.Base(root), func(p *store.Project) {
		p.Repos = []store.Repo{project.LocalRepo(root)}
	})
}

func (s *Stage) prepareRun(answer Answer) (worker.PreparedRun, error) {
	p, err := projectAt(s.app, s.Triage.Root)
	prepared := worker.PreparedRun{
		Project: p, Run: store.Run{Kind: store.KindTriage, Title: s.title, Notices: slices.Clone(s.Notices)},
		Detail: deepCopy(s.Detail),
	}
	for _, title := range slices.Concat(s.previewSteps, s.steps) {
		prepared.Steps = append(prepared.Steps,
			store.Step{ID: strings.ReplaceAll(strings.ToLower(title), " ", "-"), Title: title})
	}
	prepared.Execute = func(ctx context.Context, session *worker.Session) worker.Ending {
		w := &stageRun{Session: session, stage: s}
		end := w.execute(ctx, answer)
		w.recordEnding(end)
		return worker.Ending{Status: end.status, Reason: end.why}
	}
	return prepared, err
}

// deepCopy returns a deep copy, because a session edits and masks its records in place.
func deepCopy[Record store.Detail | []store.Group](record Record) (copied Record) {
	// These types are made to be stored as JSON, so neither call can fail.
	encoded, _ := json.Marshal(record)
	_ = json.Unmarshal(encoded, &copied)
	return copied
}

func (w *stageRun) execute(ctx context.Context, answer Answer) *ending {
	s := w.stage
	dir := stateDir(s.app, s.Triage.Root)
	lock, err := lockState(ctx, dir)
	if err != nil {
		return systemFailure(err)
	}
	if lock == nil {
		return busy.because("another triage command is at work in %s; wait for it to end", s.Triage.Root)
	}
	defer func() { _ = lock.Close() }()
	w.projectState, err = loadState(dir)
	if err != nil {
		return systemFailure(err)
	}
	if w.wasKilled() {
		return w.recoverFromKill()
	}
	if w.Revision != s.revision {
		return busy.because("another triage command ran in %s since the preview; try again", s.Triage.Root)
	}
	for range s.previewSteps {
		w.nextStep()
		w.endStep(store.Passed, "")
	}
	if end := s.checkAnswer(answer); end != nil {
		return end
	}
	w.updateTriage(func(t *store.Triage) { t.Approve = "" })
	return s.action(ctx, w)
}

// checkAnswer returns nil if the stage may act on this answer. Otherwise it returns how the stage ends.
func (s *Stage) checkAnswer(answer Answer) *ending {
	hash := s.Triage.Approve
	approve := s.command + " --approve " + hash
	switch {
	case s.earlyEnding != nil:
		return s.earlyEnding
	case hash == "":
		return nil
	case answer.DryRun && s.unsendable != nil:
		return dryRun.because("nothing was sent; a real run would stop, because %s", s.unsendable.why)
	case answer.DryRun:
		return dryRun.because("nothing was sent or changed").withNext(approve)
	case s.unsendable != nil:
		return s.unsendable
	case answer.Declined:
		return declined.because("nothing was sent or changed")
	case answer.Hash == "":
		return approvalNeeded.because("nothing was sent or changed; approve the preview by its hash").withNext(approve)
	case !strings.EqualFold(strings.TrimSpace(answer.Hash), hash):
		return approvalMismatch.because("the approved hash is not that of this preview, so nothing was sent or changed").
			withNext(approve)
	}
	return nil
}

func (w *stageRun) nextStep() {
	w.step++
	w.StartStep(w.Step(w.step))
}

func (w *stageRun) endStep(status store.Status, reason string, findings ...store.Finding) {
	step := w.Step(w.step)
	step.Status, step.Reason = status, reason
	w.EndStep(step, findings...)
}

func (w *stageRun) updateTriage(edit func(*store.Triage)) {
	w.Update(func(_ *store.Run, detail *store.Detail) { edit(detail.Triage) })
}

func (w *stageRun) showGroups(groups ...store.Group) {
	w.Update(func(_ *store.Run, detail *store.Detail) { detail.Groups = deepCopy(groups) })
}

// recordEnding records the stage's ending in the run, and in the step that is still in progress.
func (w *stageRun) recordEnding(end *ending) {
	if w.step > 0 && w.Step(w.step).Status == store.Running {
		status := end.status
		if status == store.Incomplete {
			status = store.Unverified
		}
		w.endStep(status, fmt.Sprint(end.outcome, ": ", end.reason))
	}
	w.Update(func(run *store.Run, detail *store.Detail) {
		run.Outcome = end.outcome
		run.ReasonCode = end.reason
		detail.Triage.Next = end.next
	})
}

// ForcedOutcome returns the outcome that the stage will have whatever the answer, and why. Both are empty if the stage
// can act.
func (s *Stage) ForcedOutcome() (outcome, why string) {
	for _, end := range []*ending{s.earlyEnding, s.unsendable} {
		if end != nil {
			return end.outcome, end.why
		}
	}
	return "", ""
}
