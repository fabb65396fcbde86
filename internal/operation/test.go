package operation

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// TestFile starts a run of one flow or plan that is in no suite. source is the text of the file at path,
// or of standard input for "-". o.Project holds the repositories, variables, secrets and notes that the user named.
func TestFile(
	ctx context.Context, a *app.App, path, source string, o runner.Options, progress func(string),
) (store.Run, error) {
	if flow.LooksLikeFlow(path, source) && strings.TrimSpace(source) != "" {
		return worker.Launch(FlowFileJob, FlowFile{path, source, o})
	}
	plan, _, err := project.ReadSource(path, source)
	if err == nil {
		o.Project, err = projectFor(a, path, o.Project)
	}
	if err != nil {
		return store.Run{}, err
	}
	beside := flowBeside(path)
	saved, _ := text.ReadFile(beside, flow.MaxFileSize)
	if !strings.Contains(saved, "from_plan") {
		return runner.StartFromPlan(ctx, a, o, plan, progress)
	}
	f, err := parseForRun(beside, saved, &o)
	if err == nil {
		_, err = project.ExtractPlanSecrets(a, o.Project, plan, nil)
	}
	if err != nil {
		return store.Run{}, err
	}
	progress("using the plan's saved flow, " + beside)
	if f.FromPlan != project.PlanDigest(plan) {
		o.Notices = append(
			o.Notices,
			fmt.Sprintf(
				"The plan has changed since %s was made from it, and that flow was run. `proctor flow generate %s` makes it again.",
				beside,
				text.ShellWord(path),
			),
		)
	}
	o.Flow, o.FromFile = &f, true
	return runner.Start(o)
}

// FlowFileJob names PrepareFlowFile among a worker's jobs.
const FlowFileJob store.Kind = "flow-file"

// FlowFile is a flow file to run. The worker parses it, so that a long one is read once.
type FlowFile struct {
	Path, Source string
	Options      runner.Options
}

// PrepareFlowFile plans the run of a flow file.
func PrepareFlowFile(ctx context.Context, a *app.App, file FlowFile) (worker.PreparedRun, error) {
	runner.WarmUp()
	o := file.Options
	f, err := parseForRun(file.Path, file.Source, &o)
	if err == nil {
		o.Project, err = projectFor(a, file.Path, o.Project)
	}
	if err != nil {
		return worker.PreparedRun{}, err
	}
	o.Flow, o.FromFile = &f, true
	return runner.Prepare(ctx, a, o)
}

func projectFor(a *app.App, path string, given store.Project) (store.Project, error) {
	if len(given.Repos) == 0 {
		given.Repos = []store.Repo{project.LocalRepo(".")}
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return given, err
	}
	return project.ForFile(a, path, given)
}

// parseForRun tells the run where each step is written, so that CI can point at a failure's line.
func parseForRun(path, source string, o *runner.Options) (flow.Flow, error) {
	f, lines, err := flow.ParseLines(source)
	if err != nil {
		return f, app.BadInputf("%s: %w", path, err)
	}
	if folder, err := suite.Load(filepath.Dir(path)); err == nil && path != "-" {
		o.Lines = map[string]runner.StepLines{}
		for id, place := range lines {
			o.Lines[id] = runner.StepLines{File: folder.Relative(filepath.Join(folder.Dir, filepath.Base(path))), Lines: place}
		}
	}
	return f, nil
}
