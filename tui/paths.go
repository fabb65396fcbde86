package tui

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
)

// expandPath expands ~ in a typed path as a shell would, and makes the path absolute.
func expandPath(path string) string {
	path, _ = filepath.Abs(disk.ExpandHome(os.Getenv("HOME"), path))
	return path
}

// expandOptionalPath is like expandPath, but returns "" for an empty field.
func expandOptionalPath(path string) string {
	path = strings.TrimSpace(path)
	if path == "" {
		return ""
	}
	return expandPath(path)
}
