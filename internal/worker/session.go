package worker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

type stepKey struct{ number, visit int }

// Session records a run in progress. All that passes through it is masked and
// freed of control sequences. If the store fails, the session stops the run, so
// its methods return no errors. It is safe for concurrent use.
type Session struct {
	app      *app.App
	recorder *store.Recorder
	buffer   *writeBuffer
	id       string
	safe     func(string) string
	maxCost  float64
	parent   *Session

	graceCtx context.Context
	// cancelWork ends the context of the work. cancelGrace ends graceCtx as well.
	cancelWork, cancelGrace context.CancelCauseFunc
	// cleanupCtx ends only with a second request to cancel. While cleaningUp is set, the run's limits do not apply.
	cleanupCtx context.Context
	cleaningUp atomic.Bool

	mu       sync.Mutex
	run      store.Run
	detail   store.Detail
	steps    map[stepKey]store.Step
	storeErr error
}

func beginSession(a *app.App, plan PreparedRun) (*Session, error) {
	s := &Session{
		app: a, id: cmp.Or(plan.Run.ID, store.NewID()), safe: a.Safe(plan.Project),
		maxCost: plan.MaxCost, parent: plan.Parent, run: plan.Run, detail: plan.Detail,
		steps: map[stepKey]store.Step{},
	}
	s.run.ID, s.run.ProjectID, s.run.ProjectName = s.id, plan.Project.ID, plan.Project.Name
	s.run.Status = store.Running
	s.run.Started = time.Now()
	s.updateInMemory(func(*store.Run, *store.Detail) {})
	for i, step := range plan.Steps {
		step.Number = i + 1
		step.Visit = 1
		step.Status = store.Pending
		maskStrings(&step, s.Safe)
		s.steps[stepKey{step.Number, 1}] = step
	}
	var err error
	s.recorder, err = a.Store.Begin(s.run, s.Steps(), s.detail)
	return s, err
}

// ID is the run's id.
func (s *Session) ID() string { return s.id }

// Safe returns text as the session would store it: masked, and without control sequences.
func (s *Session) Safe(raw string) string { return s.safe(raw) }

// GraceContext returns a context that survives a first request to cancel, so that the judge can still rule on
// the output so far.
func (s *Session) GraceContext() context.Context { return s.graceCtx }

// StartCleanup returns the context for undoing what the run did. Until done is called,
// the run's timeout and cost cap are set aside; only a second request to cancel ends it.
func (s *Session) StartCleanup() (ctx context.Context, done func()) {
	s.cleaningUp.Store(true)
	return s.cleanupCtx, func() { s.cleaningUp.Store(false) }
}

// Halt stops the run at once, and the run that it is part of. Teardown still follows.
func (s *Session) Halt(cause error) {
	s.cancelGrace(cause)
	if s.parent != nil {
		s.parent.Halt(cause)
	}
}

// Emit appends to the transcript, and returns the event as it was stored.
func (s *Session) Emit(event store.Event) store.Event {
	event.Time = time.Now()
	event.Text = s.Safe(event.Text)
	event.Reason = s.Safe(event.Reason)
	event.Tool = text.Line(event.Tool)
	s.buffer.add(event)
	return event
}

// StopIfUnwritten takes the outcome of writing one of the run's files. An error stops the run.
func (s *Session) StopIfUnwritten(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopOnError(err)
}

// Say puts a line of proctor's own in the transcript.
func (s *Session) Say(line string) { s.Emit(store.Event{Kind: store.EventNotice, Text: line}) }

// Progress shows a temporary status line.
func (s *Session) Progress(line string) { s.Emit(store.Event{Kind: store.EventProgress, Text: line}) }

// Notice is like Say, but the line also appears in the report.
func (s *Session) Notice(line string) {
	s.Emit(store.Event{Kind: store.EventNotice, Text: line, Kept: true})
	s.Update(func(run *store.Run, _ *store.Detail) { run.Notices = append(run.Notices, line) })
}

// Update applies edit. The run's summary is stored at once, and its detail when the run ends.
func (s *Session) Update(edit func(*store.Run, *store.Detail)) {
	s.updateInMemory(edit)
	s.save(nil, nil)
	s.Emit(store.Event{Kind: store.EventRun})
}

func (s *Session) updateInMemory(edit func(*store.Run, *store.Detail)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.run, &s.detail)
	maskStrings(&s.run, s.Safe)
	maskStrings(&s.detail, s.Safe)
}

// SpendCoder adds to the coder's cost, and stops the run at its cap.
func (s *Session) SpendCoder(usage cost.Usage) { s.spend(&s.run.CoderUsage, usage) }

// SpendSupervisor adds to the supervisor's cost, and stops the run at its cap.
func (s *Session) SpendSupervisor(usage cost.Usage) { s.spend(&s.run.SupervisorUsage, usage) }

func (s *Session) spend(account *cost.Usage, usage cost.Usage) {
	if usage == (cost.Usage{}) {
		return
	}
	if s.parent != nil && account == &s.run.CoderUsage {
		s.parent.SpendCoder(usage)
	} else if s.parent != nil {
		s.parent.SpendSupervisor(usage)
	}
	s.Update(func(run *store.Run, _ *store.Detail) {
		*account = account.Plus(usage)
		run.Usage = run.Usage.Plus(usage)
		s.enforceMaxCost(run.Usage)
	})
}

func (s *Session) enforceMaxCost(spent cost.Usage) {
	switch {
	case s.maxCost == 0 || s.cleaningUp.Load():
	case spent.Dollars >= s.maxCost:
		s.cancelGrace(fmt.Errorf("the run reached its --max-cost of $%g, having spent %s", s.maxCost, spent.Money()))
	case spent.Unpriced:
		s.cancelGrace(fmt.Errorf("a call came back with no known cost, so --max-cost of $%g cannot be kept", s.maxCost))
	}
}

// Step returns the first visit of the step with this number.
func (s *Session) Step(number int) store.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps[stepKey{number, 1}]
}

// Steps returns every visit of every step, ordered by step number and then by visit.
func (s *Session) Steps() []store.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.steps), func(a, b store.Step) int {
		return cmp.Or(a.Number-b.Number, a.Visit-b.Visit)
	})
}

// StartStep marks a step as running, and returns it so.
func (s *Session) StartStep(step store.Step) store.Step {
	step.Status = store.Running
	step.Reason = ""
	step.Started = time.Now()
	s.journalStep(step)
	return step
}

func (s *Session) journalStep(step store.Step) {
	maskStrings(&step, s.Safe)
	s.buffer.flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopOnError(s.recorder.Note(s.run, step))
	s.publishStep(step)
}

// EndStep stores a step's result with its findings, which need an ID. It
// returns them as the project knows them: new or not, ignored or not.
func (s *Session) EndStep(step store.Step, findings ...store.Finding) []store.Finding {
	step.Ended = time.Now()
	if len(findings) == 0 && !step.Started.IsZero() {
		s.journalStep(step)
		return nil
	}
	for i := range findings {
		findings[i].Step = step.ID
	}
	return s.save([]store.Step{step}, findings)
}

// SaveSteps stores steps as they are, in one transaction.
func (s *Session) SaveSteps(steps ...store.Step) {
	if len(steps) > 0 {
		s.save(steps, nil)
	}
}

func (s *Session) save(steps []store.Step, findings []store.Finding) []store.Finding {
	maskStrings(&steps, s.Safe)
	maskStrings(&findings, s.Safe)
	s.buffer.flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	known, err := s.recorder.Save(s.run, steps, findings)
	s.stopOnError(err)
	for _, step := range steps {
		s.publishStep(step)
	}
	return known
}

// publishStep records a stored step in the session, and appends its event for followers. The caller holds mu.
func (s *Session) publishStep(step store.Step) {
	s.steps[stepKey{step.Number, step.Visit}] = step
	s.stopOnError(s.recorder.Append(store.Event{
		Time: time.Now(), Kind: store.EventStep, Step: step.Number, Visit: step.Visit,
		Text: step.Title, Status: step.Status, Reason: step.Reason,
		Phase: step.Phase, Flaky: step.Flaky, Known: step.Known,
	}))
}

// stopOnError stops the run at the first failure to record it. The caller holds mu.
func (s *Session) stopOnError(err error) {
	if err != nil && s.storeErr == nil {
		s.storeErr = err
		s.cancelGrace(err)
	}
}

// Result returns the run so far.
func (s *Session) Result() store.Result {
	stored, err := s.app.Store.Result(s.id)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopOnError(err)
	stored.Run, stored.Detail = s.run, s.detail
	return stored
}
