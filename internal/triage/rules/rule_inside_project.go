package rules

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
)

var insideProject = Rule{InsideProject, "Paths stay inside the project.", func(d *difference) decision {
	if d.is(fileChanged) && !filepath.IsLocal(d.change.Path) {
		return cannotJudge("the path must be relative to the project and stay inside it")
	}
	return noDecision
}}

// realPath gives the real path of file, relative to root.
func realPath(root, file string) (string, *Violation) {
	name := filepath.FromSlash(strings.ReplaceAll(file, `\`, "/"))
	if !filepath.IsLocal(name) {
		return "", &Violation{File: file, Rule: InsideProject, Message: "the path must be relative to the project and stay inside it"}
	}
	realRoot, err := filepath.Abs(root)
	if err == nil {
		realRoot, err = filepath.EvalSymlinks(realRoot)
	}
	if err != nil {
		return "", &Violation{File: file, Rule: InsideProject, Message: "the project folder cannot be read: " + err.Error()}
	}
	target, err := filepath.EvalSymlinks(filepath.Join(realRoot, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", &Violation{File: file, Rule: UniqueMatch, Message: "there is no such file in the project"}
	} else if err != nil {
		return "", &Violation{File: file, Rule: InsideProject, Message: err.Error()}
	}
	name, err = filepath.Rel(realRoot, target)
	if err != nil || !filepath.IsLocal(name) {
		return "", &Violation{File: file, Rule: InsideProject, Message: "a symbolic link leads out of the project"}
	}
	return filepath.ToSlash(name), nil
}
