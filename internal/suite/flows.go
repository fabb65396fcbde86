package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// MaxFlows is the most flows that one suite may have.
const MaxFlows = 10_000

const flowSuffix = ".flow.yaml"

var (
	fileKind     = lazy.Regexp(`(?i)\.(?:(flow)\.(?:ya?ml|json)|plan\.(?:txt|md))$`)
	misnamedFlow = lazy.Regexp(`\.(?:flow|plan)(?:\.|$)`)
	hasSteps     = lazy.Regexp(`(?m)^steps:`)
)

// Entry is one flow of a suite: a flow file, a plan, or a plan with its flow saved beside it.
type Entry struct {
	// Name is the path from the suite's folder, without a suffix such as ".flow.yaml".
	Name string
	// Path is the flow file, and Saved says whether it exists. Plan is empty if there is none.
	Path, Plan string
	Saved      bool
}

// File returns the file that a person would open: the flow if it is saved, and otherwise the plan.
func (e Entry) File() string {
	if e.Saved {
		return e.Path
	}
	return e.Plan
}

// Entries lists the suite's flows by name, without parsing them. strays lists what will not be run: files that look
// like flows but are not named as such, and links to folders.
func (s *Suite) Entries() (entries []Entry, strays []string, err error) {
	byName := map[string]Entry{}
	err = filepath.WalkDir(s.Dir, func(path string, file fs.DirEntry, err error) error {
		switch name := strings.ToLower(filepath.Base(path)); {
		case err != nil || path == s.Dir:
			return err
		case file.IsDir() && (isIgnoredName(name) || suiteFile(path) != ""):
			return filepath.SkipDir
		case file.IsDir() || isIgnoredName(name):
		case fileKind().MatchString(name):
			return s.addEntry(byName, path, fileKind().FindStringSubmatch(name)[1] != "")
		case file.Type()&fs.ModeSymlink != 0 && isDir(path), misnamedFlow().MatchString(name):
			strays = append(strays, s.Relative(path))
		case strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml"):
			if source, _ := text.ReadFile(path, flow.MaxFileSize); hasSteps().MatchString(source) {
				strays = append(strays, s.Relative(path))
			}
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entries = append(entries, byName[name])
	}
	return entries, strays, app.BadInput(err)
}

func (s *Suite) nameOf(path string) string {
	name, _ := filepath.Rel(s.Dir, path)
	if stem := fileKind().ReplaceAllString(name, ""); stem != name {
		return filepath.ToSlash(stem)
	}
	return filepath.ToSlash(strings.TrimSuffix(name, filepath.Ext(name)))
}

func (s *Suite) addEntry(byName map[string]Entry, path string, isFlow bool) error {
	name := s.nameOf(path)
	e := byName[name]
	switch {
	case isFlow && e.Saved && e.Path != path:
		return fmt.Errorf("%s and %s are both the flow %q; rename one", s.Relative(e.Path), s.Relative(path), name)
	case !isFlow && e.Plan != "" && e.Plan != path:
		return fmt.Errorf("%s and %s are both the plan %q; rename one", s.Relative(e.Plan), s.Relative(path), name)
	case isFlow:
		e.Path = path
		e.Saved = true
	case e.Saved:
		e.Plan = path
	default:
		e.Plan = path
		e.Path = filepath.Join(s.Dir, name+flowSuffix)
	}
	e.Name = name
	byName[name] = e
	if len(byName) > MaxFlows {
		return fmt.Errorf("%s has more than the limit of %d flows; split it into several suites", s.Relative(s.Dir), MaxFlows)
	}
	return nil
}

// entryFor returns the entry of a flow file or a plan, even if the file's name has none of the usual suffixes.
func (s *Suite) entryFor(entries []Entry, path string) (Entry, error) {
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Path == path && e.Saved || e.Plan == path }); i >= 0 {
		return entries[i], nil
	}
	source, err := text.ReadFile(path, flow.MaxFileSize)
	if err != nil {
		return Entry{}, app.BadInput(err)
	}
	name := s.nameOf(path)
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == name }) {
		name += filepath.Ext(path)
	}
	if flow.LooksLikeFlow(path, source) {
		return Entry{Name: name, Path: path, Saved: true}, nil
	}
	e := Entry{Name: name, Plan: path, Path: filepath.Join(s.Dir, name+flowSuffix)}
	_, err = os.Stat(e.Path)
	e.Saved = err == nil
	return e, nil
}

// LoadedFlow is an entry with its flow parsed. Flow is empty for a plan that has no saved flow.
type LoadedFlow struct {
	Entry
	Flow flow.Flow
	// PlanChanged means that the plan is no longer the one that the saved flow was made from.
	PlanChanged bool
	lines       map[string]runner.StepLines
}

// Read reads and validates an entry's flow.
func (s *Suite) Read(e Entry) (LoadedFlow, error) {
	loaded := LoadedFlow{Entry: e, lines: map[string]runner.StepLines{}}
	for id, lines := range s.lines {
		loaded.lines[id] = runner.StepLines{File: s.Relative(s.File), Lines: lines}
	}
	if !e.Saved {
		return loaded, nil
	}
	source, err := text.ReadFile(e.Path, flow.MaxFileSize)
	if err != nil {
		return loaded, app.BadInput(err)
	}
	f, lines, err := flow.ParseLines(source)
	for _, step := range slices.Concat(s.Setup, s.Teardown) {
		if own, taken := lines[step.ID]; taken {
			err = errors.Join(err, fmt.Errorf("line %d: a step of %s has the id %q too; give one of them another",
				own.Step, s.Relative(s.File), step.ID))
		}
	}
	if err != nil {
		return loaded, app.BadInputf("%s: %w", s.Relative(e.Path), err)
	}
	for id, own := range lines {
		loaded.lines[id] = runner.StepLines{File: s.Relative(e.Path), Lines: own}
	}
	loaded.Flow = f
	if e.Plan != "" && f.FromPlan != "" {
		plan, err := text.ReadFile(e.Plan, flow.MaxPlanSize)
		loaded.PlanChanged = err == nil && project.PlanDigest(plan) != f.FromPlan
	}
	return loaded, nil
}

// Project returns the stored project that holds the suite's history, with the variables and secrets of an environment.
// given holds what the command line adds: repositories, variables, secrets and notes.
func (s *Suite) Project(a *app.App, environment string, given store.Project) (store.Project, error) {
	name, err := s.Environment(environment)
	if err != nil {
		return store.Project{}, err
	}
	e := s.EnvironmentsMap[name]
	p, err := project.ForOrigin(a, s.Dir, s.Name, func(p *store.Project) {
		// The secrets' names are kept for a later teardown.
		p.Suite = true
		p.Repos = given.Repos
		p.Secrets = slices.Concat(s.Secrets, e.Secrets, given.Secrets)
		if len(p.Repos) == 0 {
			p.Repos = []store.Repo{project.LocalRepo(s.Root)}
		}
	})
	p.Notes = given.Notes
	p.Env = map[string]string{}
	maps.Copy(p.Env, e.Env)
	changed := maps.Clone(given.Env)
	maps.DeleteFunc(changed, func(name, value string) bool {
		was, set := e.Env[name]
		return set && was == value
	})
	maps.Copy(p.Env, changed)
	p.File = &store.FlowFile{
		SuiteFile: s.File, Environment: name, Overrides: project.OverridesLabel(a, p, changed),
		Services: e.Services, Setup: s.Setup, Teardown: s.Teardown, Known: s.Known,
	}
	return p, err
}

// ProjectOf returns a copy of p, which came from Project, that refers to one of the suite's flows.
func (s *Suite) ProjectOf(p store.Project, e Entry) store.Project {
	file := *p.File
	file.Path = e.Path
	file.Plan = e.Plan
	file.Name = e.Name
	file.Scope = "suite\x00" + s.Name + "\x00" + e.Name
	p.File = &file
	return p
}

// ForFile returns the project for a flow file or a plan, in an environment of its suite. inSuite is false if the file
// is in no suite. given is as for Project.
func ForFile(a *app.App, path, environment string, given store.Project) (p store.Project, inSuite bool, err error) {
	path, err = resolvePath(path)
	if err != nil {
		return p, false, app.BadInput(err)
	}
	dir := enclosingSuite(filepath.Dir(path))
	if dir == "" {
		return p, false, nil
	}
	s, err := Load(dir)
	if err != nil {
		return p, true, err
	}
	entries, _, err := s.Entries()
	if err != nil {
		return p, true, err
	}
	e, err := s.entryFor(entries, path)
	if err == nil {
		p, err = s.Project(a, environment, given)
	}
	if err != nil {
		return p, true, err
	}
	return s.ProjectOf(p, e), true, nil
}
