package project

import (
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

// Change is a validated edit of a flow that is not saved yet. One that has Files needs the user's approval.
type Change struct {
	Flow    flow.Flow
	Summary string
	// Notices name the criteria that lost their pinned checks by being reworded.
	Notices []string

	project store.Project
	base    store.Revision
	edits   []fileEdit
}

// Prepare validates next as the revision after base, and computes the edit of the flow's file, if it has one.
func Prepare(p store.Project, base store.Revision, next flow.Flow, summary string) (Change, error) {
	c := Change{Summary: text.Line(summary), project: p, base: base}
	c.Flow, c.Notices = flow.Revise(base.Flow, next)
	return c.withFileEdit(base.Source, base.Flow)
}

// PrepareText is like Prepare, for the YAML that the user typed. A file gets that very text, comments included.
func PrepareText(p store.Project, base store.Revision, source, summary string) (Change, error) {
	typed, err := parseSource(source)
	if err != nil {
		return Change{}, app.BadInput(err)
	}
	c := Change{Summary: summary, project: p, base: base}
	c.Flow, c.Notices = flow.Revise(base.Flow, typed)
	return c.withFileEdit(source, typed)
}

// PrepareWithSuiteSteps is like Prepare, for a flow as Whole returns it. The flow is taken as it is, without
// flow.Revise. A change to the suite's setup or teardown is written to the suite's file.
func PrepareWithSuiteSteps(p store.Project, base store.Revision, whole flow.Flow, summary string) (Change, error) {
	c := Change{Flow: whole, Summary: summary, project: p, base: base}
	if p.File != nil {
		var around flow.Flow
		c.Flow, around = splitWhole(p, whole)
		if !around.Equal(WithSuiteSteps(p, flow.Flow{})) {
			edit, err := editSuite(p, around)
			if err != nil {
				return c, err
			}
			c.edits = []fileEdit{edit}
		}
	}
	return c.withFileEdit(base.Source, base.Flow)
}

// withFileEdit validates c.Flow, and adds the edit that turns source into it. written is the flow that source holds.
func (c Change) withFileEdit(source string, written flow.Flow) (Change, error) {
	if err := CheckFlow(c.project, c.Flow); err != nil || c.project.File == nil {
		return c, err
	}
	if err := WithSuiteSteps(c.project, c.Flow).Validate(); err != nil {
		return c, app.BadInputf("with the suite's setup and teardown around it: %w", err)
	}
	edit, err := editFile(c.project, c.base, source, written, c.Flow)
	if edit.after != edit.before {
		c.edits = append(c.edits, edit)
	}
	return c, err
}

// Files names the files that Save would write.
func (c Change) Files() (paths []string) {
	for _, edit := range c.edits {
		paths = append(paths, ShortPath(edit.path))
	}
	return paths
}

// Diff returns what Save would change in the files, or in the stored flow if there is no file. It is nil if nothing
// would change.
func (c Change) Diff() (diff []flow.DiffLine) {
	if c.project.File == nil {
		return flow.Diff(c.base.Flow, c.Flow)
	}
	for _, edit := range c.edits {
		// Both versions have been parsed already, so decoding cannot fail.
		was, _ := yamlfile.Text(edit.before)
		now, _ := yamlfile.Text(edit.after)
		diff = slices.Concat(diff, flow.DiffFile(ShortPath(edit.path), was, now))
	}
	return diff
}

// Save stores the change, unless the flow has been changed elsewhere since its base was read.
func (c Change) Save(a *app.App) (store.Revision, error) {
	if c.project.File == nil {
		return a.Store.SaveFlow(c.project.ID, c.base.Number, c.Flow, c.Summary)
	}
	if err := writeFiles(c.edits); err != nil {
		return store.Revision{}, err
	}
	return readFlowFile(a, c.project)
}

// SaveFlow calls Prepare and Save, for a change that needs no approval or already has it.
func SaveFlow(
	a *app.App, p store.Project, base store.Revision, next flow.Flow, summary string,
) (saved store.Revision, notices []string, err error) {
	c, err := Prepare(p, base, next, summary)
	if err == nil {
		saved, err = c.Save(a)
	}
	return saved, c.Notices, err
}

// Undo removes the newest revision of a stored flow. It returns that revision and the one that is now current.
func Undo(a *app.App, p store.Project) (undone, current store.Revision, err error) {
	if p.File != nil {
		return undone, current, app.BadInputf("proctor keeps no earlier versions of a file; use git: `git restore -p %s`",
			text.ShellWord(ShortPath(p.File.Path)))
	}
	return a.Store.UndoFlow(p.ID)
}
