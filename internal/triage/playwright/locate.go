package playwright

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// ConfigIn gives the name of the Playwright config in a folder: the one that Playwright would choose, or else the only one.
func ConfigIn(dir fs.FS) string {
	for _, extension := range []string{"ts", "js", "mts", "mjs", "cts", "cjs"} {
		if name := "playwright.config." + extension; has(dir, name) {
			return name
		}
	}
	if names, _ := fs.Glob(dir, "playwright*.config.*"); len(names) == 1 {
		return names[0]
	}
	return ""
}

func has(dir fs.FS, name string) bool {
	_, err := fs.Stat(dir, name)
	return err == nil
}

// NamesConfig reports whether the report names the config that ran the tests.
// One from merge-reports names none, or one that may have been written only for merging.
func (r *Report) NamesConfig() bool {
	return r.ConfigFile != "" && !strings.Contains(path.Base(r.ConfigFile), "merge")
}

// locate works out, from the project's files, what a merged report leaves unsaid.
func (r *Report) locate(project fs.FS) {
	if !r.NamesConfig() {
		r.ProjectDir = r.likeliestProjectDir(project)
		if config := ConfigIn(project); config != "" {
			r.ConfigFile = path.Join(r.ProjectDir, config)
		}
	}
	for i := range r.Tests {
		r.moveStacks(&r.Tests[i])
	}
}

// likeliestProjectDir is the folder, at or above TestDir, from which most tests are found in the project.
func (r *Report) likeliestProjectDir(project fs.FS) string {
	var files []string
	for i := range r.Tests {
		files = append(files, r.Tests[i].File)
	}
	files = unique(files)
	best, most := r.ProjectDir, 1
	for dir, below := r.TestDir, ""; dir != path.Dir(dir); dir, below = path.Dir(dir), path.Join(path.Base(dir), below) {
		found := 0
		for _, file := range files {
			if has(project, path.Join(below, file)) {
				found++
			}
		}
		if found >= most {
			best, most = dir, found
		}
	}
	return best
}

// moveStacks rewrites the paths of a shard that ran in another folder than the merge did.
func (r *Report) moveStacks(test *Test) {
	own, ok := r.InProject(path.Join(r.TestDir, test.File))
	if !ok {
		return
	}
	for _, attempt := range test.Attempts {
		for i, e := range attempt.Errors {
			for _, place := range e.Stack {
				if dir, isOwn := strings.CutSuffix(place.File, "/"+own); isOwn && dir != r.ProjectDir {
					attempt.Errors[i].Stack = moved(e.Stack, dir, r.ProjectDir)
				}
			}
		}
	}
}

func moved(stack []Place, from, to string) (places []Place) {
	for _, place := range stack {
		if name, ok := within(from, place.File); ok {
			place.File = path.Join(to, name)
		}
		places = append(places, place)
	}
	return slices.Compact(places)
}
