package playwright

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// ConfigIn gives the name of the Playwright config in a folder: the one that Playwright would choose, or else
// the only one.
func ConfigIn(dir fs.FS) string {
	for _, extension := range []string{"ts", "js", "mts", "mjs", "cts", "cjs"} {
		if name := "playwright.config." + extension; fileExists(dir, name) {
			return name
		}
	}
	if names, _ := fs.Glob(dir, "playwright*.config.*"); len(names) == 1 {
		return names[0]
	}
	return ""
}

func fileExists(dir fs.FS, name string) bool {
	_, err := fs.Stat(dir, name)
	return err == nil
}

// NamesConfig reports whether the report names the config that ran the tests.
// One from merge-reports names none, or one that may have been written only for merging.
func (r *Report) NamesConfig() bool {
	return r.ConfigFile != "" && !strings.Contains(path.Base(r.ConfigFile), "merge")
}

// completeMerged fills in the project folder and the config, which a merged report lacks, from the project's files.
func (r *Report) completeMerged(project fs.FS) {
	if !r.NamesConfig() {
		r.ProjectDir = r.likeliestProjectDir(project)
		if config := ConfigIn(project); config != "" {
			r.ConfigFile = path.Join(r.ProjectDir, config)
		}
	}
	for i := range r.Tests {
		r.rebaseStacks(&r.Tests[i])
	}
}

// likeliestProjectDir is the folder, at or above TestDir, from which most tests are found in the project.
func (r *Report) likeliestProjectDir(project fs.FS) string {
	var files []string
	for i := range r.Tests {
		files = append(files, r.Tests[i].File)
	}
	files = sortedUnique(files)
	best, most := r.ProjectDir, 1
	// below is the path from dir down to TestDir.
	below := ""
	for dir := r.TestDir; dir != path.Dir(dir); dir = path.Dir(dir) {
		found := 0
		for _, file := range files {
			if fileExists(project, path.Join(below, file)) {
				found++
			}
		}
		if found >= most {
			best, most = dir, found
		}
		below = path.Join(path.Base(dir), below)
	}
	return best
}

// rebaseStacks rewrites the paths of a shard that ran in another folder than the merge did.
func (r *Report) rebaseStacks(test *Test) {
	own, ok := r.InProject(path.Join(r.TestDir, test.File))
	if !ok {
		return
	}
	for _, attempt := range test.Attempts {
		for i, e := range attempt.Errors {
			for _, place := range e.Stack {
				if dir, isOwn := strings.CutSuffix(place.File, "/"+own); isOwn && dir != r.ProjectDir {
					attempt.Errors[i].Stack = rebasePlaces(e.Stack, dir, r.ProjectDir)
				}
			}
		}
	}
}

func rebasePlaces(stack []Place, from, to string) (places []Place) {
	for _, place := range stack {
		if name, ok := recordedUnder(from, place.File); ok {
			place.File = path.Join(to, name)
		}
		places = append(places, place)
	}
	return slices.Compact(places)
}
