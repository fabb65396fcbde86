package operation

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Target says whose flow is meant.
type Target struct {
	// Ref is a flow's file, a plan's file, or a project's name or id.
	Ref string
	// Environment and Given are for a file. Given holds the repositories, variables, secrets and notes that the
	// user named.
	Environment string
	Given       store.Project
}

// Open returns the project that stands for a file, or if there is no such file, the stored project of that name.
func Open(a *app.App, t Target) (store.Project, error) {
	if info, err := os.Stat(t.Ref); err != nil || !info.Mode().IsRegular() || isProjectBinary(a, t.Ref, info) {
		return openStored(a, t)
	}
	if p, inSuite, err := suite.ForFile(a, t.Ref, t.Environment, t.Given); inSuite || err != nil {
		return p, err
	}
	if t.Environment != "" {
		return store.Project{}, app.BadInputf("%s is in no suite, so it has no environments; give its variables with --env",
			t.Ref)
	}
	path, err := filepath.Abs(t.Ref)
	if err != nil {
		return store.Project{}, err
	}
	source, err := text.ReadFile(path, flow.MaxFileSize)
	if err != nil {
		return store.Project{}, app.BadInput(err)
	}
	file := &store.FlowFile{Path: path}
	if !flow.LooksLikeFlow(path, source) {
		file = &store.FlowFile{Path: flowBeside(path), Plan: path}
		if f, err := flow.ReadFile(file.Path); err == nil && f.FromPlan == "" {
			return store.Project{},
				app.BadInputf("the plan's flow would be saved as %s, which was not made from it; rename one of them",
					project.ShortPath(file.Path))
		}
	}
	p, err := project.AsLastRun(a, path, t.Given)
	p.File = file
	return p, err
}

// isProjectBinary reports whether the file is a program that a project was named after, such as ./shop.
func isProjectBinary(a *app.App, ref string, info os.FileInfo) bool {
	if info.Mode()&0o111 == 0 || filepath.Ext(ref) != "" {
		return false
	}
	_, err := a.Store.Project(ref)
	return err == nil
}

func openStored(a *app.App, t Target) (store.Project, error) {
	p, err := a.Store.Project(t.Ref)
	switch given := t.Given; {
	case errors.Is(err, store.ErrNotFound):
		return p, app.BadInputf("%w. Nor is it a flow's or a plan's file", err)
	case err != nil:
	case p.Suite:
		return p, project.SuiteProjectError(p)
	case t.Environment+given.Notes != "" || len(given.Repos)+len(given.Env)+len(given.Secrets) > 0:
		return p,
			app.BadInputf("%q is a project, and has its own repositories and variables; change them with `proctor project set`",
				p.Name)
	}
	return p, err
}

// Reopen returns p as it stands now.
func Reopen(a *app.App, p store.Project) (store.Project, error) {
	switch {
	case p.File == nil:
		return a.Store.Project(p.ID)
	case p.File.SuiteFile == "" || p.File.Overrides != "":
		return p, nil
	}
	path := p.File.Path
	if _, err := os.Stat(path); err != nil && p.File.Plan != "" {
		path = p.File.Plan
	}
	return Open(a, Target{Ref: path, Environment: p.File.Environment})
}

// flowBeside is where a plan's flow is saved: search.flow.yaml for search.plan.txt or search.txt.
func flowBeside(plan string) string {
	return strings.TrimSuffix(strings.TrimSuffix(plan, filepath.Ext(plan)), ".plan") + ".flow.yaml"
}

// ProjectOf returns the project by which a run's flow is edited, pinned or run again. In a suite it stands for
// the flow's file.
func ProjectOf(a *app.App, run store.Run) (store.Project, error) {
	p, err := a.Store.Project(run.ProjectID)
	if err != nil || !p.Suite || run.Kind != store.KindFlow {
		return p, err
	}
	s, entry, err := entryOf(p, run)
	switch {
	case err != nil:
		return p, err
	case run.Overrides != "":
		return p,
			app.BadInputf("the run had variables of its own (%s); use `proctor test` or `proctor flow` with the same --env",
				run.Overrides)
	}
	p, err = s.Project(a, run.Environment, store.Project{})
	if err != nil {
		return p, err
	}
	return s.ProjectOf(p, entry), nil
}

// entryOf finds a run's flow in the suite whose history p holds.
func entryOf(p store.Project, run store.Run) (*suite.Suite, suite.Entry, error) {
	s, err := suite.Load(p.Origin)
	if err != nil {
		return nil, suite.Entry{}, err
	}
	entries, _, err := s.Entries()
	i := slices.IndexFunc(entries, func(e suite.Entry) bool { return e.Name == run.Name })
	switch {
	case err != nil:
		return nil, suite.Entry{}, err
	case i < 0:
		return nil, suite.Entry{}, app.BadInputf("%s no longer has the flow %q", project.ShortPath(s.Dir), run.Name)
	}
	return s, entries[i], nil
}
