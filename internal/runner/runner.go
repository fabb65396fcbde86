// Package runner carries out a flow. It starts the flow's services, and for each step it runs the checks, sends
// the agent if one is needed, and asks the judge.
//
// A run starts at Prepare, which plans it, and run.execute carries it out. run.runStep is the path of one step,
// and attempt.decide is the rule for that step's status.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// DefaultJobs is how many parallel steps run at once.
const DefaultJobs = 4

// Options says what to run, and how. Only Project is required.
type Options struct {
	Project store.Project
	// Flow is run in place of the project's present flow.
	Flow *flow.Flow
	// FromFile says that Flow is what flow.Parse gave, and so is valid. It is kept as the project's flow.
	FromFile bool
	// ResumeFrom is the id of a run whose passed steps are carried over.
	ResumeFrom string
	// TeardownOf is the id of an earlier run. If it is set, only that run's unfinished teardown steps are run.
	TeardownOf string

	Coder string
	Jobs  int
	// Steps limits the run to these steps, each an id or a number.
	Steps     []string
	Explore   bool
	MaxCost   float64
	Timeout   time.Duration
	FailOn    store.Severity
	NoSandbox bool
	Scheduled bool

	// Lines gives each step's position in its file, by the step's id.
	Lines map[string]StepLines

	// Notices are shown before the first step.
	Notices []string
	// Spent and Began are the cost and the start of generating the flow, which count against MaxCost and Timeout.
	Spent cost.Usage
	Began time.Time
}

// WithDefaultsFrom returns o with its unset coder, limits and FailOn taken from an earlier run.
func (o Options) WithDefaultsFrom(earlier store.Run) Options {
	asked := earlier.Asked
	o.Coder = cmp.Or(o.Coder, asked.Coder, earlier.Coder)
	o.FailOn = cmp.Or(o.FailOn, earlier.FailOn)
	o.Jobs = cmp.Or(o.Jobs, asked.Jobs)
	o.MaxCost = cmp.Or(o.MaxCost, asked.MaxCost)
	o.Timeout = cmp.Or(o.Timeout, asked.Timeout())
	return o
}

// Start begins a run in a process of its own.
func Start(o Options) (store.Run, error) { return worker.Launch(store.KindFlow, o) }

// Prepare checks the options and plans the run. The worker process calls it for runs of the flow kind.
func Prepare(ctx context.Context, a *app.App, o Options) (worker.PreparedRun, error) {
	WarmUp()
	plan, err := (&run{app: a, Options: o}).prepare(ctx)
	// From here the worker mostly waits for processes and servers. With more threads, each
	// request would wake several of them, which costs more than the work that they share.
	runtime.GOMAXPROCS(1)
	return plan, err
}

// delayFirstCollection lets the heap reach 40 MiB before it is first collected. Reading a long flow makes garbage
// quickly, and a heap that starts at 4 MiB would be collected five times on the way.
var delayFirstCollection = sync.OnceFunc(func() {
	usual := debug.SetGCPercent(1000)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
})

// WarmUp starts the slow preparations for a flow's run. Call it as early as possible; further calls do no harm.
func WarmUp() {
	delayFirstCollection()
	// Finding the sandbox starts a process, which can go on while the flow is read.
	go sandbox.Detect()
}

// prepare validates the options, and returns the records and the function that the worker needs for the run.
func (r *run) prepare(ctx context.Context) (worker.PreparedRun, error) {
	a, o := r.app, r.Options
	if err := r.resolve(); err != nil {
		return worker.PreparedRun{}, err
	}
	record := store.Run{
		Kind: store.KindFlow, Title: r.flow.Goal, Sandbox: string(r.sandboxLevel), FailOn: cmp.Or(o.FailOn, store.High),
		Scheduled: o.Scheduled, Partial: r.chosen != nil, ResumedFrom: o.ResumeFrom, TeardownOf: o.TeardownOf,
		Usage: o.Spent, SupervisorUsage: o.Spent,
		Asked: store.Asked{
			Coder: o.Coder, Jobs: o.Jobs, MaxCost: o.MaxCost, TimeoutSeconds: o.Timeout.Seconds(),
		},
	}
	r.describeTarget(&record)
	var err error
	r.models, err = newModels(ctx, a, o)
	if err != nil {
		return worker.PreparedRun{}, err
	}
	if r.needsAgent() {
		if err := r.models.load(); app.IsBadInput(err) {
			return worker.PreparedRun{}, err
		}
		r.models.describe(&record)
	}
	var steps []store.Step
	for i, step := range r.flow.AllSteps() {
		_, phase := r.flow.StepAt(i)
		steps = append(steps,
			store.Step{ID: step.ID, Title: step.Title, Phase: phase, File: o.Lines[step.ID].File, Line: o.Lines[step.ID].Step})
	}
	return worker.PreparedRun{
		Project: r.Project, Run: record, Steps: steps,
		Detail:  store.Detail{Flow: &r.maskedFlow, Variables: projectEnvDigest(r.Project), Unique: r.unique},
		Timeout: o.Timeout, Began: o.Began, MaxCost: o.MaxCost, Execute: r.execute,
	}, nil
}

// resolve turns the options into the flow, the steps and the sandbox to use.
func (r *run) resolve() (err error) {
	if r.Flow != nil {
		r.flow = *r.Flow
	} else {
		revision, err := project.Flow(r.app, r.Project)
		if err != nil {
			return err
		}
		r.flow = project.WithSuiteSteps(r.Project, revision.Flow)
	}
	if file := r.Project.File; file != nil && r.suiteEnv == nil {
		// In a suite's run the suite starts the environment's services. A flow that runs alone must start them
		// itself.
		r.flow.Services = slices.Concat(file.Services, r.flow.Services)
	}
	// Each of these reads the whole flow, which may hold thousands of checks.
	var reading sync.WaitGroup
	reading.Go(func() { r.maskedFlow = r.flow.Masked(r.app.Masker(r.Project).Mask) })
	err = cmp.Or(r.acceptFlow(), app.CheckSecrets(r.Project))
	r.capturePositions = firstCaptures(r.flow)
	reading.Wait()
	if err != nil {
		return err
	}
	if r.FromFile {
		r.Project.Plan = ""
	}
	r.chosen, err = chooseSteps(r.flow, r.Steps)
	if err != nil {
		return err
	}
	switch {
	case r.TeardownOf != "":
		err = r.choosePendingTeardown()
	case r.ResumeFrom != "":
		r.earlier, err = loadResumable(r.app, r.ResumeFrom, r.maskedFlow, r.isChosen)
	}
	if err != nil {
		return err
	}
	r.unique = newUnique()
	if r.earlier != nil && !r.earlier.tornDown {
		r.unique = cmp.Or(r.earlier.Unique, r.unique)
		r.earlierLog, err = resumeLog(r.app, r.earlier.ID).Entries()
		if err != nil {
			return err
		}
	}
	if err := r.useEarlierVariables(); err != nil {
		return err
	}
	r.unsetVariables = project.UnsetVariables(r.app, r.Project, r.flow)
	r.sandboxLevel, err = app.SandboxLevel(r.NoSandbox)
	return err
}

// acceptFlow validates the flow. One that came from a file is also stored as the project's flow.
func (r *run) acceptFlow() error {
	if !r.FromFile {
		return project.CheckFlow(r.Project, r.flow)
	}
	if err := project.CheckAgainstProject(r.Project, r.flow); err != nil {
		return err
	}
	return saveFileFlow(r.app, r.Project, *r.Flow)
}

// FindSteps returns the indexes in AllSteps that refs name.
func FindSteps(f flow.Flow, refs []string) (map[int]bool, error) {
	found, steps := map[int]bool{}, f.AllSteps()
	for _, ref := range refs {
		index := slices.IndexFunc(steps, func(s flow.Step) bool { return strings.EqualFold(s.ID, strings.TrimSpace(ref)) })
		if number, err := strconv.Atoi(ref); index < 0 && err == nil && number <= len(steps) {
			index = number - 1
		}
		if index < 0 {
			return nil, app.BadInputf("the flow has no step %q; give a step's id, or a number from 1 to %d", ref, len(steps))
		}
		found[index] = true
	}
	return found, nil
}

// chooseSteps returns the steps that refs name, with setup and teardown; nil means every step.
func chooseSteps(f flow.Flow, refs []string) (map[int]bool, error) {
	chosen, err := FindSteps(f, refs)
	if err != nil || len(chosen) == 0 {
		return nil, err
	}
	all := len(f.AllSteps())
	for i := range all {
		if _, phase := f.StepAt(i); phase != flow.PhaseTest {
			chosen[i] = true
		}
	}
	switch len(chosen) {
	case all:
		return nil, nil
	case all - len(f.Steps):
		return nil,
			app.BadInputf("--step names only setup or teardown, which are always run; name a test step, from %d to %d",
				len(f.Setup)+1, len(f.Setup)+len(f.Steps))
	}
	return chosen, nil
}

func (r *run) isChosen(index int) bool { return r.chosen == nil || r.chosen[index] }

func (r *run) chosenTestCount() int { return len(r.chosen) - len(r.flow.Setup) - len(r.flow.Teardown) }

// needsAgentAt reports whether a step needs an agent even if its checks hold. A trial tests only the checks, so in
// a trial an agent does just the steps that have none.
func (r *run) needsAgentAt(index int) bool {
	step, phase := r.flow.StepAt(index)
	if r.onTrialStep != nil {
		return len(step.Checks) == 0
	}
	return r.Explore && phase == flow.PhaseTest || len(step.Uncovered()) > 0
}

func (r *run) needsAgent() bool {
	for i := range r.flow.AllSteps() {
		if r.isChosen(i) && r.needsAgentAt(i) {
			return true
		}
	}
	return false
}

// openingNotices returns the notices to show before the first step.
func (r *run) openingNotices() []string {
	notices := slices.Clone(r.Notices)
	if r.sandboxLevel == sandbox.None {
		notices = append(notices,
			"No sandbox: steps could change any file that you can. The repositories are compared before and after.")
	}
	if r.chosen != nil && r.TeardownOf == "" {
		notices = append(notices,
			fmt.Sprintf("This run is partial: it takes %d of the flow's %d steps.", r.chosenTestCount(), len(r.flow.Steps)))
	}
	if r.needsAgent() {
		notices = append(notices, r.models.costCapNotice())
	}
	notices = append(notices, project.AdviceForUnset(r.unsetVariables))
	return slices.DeleteFunc(notices, func(n string) bool { return n == "" })
}
