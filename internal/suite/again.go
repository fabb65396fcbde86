package suite

import (
	"cmp"
	"path/filepath"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/store"
)

// RerunOptions returns the options that repeat a suite's run, or the run of one of its flows, in the same
// environment and with the same limits. files, if given, limits it to those flows. They are named as in a run's
// record.
func RerunOptions(a *app.App, earlier store.Run, files []string) (Options, error) {
	// The overriding variables are stored only masked, and without them the run might test another system.
	if earlier.Overrides != "" {
		return Options{}, app.BadInputf("the run had variables of its own (%s); use `proctor test` with the same --env",
			earlier.Overrides)
	}
	whole, err := a.Store.Result(cmp.Or(earlier.SuiteRun, earlier.ID))
	if err != nil {
		return Options{}, err
	}
	s, given, err := suiteOfRun(a, earlier)
	if err != nil {
		return Options{}, err
	}
	o := Options{
		Dir: s.Dir, Environment: earlier.Environment, Retries: whole.Asked.Retries,
		Flow: runner.Options{Project: given}.WithDefaultsFrom(whole.Run),
	}
	switch {
	case len(files) > 0:
	case earlier.Kind != store.KindSuite:
		files = []string{earlier.File}
	case whole.Partial:
		for _, step := range whole.Steps {
			files = append(files, step.File)
		}
	default:
		files = []string{s.Dir}
	}
	for _, file := range files {
		o.Paths = append(o.Paths, s.absolutePath(file))
	}
	return o, nil
}

// suiteOfRun returns a run's suite. For the newest run, it also returns the repositories and secrets that it had; the
// store does not keep those of older runs.
func suiteOfRun(a *app.App, run store.Run) (s *Suite, given store.Project, err error) {
	p, err := a.Store.Project(run.ProjectID)
	if err != nil {
		return nil, given, err
	}
	newest, err := a.Store.Runs(store.RunFilter{ProjectID: p.ID, Kind: store.KindSuite, Limit: 1})
	if err != nil {
		return nil, given, err
	}
	if len(newest) > 0 && newest[0].ID == cmp.Or(run.SuiteRun, run.ID) {
		given.Repos = p.Repos
		given.Secrets = p.Secrets
	}
	s, err = Load(p.Origin)
	return s, given, err
}

// absolutePath is the reverse of Relative.
func (s *Suite) absolutePath(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(s.Root, filepath.FromSlash(file))
}
