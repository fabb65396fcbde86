package suite

import (
	"cmp"
	"path/filepath"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/store"
)

// Again returns the options that repeat a suite's run, or the run of one of its flows, in the same environment and with
// the same limits. files, which are named as a run's record names them, narrow it to these flows.
func Again(a *app.App, earlier store.Run, files []string) (Options, error) {
	// They are stored only masked, and without them another system would be tested.
	if earlier.Overrides != "" {
		return Options{}, app.BadInputf("the run had variables of its own (%s); use `proctor test` with the same --env", earlier.Overrides)
	}
	whole, err := a.Store.Result(cmp.Or(earlier.SuiteRun, earlier.ID))
	if err != nil {
		return Options{}, err
	}
	s, given, err := suiteOf(a, earlier)
	if err != nil {
		return Options{}, err
	}
	o := Options{Dir: s.Dir, Environment: earlier.Environment, Retries: whole.Asked.Retries, Flow: runner.Options{Project: given}.Like(whole.Run)}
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
		o.Paths = append(o.Paths, s.absolute(file))
	}
	return o, nil
}

// suiteOf also returns the repositories and secrets that the run had. The store keeps those of the newest run alone.
func suiteOf(a *app.App, run store.Run) (s *Suite, given store.Project, err error) {
	p, err := a.Store.Project(run.ProjectID)
	if err != nil {
		return nil, given, err
	}
	newest, err := a.Store.Runs(store.RunFilter{ProjectID: p.ID, Kind: store.KindSuite, Limit: 1})
	if err != nil {
		return nil, given, err
	}
	if len(newest) > 0 && newest[0].ID == cmp.Or(run.SuiteRun, run.ID) {
		given.Repos, given.Secrets = p.Repos, p.Secrets
	}
	s, err = Load(p.Origin)
	return s, given, err
}

// absolute undoes Relative.
func (s *Suite) absolute(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(s.Root, filepath.FromSlash(file))
}
