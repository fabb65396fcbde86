package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

// readFile returns the flow in p's file, or else the one that was made from its plan. A file has one revision: git keeps the others.
func readFile(a *app.App, p store.Project) (store.Revision, error) {
	source, decoded, err := yamlfile.Read(p.File.Path, flow.MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) && p.File.Plan != "" {
		f, made, err := madeFromPlan(a, p)
		if !made {
			return store.Revision{}, err
		}
		return store.Revision{Number: 1, Summary: "made from the plan, and not saved yet", Flow: f}, nil
	}
	if err != nil {
		return store.Revision{}, app.BadInput(err)
	}
	f, err := flow.Parse(decoded)
	if err != nil {
		return store.Revision{}, app.BadInputf("%s: %w", ShortPath(p.File.Path), err)
	}
	return store.Revision{Number: 1, Summary: "read from its file", Flow: f, Source: source}, nil
}

// ShortPath gives a path from the current folder, if it lies there.
func ShortPath(path string) string {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// fileEdit is the bytes that a file has, and those that it is to have.
type fileEdit struct{ path, was, now string }

// editFile works out the edit that makes p's file say next. It starts from text, which says written.
func editFile(p store.Project, base store.Revision, text string, written, next flow.Flow) (edit fileEdit, err error) {
	edit = fileEdit{p.File.Path, base.Source, next.YAML()}
	if text == "" {
		return edit, nil
	}
	if edit.now, err = flow.Rewrite(text, written, next); err != nil {
		return edit, app.BadInputf("%s: %w", ShortPath(edit.path), err)
	}
	if got, err := parseSource(edit.now); err != nil || !got.Equal(next) {
		return edit, errors.Join(fmt.Errorf("%s would not say what was meant; make the edit by hand", ShortPath(edit.path)), err)
	}
	return edit, nil
}

func parseSource(source string) (flow.Flow, error) {
	decoded, err := yamlfile.Text(source)
	if err != nil {
		return flow.Flow{}, err
	}
	return flow.Parse(decoded)
}

// editSuite works out the edit that gives p's suite the setup and teardown of next.
func editSuite(p store.Project, next flow.Flow) (fileEdit, error) {
	path, before := p.File.SuiteFile, Whole(p, flow.Flow{})
	source, decoded, err := yamlfile.Read(path, flow.MaxFileSize)
	var written flow.Flow
	if err == nil {
		err = yamlfile.DecodeKnown(decoded, &written)
	}
	if err != nil || !written.WithIDs().Equal(before) {
		return fileEdit{}, fmt.Errorf("%s %w", ShortPath(path), yamlfile.ErrChanged)
	}
	edited, err := flow.Rewrite(source, before, next)
	if err != nil {
		return fileEdit{}, app.BadInputf("%s: %w", ShortPath(path), err)
	}
	return fileEdit{path, source, edited}, nil
}

// split is the reverse of Whole.
func split(p store.Project, whole flow.Flow) (own, around flow.Flow) {
	setupEnd, teardownStart := len(p.File.Setup), len(whole.Teardown)-len(p.File.Teardown)
	own = whole
	own.Setup, own.Teardown = slices.Clone(whole.Setup[setupEnd:]), slices.Clone(whole.Teardown[:teardownStart])
	return own, flow.Flow{Setup: whole.Setup[:setupEnd], Teardown: whole.Teardown[teardownStart:]}
}

// writeFiles writes all the edits, or none.
func writeFiles(edits []fileEdit) error {
	for i, edit := range edits {
		err := yamlfile.Replace(edit.path, edit.was, edit.now)
		if err == nil {
			continue
		}
		if errors.Is(err, yamlfile.ErrChanged) {
			err = fmt.Errorf("%s %w", ShortPath(edit.path), yamlfile.ErrChanged)
		}
		for _, done := range edits[:i] {
			err = errors.Join(err, yamlfile.Replace(done.path, done.now, done.was))
		}
		return app.BadInput(err)
	}
	return nil
}
