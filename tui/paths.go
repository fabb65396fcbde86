package tui

import (
	"os"
	"path/filepath"
	"strings"
)

// userPath reads a typed path as a shell would, and makes it absolute.
func userPath(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, _ := os.UserHomeDir()
		path = home + path[1:]
	}
	path, _ = filepath.Abs(path)
	return path
}

// typedPath leaves an empty field empty.
func typedPath(path string) string {
	if path = strings.TrimSpace(path); path == "" {
		return ""
	}
	return userPath(path)
}
