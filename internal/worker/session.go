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
	backlog  *backlog
	id       string
	safe     func(string) string
	maxCost  float64
	parent   *Session

	grace context.Context
	// stop ends the work; halt ends the grace after it as well.
	stop, halt context.CancelCauseFunc
	// cleanup ends only with a second request to cancel. While cleaning is set, the run's limits do not apply.
	cleanup  context.Context
	cleaning atomic.Bool

	mu      sync.Mutex
	run     store.Run
	detail  store.Detail
	steps   map[stepKey]store.Step
	failure error
}

func begin(a *app.App, plan Plan) (*Session, error) {
	s := &Session{
		app: a, id: cmp.Or(plan.Run.ID, store.NewID()), safe: a.Safe(plan.Project), maxCost: plan.MaxCost, parent: plan.Parent, run: plan.Run, detail: plan.Detail,
		steps: map[stepKey]store.Step{},
	}
	s.run.ID, s.run.ProjectID, s.run.ProjectName = s.id, plan.Project.ID, plan.Project.Name
	s.run.Status, s.run.Started = store.Running, time.Now()
	s.change(func(*store.Run, *store.Detail) {})
	for i, step := range plan.Steps {
		step.Number, step.Visit, step.Status = i+1, 1, store.Pending
		scrub(&step, s.Safe)
		s.steps[stepKey{step.Number, 1}] = step
	}
	var err error
	s.recorder, err = a.Store.Begin(s.run, s.Steps(), s.detail)
	return s, err
}

// ID is the run's id.
func (s *Session) ID() string { return s.id }

// Safe gives text as the session would store it.
func (s *Session) Safe(raw string) string { return s.safe(raw) }

// Grace outlasts a first request to cancel, so that the judge can read what there is.
func (s *Session) Grace() context.Context { return s.grace }

// CleanUp returns the context for undoing what the run did. Until done is called,
// the run's timeout and cost cap are set aside; only a second request to cancel ends it.
func (s *Session) CleanUp() (ctx context.Context, done func()) {
	s.cleaning.Store(true)
	return s.cleanup, func() { s.cleaning.Store(false) }
}

// Halt stops the run at once, and the run that it is part of. Teardown still follows.
func (s *Session) Halt(cause error) {
	s.halt(cause)
	if s.parent != nil {
		s.parent.Halt(cause)
	}
}

// Emit appends to the transcript, and returns the event as it was stored.
func (s *Session) Emit(event store.Event) store.Event {
	event.Time, event.Text, event.Reason, event.Tool = time.Now(), s.Safe(event.Text), s.Safe(event.Reason), text.Line(event.Tool)
	s.backlog.addEvent(event)
	return event
}

// WriteSoon has write done in a moment, and before the next step is stored. If it fails, the run stops.
func (s *Session) WriteSoon(write func() error) { s.backlog.addWrite(write) }

// Flush returns once all events, and all that WriteSoon was given, are written.
func (s *Session) Flush() { s.backlog.flush() }

func (s *Session) checkWrite(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.check(err)
}

// Say puts a line of proctor's own in the transcript.
func (s *Session) Say(line string) { s.Emit(store.Event{Kind: store.EventNotice, Text: line}) }

// Progress shows a passing status line.
func (s *Session) Progress(line string) { s.Emit(store.Event{Kind: store.EventProgress, Text: line}) }

// Notice is Say for a line that the report must carry too.
func (s *Session) Notice(line string) {
	s.Emit(store.Event{Kind: store.EventNotice, Text: line, Kept: true})
	s.Update(func(run *store.Run, _ *store.Detail) { run.Notices = append(run.Notices, line) })
}

// Update changes the run's summary now, and its detail when the run ends.
func (s *Session) Update(edit func(*store.Run, *store.Detail)) {
	s.change(edit)
	s.save(nil, nil)
	s.Emit(store.Event{Kind: store.EventRun})
}

func (s *Session) change(edit func(*store.Run, *store.Detail)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.run, &s.detail)
	scrub(&s.run, s.Safe)
	scrub(&s.detail, s.Safe)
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
		*account, run.Usage = account.Plus(usage), run.Usage.Plus(usage)
		s.keepCap(run.Usage)
	})
}

func (s *Session) keepCap(spent cost.Usage) {
	switch {
	case s.maxCost == 0 || s.cleaning.Load():
	case spent.Dollars >= s.maxCost:
		s.halt(fmt.Errorf("the run reached its --max-cost of $%g, having spent %s", s.maxCost, spent.Money()))
	case spent.Unpriced:
		s.halt(fmt.Errorf("a call came back with no known cost, so --max-cost of $%g cannot be kept", s.maxCost))
	}
}

// Step returns the first visit of the step with this number.
func (s *Session) Step(number int) store.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps[stepKey{number, 1}]
}

// Steps returns every visit of every step, in the plan's order.
func (s *Session) Steps() []store.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.steps), func(a, b store.Step) int {
		return cmp.Or(a.Number-b.Number, a.Visit-b.Visit)
	})
}

// StartStep marks a step as running, and returns it so.
func (s *Session) StartStep(step store.Step) store.Step {
	step.Status, step.Reason, step.Started = store.Running, "", time.Now()
	s.note(step)
	return step
}

func (s *Session) note(step store.Step) {
	scrub(&step, s.Safe)
	s.backlog.flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.check(s.recorder.Note(s.run, step))
	s.announce(step)
}

// EndStep stores a step's result with its findings, which need an ID. It
// returns them as the project knows them: new or not, ignored or not.
func (s *Session) EndStep(step store.Step, findings ...store.Finding) []store.Finding {
	step.Ended = time.Now()
	if len(findings) == 0 && !step.Started.IsZero() {
		s.note(step)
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
	scrub(&steps, s.Safe)
	scrub(&findings, s.Safe)
	s.backlog.flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	known, err := s.recorder.Save(s.run, steps, findings)
	s.check(err)
	for _, step := range steps {
		s.announce(step)
	}
	return known
}

// announce makes a stored step known to the run and its followers. The caller holds mu.
func (s *Session) announce(step store.Step) {
	s.steps[stepKey{step.Number, step.Visit}] = step
	s.check(s.recorder.Append(store.Event{
		Time: time.Now(), Kind: store.EventStep, Step: step.Number, Visit: step.Visit, Text: step.Title, Status: step.Status, Reason: step.Reason,
		Phase: step.Phase, Flaky: step.Flaky, Known: step.Known,
	}))
}

// check stops the run at the first failure to record it. The caller holds mu.
func (s *Session) check(err error) {
	if err != nil && s.failure == nil {
		s.failure = err
		s.halt(err)
	}
}

// Result is the run as it stands.
func (s *Session) Result() store.Result {
	stored, err := s.app.Store.Result(s.id)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.check(err)
	stored.Run, stored.Detail = s.run, s.detail
	return stored
}
