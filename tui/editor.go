package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

const starterFlow = `goal: What the test shows
steps:
  - title: The first step
    do: What to do, in plain words
    criteria: [What must be true]
`

// draftPath is the file that holds the editor's text until it is stored or discarded, so that a mistake never
// loses it.
func (d *designer) draftPath() string {
	flowName := strings.TrimPrefix(project.Key(d.project), d.project.ID)
	dir := ".draft" + strings.ReplaceAll(flowName, "/", "-")
	return filepath.Join(d.ui.app.Store.ProjectWorkDir(d.project.ID), dir, "flow.yaml")
}

func (d *designer) openEditor() tea.Cmd {
	path := d.draftPath()
	return fetch(d.ui, func() (bool, error) {
		_, err := os.Stat(path)
		return err == nil, nil
	}, func(kept bool) tea.Cmd {
		if !kept {
			return d.startDraft()
		}
		d.ui.showDialog("Go on with your draft?", "An earlier edit was not stored, and its text was kept.",
			key("e enter", "Edit the draft", d.runEditor).hint("edit the draft"),
			key("s", "Start from the stored flow", d.startDraft).hint("start afresh"))
		return nil
	})
}

func (d *designer) startDraft() tea.Cmd {
	path, source := d.draftPath(), starterFlow
	if d.revision.Number > 0 {
		source = cmp.Or(d.revision.Source, d.flow().YAML())
	}
	return fetch(d.ui, func() (bool, error) {
		return true, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(source), 0o600))
	}, func(bool) tea.Cmd { return d.runEditor() })
}

func (d *designer) runEditor() tea.Cmd {
	return d.ui.runEditor(d.draftPath(), func(err error) tea.Cmd {
		if err != nil {
			return d.keepDraft(err)
		}
		return d.storeDraft()
	})
}

// editFile opens one of the user's own files in the editor. proctor itself does not write to it.
func (ui *appModel) editFile(path string, then func() tea.Cmd) tea.Cmd {
	return ui.runEditor(path, func(err error) tea.Cmd {
		if err != nil {
			return ui.showError(err)
		}
		return then()
	})
}

func (ui *appModel) runEditor(path string, then func(error) tea.Cmd) tea.Cmd {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	// As git does, let the shell read the variable, which may hold arguments.
	cmd := exec.CommandContext(ui.ctx, "sh", "-c", editor+` "$1"`, "sh", path)
	return ui.withStorePaused(tea.ExecProcess(cmd, func(err error) tea.Msg {
		return resultMsg(func() tea.Cmd {
			ui.resumeStore()
			if err != nil {
				err = fmt.Errorf("the editor %q ended with %w; set $EDITOR to the one that you want", editor, err)
			}
			return then(err)
		})
	}))
}

func (d *designer) storeDraft() tea.Cmd {
	path := d.draftPath()
	p := d.project
	base := d.revision
	var inputErr error
	return fetch(d.ui, func() (change project.Change, err error) {
		var source string
		source, _, inputErr = yamlfile.Read(path, flow.MaxFileSize)
		if inputErr == nil {
			change, inputErr = project.PrepareText(p, base, source, "edited in the editor")
		}
		return change, nil
	}, func(change project.Change) tea.Cmd {
		switch {
		case inputErr != nil:
			return d.keepDraft(inputErr)
		case change.Diff() == nil:
			d.ui.showSuccess("Nothing was changed")
			return d.discardDraft()
		}
		return d.confirmAndCommit(change, func(store.Revision) tea.Cmd { return d.discardDraft() })
	})
}

func (d *designer) keepDraft(inputErr error) tea.Cmd {
	d.ui.queuedInput = nil
	question := d.ui.showDialog("The flow was not stored",
		capitalize(inputErr.Error())+"\n\nYour text is kept, also if you close this.",
		key("e enter", "Edit it again", d.runEditor).hint("edit again"),
		key("d", "Discard the text", d.discardDraft).hint("discard"),
		key("esc", "Keep the text for later", noCmd(func() {})).hint("later"))
	question.isError = true
	return nil
}

func (d *designer) discardDraft() tea.Cmd {
	path := d.draftPath()
	return fetch(d.ui, func() (bool, error) {
		return true, os.RemoveAll(filepath.Dir(path))
	}, func(bool) tea.Cmd { return d.load() })
}
