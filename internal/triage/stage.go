// Package triage diagnoses failing Playwright tests and repairs them, in stages
// with a stop after each. Diagnosis, Fix, Validation and Rollback each return
// a Stage: a preview that has sent nothing and changed nothing. Its Run takes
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
	// Payload is the exact body of the request, if the stage has one. Several have a line each.
	Payload []byte
	Notices []string

	app   *app.App
	asker *asker
	title string
	// command runs the stage again from a shell.
	command string
	// steps are the titles of what act does, and done those of what the preview did.
	done, steps []string
	revision    int
	// stop is set if the preview already knows how the stage ends; unsendable, if it knows that of a real run only.
	stop, unsendable *ending
	act              func(ctx context.Context, w *work) *ending
}

// Answer is the user's answer to a preview.
type Answer struct {
	// Hash approves what has that hash.
	Hash     string
	DryRun   bool
	Declined bool
}

// work is a stage that is running, with the project's lock held.
type work struct {
	*worker.Session
	*dossier
	stage *Stage
	// step is the number of the step in progress, or of the last to end.
	step int
}

// newStage returns a nil dossier if the stage is already stopped.
func newStage(a *app.App, title, root string) (*Stage, *dossier) {
	s := &Stage{app: a, title: title, Detail: store.Detail{Groups: []store.Group{}, Triage: &store.Triage{Root: root}}}
	d, err := loadDossier(dossierDir(a, root))
	if err != nil {
		s.stop = broken(err)
		return s, nil
	}
	s.revision = d.Revision
	if d.killed() {
		// Run recovers, unless the command that wrote the journal is still at work.
		s.stop = busy.because("another triage command was at work in %s; try again", root)
		return s, nil
	}
	return s, d
}

// NeedsApproval gives the hash that Run needs. It is empty if the stage will end without one.
func (s *Stage) NeedsApproval() string {
	if s.stop != nil || s.unsendable != nil {
		return ""
	}
	return s.Triage.Approve
}

// Run carries out the stage in this process. started, if set, is called once the run is stored.
// It leaves the preview as it is, since a screen may be drawing that meanwhile.
func (s *Stage) Run(ctx context.Context, answer Answer, started func(store.Run)) (store.Result, error) {
	plan, err := s.plan(answer)
	if err != nil {
		return store.Result{}, err
	}
	return worker.Run(ctx, s.app, plan, started)
}

func projectAt(a *app.App, root string) (store.Project, error) {
	return project.ForOrigin(a, root, filepath.Base(root), func(p *store.Project) {
		p.Repos = []store.Repo{project.LocalRepo(root)}
	})
}

func (s *Stage) plan(answer Answer) (worker.PreparedRun, error) {
	p, err := projectAt(s.app, s.Triage.Root)
	plan := worker.PreparedRun{Project: p, Run: store.Run{Kind: store.KindTriage, Title: s.title, Notices: slices.Clone(s.Notices)}, Detail: copyOf(s.Detail)}
	for _, title := range slices.Concat(s.done, s.steps) {
		plan.Steps = append(plan.Steps, store.Step{ID: strings.ReplaceAll(strings.ToLower(title), " ", "-"), Title: title})
	}
	plan.Execute = func(ctx context.Context, session *worker.Session) worker.Ending {
		w := &work{Session: session, stage: s}
		end := w.execute(ctx, answer)
		w.conclude(end)
		return worker.Ending{Status: end.status, Reason: end.why}
	}
	return plan, err
}

// copyOf shares no memory with a record. A session edits and masks its records in place.
func copyOf[Record store.Detail | []store.Group](record Record) (copied Record) {
	// These types are made to be stored as JSON, so neither call can fail.
	encoded, _ := json.Marshal(record)
	_ = json.Unmarshal(encoded, &copied)
	return copied
}

func (w *work) execute(ctx context.Context, answer Answer) *ending {
	s := w.stage
	dir := dossierDir(s.app, s.Triage.Root)
	lock, err := lockDossier(ctx, dir)
	if err != nil {
		return broken(err)
	}
	if lock == nil {
		return busy.because("another triage command is at work in %s; wait for it to end", s.Triage.Root)
	}
	defer func() { _ = lock.Close() }()
	if w.dossier, err = loadDossier(dir); err != nil {
		return broken(err)
	}
	if w.killed() {
		return w.recoverFromKill()
	}
	if w.Revision != s.revision {
		return busy.because("another triage command ran in %s since the preview; try again", s.Triage.Root)
	}
	for range s.done {
		w.nextStep()
		w.endStep(store.Passed, "")
	}
	if end := s.gate(answer); end != nil {
		return end
	}
	w.amend(func(t *store.Triage) { t.Approve = "" })
	return s.act(ctx, w)
}

// gate returns how the stage ends if it may not act.
func (s *Stage) gate(answer Answer) *ending {
	hash := s.Triage.Approve
	approve := s.command + " --approve " + hash
	switch {
	case s.stop != nil:
		return s.stop
	case hash == "":
		return nil
	case answer.DryRun && s.unsendable != nil:
		return dryRun.because("nothing was sent; a real run would stop, because %s", s.unsendable.why)
	case answer.DryRun:
		return dryRun.because("nothing was sent or changed").then(approve)
	case s.unsendable != nil:
		return s.unsendable
	case answer.Declined:
		return declined.because("nothing was sent or changed")
	case answer.Hash == "":
		return approvalNeeded.because("nothing was sent or changed; approve the preview by its hash").then(approve)
	case !strings.EqualFold(strings.TrimSpace(answer.Hash), hash):
		return approvalMismatch.because("the approved hash is not that of this preview, so nothing was sent or changed").then(approve)
	}
	return nil
}

func (w *work) nextStep() {
	w.step++
	w.StartStep(w.Step(w.step))
}

func (w *work) endStep(status store.Status, reason string, findings ...store.Finding) {
	step := w.Step(w.step)
	step.Status, step.Reason = status, reason
	w.EndStep(step, findings...)
}

func (w *work) amend(edit func(*store.Triage)) {
	w.Update(func(_ *store.Run, detail *store.Detail) { edit(detail.Triage) })
}

func (w *work) show(groups ...store.Group) {
	w.Update(func(_ *store.Run, detail *store.Detail) { detail.Groups = copyOf(groups) })
}

// conclude gives the step in progress the stage's own ending.
func (w *work) conclude(end *ending) {
	if w.step > 0 && w.Step(w.step).Status == store.Running {
		status := end.status
		if status == store.Incomplete {
			status = store.Unverified
		}
		w.endStep(status, fmt.Sprint(end.outcome, ": ", end.reason))
	}
	w.Update(func(run *store.Run, detail *store.Detail) {
		run.Outcome, run.ReasonCode, detail.Triage.Next = end.outcome, end.reason, end.next
	})
}

// Obstacle gives the outcome that the stage will have whatever the answer, and why. Both are empty if it can act.
func (s *Stage) Obstacle() (outcome, why string) {
	for _, end := range []*ending{s.stop, s.unsendable} {
		if end != nil {
			return end.outcome, end.why
		}
	}
	return "", ""
}
