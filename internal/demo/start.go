package demo

import (
	"context"
	"os"
	"path/filepath"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/store"
)

// Start runs the sample's pinned flow, which calls no model. With o.Coder set
// it starts from the plan in plain words instead.
func Start(ctx context.Context, a *app.App, o runner.Options, progress func(string)) (store.Run, error) {
	if _, err := a.CoderName(o.Coder, store.Project{}); err != nil {
		return store.Run{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return store.Run{}, err
	}
	sample, err := Prepare(filepath.Join(a.Settings.DataDir, "work", "sample-shop"), self)
	if err != nil {
		return store.Run{}, err
	}
	pinned := o.Coder == ""
	name := "demo-from-plan"
	if pinned {
		name = project.DemoOrigin
	}
	o.Project, err = project.ForOrigin(a, name, name, func(p *store.Project) {
		p.Repos = []store.Repo{project.LocalRepo(sample.Dir)}
		p.Env = sample.Env
		p.Coder = o.Coder
	})
	if err != nil {
		return store.Run{}, err
	}
	// The sample is proctor's own copy, so the demo may run without a sandbox. The run says so.
	if level, _ := sandbox.Detect(); level == sandbox.None {
		o.NoSandbox = true
	}
	o.Notices = []string{sample.Notice}
	if !pinned {
		return runner.StartFromPlan(ctx, a, o, sample.Plan, progress)
	}
	o.Notices = []string{
		"No model is used here. One would write the steps from a plan, explore, and find each bug's cause: `proctor demo --coder claude-code`.",
		sample.Notice,
	}
	o.Flow = &sample.Flow
	o.FromFile = true
	return runner.Start(o)
}
