package variable

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Lookup finds a variable in a list of NAME=VALUE entries. The last entry wins, as it does for a new process.
func Lookup(env []string, name string) (value string, isSet bool) {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// Get is Lookup for callers to whom a variable that is not set is the same as an empty one.
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// FindProgram returns the path of a program as a process with env would find it from dir, or "".
func FindProgram(env []string, dir, name string) string {
	for _, folder := range filepath.SplitList(cmp.Or(Get(env, "PATH"), "/usr/bin:/bin")) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return found
		}
	}
	return ""
}
