package rules

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
)

const notLocal = "the path must be relative to the project and stay inside it"

var insideProject = Rule{InsideProject, "Paths stay inside the project.", func(d *difference) decision {
	if d.is(fileChanged) && !filepath.IsLocal(d.change.Path) {
		return cannotJudge(notLocal)
	}
	return noDecision
}}

// realPath gives the real path of file, relative to root.
func realPath(root, file string) (string, *Violation) {
	refuse := func(rule, message string) (string, *Violation) {
		return "", &Violation{File: file, Rule: rule, Message: message}
	}
	name := filepath.FromSlash(strings.ReplaceAll(file, `\`, "/"))
	if !filepath.IsLocal(name) {
		return refuse(InsideProject, notLocal)
	}
	realRoot, err := filepath.Abs(root)
	if err == nil {
		realRoot, err = filepath.EvalSymlinks(realRoot)
	}
	if err != nil {
		return refuse(InsideProject, "the project folder cannot be read: "+err.Error())
	}
	target, err := filepath.EvalSymlinks(filepath.Join(realRoot, name))
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(UniqueMatch, "there is no such file in the project")
	} else if err != nil {
		return refuse(InsideProject, err.Error())
	}
	name, isInside := disk.Relative(realRoot, target)
	if !isInside {
		return refuse(InsideProject, "a symbolic link leads out of the project")
	}
	return filepath.ToSlash(name), nil
}
