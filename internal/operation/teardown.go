package operation

import (
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Teardown starts the teardown that a run still owes. It prefers the flow as it is
// now, which may have corrected the step that failed, and has no masks in it.
func Teardown(a *app.App, runRef string, o runner.Options) (store.Run, error) {
	run, err := a.Store.Run(runRef)
	if err != nil {
		return store.Run{}, err
	}
	if current, err := currentFlow(a, run); err == nil {
		o.Flow = &current
	}
	return runner.Teardown(a, run.ID, o)
}

func currentFlow(a *app.App, run store.Run) (flow.Flow, error) {
	p, err := a.Store.Project(run.ProjectID)
	if err != nil {
		return flow.Flow{}, err
	}
	if p.Suite {
		s, entry, err := entryOf(p, run)
		if err != nil {
			return flow.Flow{}, err
		}
		p.File = &store.FlowFile{Setup: s.Setup, Teardown: s.Teardown}
		p = s.ProjectOf(p, entry)
	}
	if path := project.FileOf(p); path != "" {
		for _, file := range []string{path, flowBeside(path)} {
			if source, err := text.ReadFile(file, flow.MaxFileSize); err == nil && flow.LooksLikeFlow(file, source) {
				return flow.Parse(source)
			}
		}
	}
	revision, err := project.Flow(a, p)
	return project.WithSuiteSteps(p, revision.Flow), err
}

// CheckNoTeardownPending refuses the deletion of a project if one of its runs has not done its teardown.
func CheckNoTeardownPending(a *app.App, p store.Project) error {
	runs, err := a.Store.Runs(store.RunFilter{ProjectID: p.ID, Kind: store.KindFlow})
	for _, run := range runs {
		if run.Status == store.Passed {
			continue
		}
		steps, _ := a.Store.Steps(run) // A run that cannot be read cannot be torn down either.
		if len(store.Result{Run: run, Steps: steps}.TeardownOwed()) > 0 {
			return app.BadInputf(
				"run %s still owes its teardown; run it with `proctor run teardown %[1]s`, or delete the project anyway with --yes",
				run.ID,
			)
		}
	}
	return err
}
