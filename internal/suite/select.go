package suite

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// IsSuiteRun reports whether the paths should be run as a suite, and not as one file by itself.
func IsSuiteRun(paths []string) bool {
	if len(paths) != 1 {
		return true
	}
	path, err := resolvePath(paths[0])
	if err != nil || paths[0] == "-" {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || enclosingSuite(filepath.Dir(path)) != "")
}

// locate returns the one suite that contains the paths, and the paths resolved.
func locate(paths []string) (*Suite, []string, error) {
	if len(paths) == 0 {
		paths = []string{Find()}
		if paths[0] == "" {
			return nil, nil, app.BadInputf("there is no suite here; name a FILE or a folder, or start one with `proctor init`")
		}
	}
	var resolved, dirs, suites []string
	for _, given := range paths {
		path, err := resolvePath(given)
		info, statErr := os.Stat(path)
		if err != nil || statErr != nil {
			return nil, nil, app.BadInputf("there is no file or folder %s; check the path", given)
		}
		dir := path
		if !info.IsDir() {
			dir = filepath.Dir(path)
		}
		if suiteFile(dir) == path {
			path = dir
		}
		resolved = append(resolved, path)
		dirs = append(dirs, dir)
		suites = append(suites, enclosingSuite(dir))
	}
	suites = slices.Compact(slices.Sorted(slices.Values(suites)))
	if len(suites) > 1 {
		return nil, nil, app.BadInputf("the paths do not all lie in one suite; run each suite by itself")
	}
	dir := suites[0]
	if dir == "" {
		// With no suite file, the suite is the deepest folder that contains all the paths.
		dir = dirs[0]
		for slices.ContainsFunc(dirs, func(other string) bool { return !disk.Within(dir, other) }) {
			dir = filepath.Dir(dir)
		}
		// `proctor test .` at the root means the suite that the repository has.
		if found := Find(); len(resolved) == 1 && resolved[0] == dir && found != "" && disk.Within(dir, found) {
			dir, resolved = found, []string{found}
		}
	}
	s, err := Load(dir)
	return s, resolved, err
}

// entriesAt returns the entries at or under the paths, sorted by name, and notices about files that will not be run.
func (s *Suite) entriesAt(paths []string) (chosen []Entry, notices []string, err error) {
	var entries []Entry
	var strays []string
	// Files that are named outside a suite may be anywhere, so their folder is not searched.
	if s.File != "" || slices.ContainsFunc(paths, isDir) {
		entries, strays, err = s.Entries()
		if err != nil {
			return nil, nil, err
		}
	}
	byName := map[string]Entry{}
	for _, path := range paths {
		if !isDir(path) {
			e, err := s.entryFor(entries, path)
			if other, taken := byName[e.Name]; err == nil && taken && other.Path != e.Path {
				err = app.BadInputf("%s and %s would both be the flow %q; rename one",
					s.Relative(other.File()), s.Relative(path), e.Name)
			}
			if err != nil {
				return nil, nil, err
			}
			byName[e.Name] = e
			continue
		}
		found := false
		for _, e := range entries {
			if disk.Within(path, e.File()) {
				byName[e.Name] = e
				found = true
			}
		}
		if !found {
			return nil, nil,
				app.BadInputf(
					"%s has no flows; name them NAME.flow.yaml and plans NAME.plan.txt, or start a suite with `proctor init`",
					s.Relative(path),
				)
		}
		if len(strays) > 0 && path == s.Dir {
			notices = append(notices, strayNotice(strays))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		chosen = append(chosen, byName[name])
	}
	return chosen, notices, nil
}

func strayNotice(strays []string) string {
	return fmt.Sprintf(
		"Not run: %s. A flow's name ends in %s and a plan's in .plan.txt, and links to folders are not followed.",
		strings.Join(text.FirstFew(strays, 5), ", "),
		flowSuffix,
	)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readAll reads every entry. If any file is broken, it returns an error that names the first few.
func (s *Suite) readAll(entries []Entry) (flows []LoadedFlow, err error) {
	const maxErrors = 10
	var broken []error
	for _, e := range entries {
		loaded, err := s.Read(e)
		flows = append(flows, loaded)
		if err != nil && len(broken) < maxErrors {
			broken = append(broken, err)
		}
	}
	return flows, app.BadInput(errors.Join(broken...))
}

// withTags keeps the flows that have any of the tags. Each tag must select something, so that a misspelt one is
// noticed.
func withTags(flows []LoadedFlow, tags []string) ([]LoadedFlow, error) {
	if len(tags) == 0 {
		return flows, nil
	}
	var known []string
	for _, f := range flows {
		known = append(known, f.Flow.Tags...)
	}
	has := func(tags []string, tag string) bool {
		return slices.ContainsFunc(tags, func(t string) bool { return strings.EqualFold(t, strings.TrimSpace(tag)) })
	}
	for _, tag := range tags {
		if len(known) == 0 {
			return nil, app.BadInputf("no flow has the tag %q, or any other; add \"tags: [%[1]s]\" to those that should", tag)
		}
		if !has(known, tag) {
			return nil, app.BadInputf("no flow has the tag %q; the tags are: %s", tag,
				strings.Join(text.FirstFew(slices.Compact(slices.Sorted(slices.Values(known))), 20), ", "))
		}
	}
	return slices.DeleteFunc(flows, func(f LoadedFlow) bool {
		return !slices.ContainsFunc(tags, func(tag string) bool { return has(f.Flow.Tags, tag) })
	}), nil
}

// environmentOf names the environment under which a run of p is stored.
func environmentOf(p store.Project) string {
	return store.Run{Environment: p.File.Environment, Overrides: p.File.Overrides}.Where()
}

// notPassed keeps the flows whose last run in the environment did not pass, and those that a later, stopped run of
// the suite did not reach.
func notPassed(a *app.App, p store.Project, flows []LoadedFlow) ([]LoadedFlow, error) {
	where := environmentOf(p)
	last, err := a.Store.LastRuns(p.ID, where, namesOf(flows))
	if err != nil {
		return nil, err
	}
	if err := addUnreached(a, p.ID, where, last); err != nil {
		return nil, err
	}
	wasRun := slices.ContainsFunc(flows, func(f LoadedFlow) bool {
		_, ran := last[f.Name]
		return ran
	})
	flows = slices.DeleteFunc(flows, func(f LoadedFlow) bool {
		run, ran := last[f.Name]
		return !ran || run.Status == store.Passed && stillKnown(a, run, p.File.Known)
	})
	switch {
	case !wasRun:
		return nil,
			app.BadInputf(
				"--failed selects nothing: these flows have not been run here in this environment; run them without it first",
			)
	case len(flows) == 0:
		return nil,
			app.BadInputf("--failed selects nothing: each of these flows passed when it was last run in this environment")
	}
	return flows, nil
}

// addUnreached updates last for the flows that a recent run of the suite selected but did not reach. That run then
// counts as their last.
func addUnreached(a *app.App, projectID, where string, last map[string]store.Run) error {
	const recent = 20
	runs, err := a.Store.Runs(store.RunFilter{ProjectID: projectID, Kind: store.KindSuite, Limit: recent})
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.Where() != where || run.Status == store.Passed {
			continue
		}
		steps, err := a.Store.Steps(run)
		if err != nil {
			return err
		}
		for _, step := range steps {
			if last[step.ID].Started.Before(run.Started) {
				last[step.ID] = run
			}
		}
	}
	return nil
}

// inShard returns one shard's flows. They are assigned in turn, by name, so every machine splits them the same way.
func inShard(flows []LoadedFlow, shard, shards int) (own []LoadedFlow, err error) {
	if shards == 0 {
		return flows, nil
	}
	for i := shard - 1; i < len(flows); i += shards {
		own = append(own, flows[i])
	}
	if len(own) == 0 {
		return nil, app.BadInputf("shard %d/%d selects nothing, with only %s to share out; use fewer shards",
			shard, shards, text.Count(len(flows), "flow"))
	}
	return own, nil
}

func namesOf(flows []LoadedFlow) (names []string) {
	for _, f := range flows {
		names = append(names, f.Name)
	}
	return names
}
