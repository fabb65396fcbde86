package triage

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
)

// findRoot picks the project for a later stage: the one named, else the one
// that the current folder is in, else the one that triage last worked on.
func findRoot(a *app.App, named string) (string, error) {
	here, err := realDir(cmp.Or(named, "."))
	if err != nil || named != "" {
		return here, err
	}
	if root := ancestor(here, func(dir string) bool {
		return exists(filepath.Join(stateDir(a, dir), stateFileName))
	}); root != "" {
		return root, nil
	}
	entries, _ := os.ReadDir(statesDir(a))
	var latest time.Time
	for _, entry := range entries {
		dir := filepath.Join(statesDir(a), entry.Name())
		info, err := os.Stat(filepath.Join(dir, stateFileName))
		if err != nil || info.ModTime().Before(latest) {
			continue
		}
		if d, err := loadState(dir); err == nil && exists(d.Root) {
			here, latest = d.Root, info.ModTime()
		}
	}
	return here, nil
}

// realDir returns a folder's absolute path without symbolic links, so that each project has one name.
func realDir(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute + string(filepath.Separator))
	}
	if err != nil {
		return "", app.BadInputf("%s is not a folder; --root names the one that holds the Playwright config", dir)
	}
	return absolute, nil
}

// ancestor returns the nearest of dir and its parents that satisfies has, or "".
func ancestor(dir string, has func(dir string) bool) string {
	for ; !has(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func rootFlag(root string) string {
	if root == "" {
		return ""
	}
	return " --root " + text.ShellWord(root)
}
