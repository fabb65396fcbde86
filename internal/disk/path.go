package disk

import (
	"path/filepath"
	"strings"
)

// Relative returns path as seen from dir, and whether path is dir or lies under it.
// It compares the names alone, and follows no links.
func Relative(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// Within reports whether path is dir or lies under it, as Relative does.
func Within(dir, path string) bool {
	_, inside := Relative(dir, path)
	return inside
}

// ExpandHome replaces a leading ~ with the home folder, as a shell does.
func ExpandHome(home, path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	return filepath.Join(home, path[1:])
}
