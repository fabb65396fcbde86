package operation

import (
	"context"
	"os"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Start runs a stored project's flow. A project that `proctor test FILE` made holds only a copy of that
// file, so the file is read again: a pass of the copy would say nothing of what the file now asks for.
func Start(ctx context.Context, a *app.App, o runner.Options, progress func(string)) (store.Run, error) {
	path := project.FileOf(o.Project)
	if path == "" || o.Flow != nil {
		return runner.Start(o)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return runner.Start(o) // It was a temporary file, a pipe or standard input.
	}
	revision, err := a.Store.Flow(o.Project.ID)
	if err != nil {
		return store.Run{}, err
	}
	if o.Project.Plan == "" && revision.Number > 0 && revision.Summary != runner.FromFileSummary {
		o.Notices = append(o.Notices, "The project's flow was edited in proctor, and that was run in place of "+
			project.ShortPath(path)+".")
		return runner.Start(o)
	}
	source, err := text.ReadFile(path, flow.MaxFileSize)
	if err != nil {
		return store.Run{}, app.BadInput(err)
	}
	return TestFile(ctx, a, path, source, o, progress)
}

// Resume starts a run that continues an earlier one, with the flow as it is now.
func Resume(
	ctx context.Context, a *app.App, runRef string, o runner.Options, progress func(string),
) (store.Run, error) {
	o, err := runner.ResumeOptions(a, runRef, o)
	if err != nil {
		return store.Run{}, err
	}
	return Start(ctx, a, o, progress)
}
