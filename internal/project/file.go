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
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

// readFlowFile returns the flow in p's file, or else the one that was made from its plan. A file always has revision
// 1, since git keeps its history.
func readFlowFile(a *app.App, p store.Project) (store.Revision, error) {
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

// ShortPath returns path relative to the current folder if it is inside it, and otherwise unchanged.
func ShortPath(path string) string {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	if relative, ok := disk.Relative(here, path); ok {
		return relative
	}
	return path
}

// fileEdit holds a file's content before and after an edit.
type fileEdit struct{ path, before, after string }

// editFile computes the edit that makes p's file hold next. It starts from text, which holds the flow written.
func editFile(p store.Project, base store.Revision, text string, written, next flow.Flow) (edit fileEdit, err error) {
	edit = fileEdit{p.File.Path, base.Source, next.YAML()}
	if text == "" {
		return edit, nil
	}
	edit.after, err = flow.Rewrite(text, written, next)
	if err != nil {
		return edit, app.BadInputf("%s: %w", ShortPath(edit.path), err)
	}
	if got, err := parseSource(edit.after); err != nil || !got.Equal(next) {
		return edit, errors.Join(fmt.Errorf("%s would not say what was meant; make the edit by hand", ShortPath(edit.path)),
			err)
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

// editSuite computes the edit that gives p's suite the setup and teardown of next.
func editSuite(p store.Project, next flow.Flow) (fileEdit, error) {
	path := p.File.SuiteFile
	before := WithSuiteSteps(p, flow.Flow{})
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

// splitWhole is the reverse of WithSuiteSteps. It separates a flow's own steps from its suite's setup and teardown.
func splitWhole(p store.Project, whole flow.Flow) (own, around flow.Flow) {
	setupEnd := len(p.File.Setup)
	teardownStart := len(whole.Teardown) - len(p.File.Teardown)
	own = whole
	own.Setup = slices.Clone(whole.Setup[setupEnd:])
	own.Teardown = slices.Clone(whole.Teardown[:teardownStart])
	return own, flow.Flow{Setup: whole.Setup[:setupEnd], Teardown: whole.Teardown[teardownStart:]}
}

// writeFiles writes all the edits, or none.
func writeFiles(edits []fileEdit) error {
	for i, edit := range edits {
		err := yamlfile.Replace(edit.path, edit.before, edit.after)
		if err == nil {
			continue
		}
		if errors.Is(err, yamlfile.ErrChanged) {
			err = fmt.Errorf("%s %w", ShortPath(edit.path), yamlfile.ErrChanged)
		}
		for _, done := range edits[:i] {
			err = errors.Join(err, yamlfile.Replace(done.path, done.after, done.before))
		}
		return app.BadInput(err)
	}
	return nil
}
