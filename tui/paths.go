package tui

import (
	"os"
	"path/filepath"
	"strings"
)

// expandPath expands ~ in a typed path as a shell would, and makes the path absolute.
func expandPath(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, _ := os.UserHomeDir()
		path = home + path[1:]
	}
	path, _ = filepath.Abs(path)
	return path
}

// expandOptionalPath is like expandPath, but returns "" for an empty field.
func expandOptionalPath(path string) string {
	if path = strings.TrimSpace(path); path == "" {
		return ""
	}
	return expandPath(path)
}
