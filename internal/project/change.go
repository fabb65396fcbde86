package project

import (
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

// Change is an edit of a flow that has been checked, and is not saved yet. The user must approve one that has Files.
type Change struct {
	Flow    flow.Flow
	Summary string
	// Notices name the criteria that lost their pinned checks by being reworded.
	Notices []string

	project store.Project
	base    store.Revision
	edits   []fileEdit
}

// Prepare checks next as the revision after base, and works out what it changes in the flow's file, if it has one.
func Prepare(p store.Project, base store.Revision, next flow.Flow, summary string) (Change, error) {
	c := Change{Summary: text.Line(summary), project: p, base: base}
	c.Flow, c.Notices = flow.Revise(base.Flow, next)
	return c.planned(base.Source, base.Flow)
}

// PrepareText is Prepare for a whole flow as the user typed it. A file keeps that text, comments and all.
func PrepareText(p store.Project, base store.Revision, source, summary string) (Change, error) {
	typed, err := parseSource(source)
	if err != nil {
		return Change{}, app.BadInput(err)
	}
	c := Change{Summary: summary, project: p, base: base}
	c.Flow, c.Notices = flow.Revise(base.Flow, typed)
	return c.planned(source, typed)
}

// PrepareWhole is Prepare for a flow as Whole gives it, taken exactly as it is. A change to the suite's own steps goes to the suite's file.
func PrepareWhole(p store.Project, base store.Revision, whole flow.Flow, summary string) (Change, error) {
	c := Change{Flow: whole, Summary: summary, project: p, base: base}
	if p.File != nil {
		var around flow.Flow
		if c.Flow, around = split(p, whole); !around.Equal(Whole(p, flow.Flow{})) {
			edit, err := editSuite(p, around)
			if err != nil {
				return c, err
			}
			c.edits = []fileEdit{edit}
		}
	}
	return c.planned(base.Source, base.Flow)
}

// planned checks the flow, and adds the edit that leads to it from source, which says written.
func (c Change) planned(source string, written flow.Flow) (Change, error) {
	if err := CheckFlow(c.project, c.Flow); err != nil || c.project.File == nil {
		return c, err
	}
	if err := Whole(c.project, c.Flow).Validate(); err != nil {
		return c, app.BadInputf("with the suite's setup and teardown around it: %w", err)
	}
	edit, err := editFile(c.project, c.base, source, written, c.Flow)
	if edit.now != edit.was {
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

// Diff is what Save would change: the files' own lines, or else those of the stored flow. It is nil if nothing would.
func (c Change) Diff() (diff []flow.DiffLine) {
	if c.project.File == nil {
		return flow.Diff(c.base.Flow, c.Flow)
	}
	for _, edit := range c.edits {
		// Both have been parsed, so they are text.
		was, _ := yamlfile.Text(edit.was)
		now, _ := yamlfile.Text(edit.now)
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
	return readFile(a, c.project)
}

// SaveFlow is Prepare and Save, for a change that needs no approval or has it.
func SaveFlow(a *app.App, p store.Project, base store.Revision, next flow.Flow, summary string) (saved store.Revision, notices []string, err error) {
	c, err := Prepare(p, base, next, summary)
	if err == nil {
		saved, err = c.Save(a)
	}
	return saved, c.Notices, err
}

// Undo takes back the newest revision of a stored flow, and returns it with the one now in force.
func Undo(a *app.App, p store.Project) (undone, present store.Revision, err error) {
	if p.File != nil {
		return undone, present, app.BadInputf("proctor keeps no earlier versions of a file; use git: `git restore -p %s`", text.ShellWord(ShortPath(p.File.Path)))
	}
	return a.Store.UndoFlow(p.ID)
}
