package tui

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// reportWidth keeps prose readable on a very wide terminal.
const reportWidth = 110

// reportScreen shows a run's report. The Markdown is rendered in a command, so that Update is not held up.
type reportScreen struct {
	document
	runID, markdown string
	// renderOptions are those of the rendering that is shown or under way.
	renderOptions report.RenderOptions
}

func newReportScreen(ui *appModel, run store.Run) *reportScreen {
	r := &reportScreen{
		runID:    run.ID,
		document: document{ui: ui, breadcrumbs: []string{run.ProjectName, runName(run), "report"}, title: "Report"},
	}
	r.content.add(dim.of("Laying out the report…"))
	r.actions = []binding{
		key("w", "Save the report as Markdown", r.askToSave).hint("save"),
		key("y", "Copy the report as Markdown", func() tea.Cmd {
			return ui.copyToClipboard("the report", r.markdown)
		}).hint("copy"),
	}
	return r
}

func (r *reportScreen) load() tea.Cmd {
	if r.markdown != "" {
		return r.onResize()
	}
	return fetch(r.ui, func() (string, error) {
		result, err := r.ui.app.Store.Suite(r.runID)
		return report.SuiteMarkdown(result), err
	}, func(markdown string) tea.Cmd {
		r.markdown = markdown
		return r.onResize()
	})
}

func (r *reportScreen) onResize() tea.Cmd {
	options := report.RenderOptions{Width: min(innerWidth(r.ui.width), reportWidth), Style: r.ui.theme.reportStyle()}
	if options == r.renderOptions || r.markdown == "" {
		return nil
	}
	r.renderOptions = options
	markdown := r.markdown
	return fetch(r.ui, func() (rows []line, err error) {
		rendered, err := report.Render(markdown, options)
		for row := range strings.SplitSeq(strings.Trim(rendered, "\n"), "\n") {
			rows = append(rows, parseStyledLine(row))
		}
		return rows, err
	}, func(rows []line) tea.Cmd {
		if options == r.renderOptions {
			r.content.rows = rows
		}
		return nil
	})
}

func (t theme) reportStyle() report.Style {
	switch {
	case t.ascii:
		return report.ASCII
	case t.colourless:
		return report.NoColor
	case t.isLight():
		return report.Light
	}
	return report.Dark
}

func (r *reportScreen) askToSave() tea.Cmd { return r.askForPath("proctor-report-" + r.runID + ".md") }

func (r *reportScreen) askForPath(path string) tea.Cmd {
	return r.ui.prompt("Save the report", "Write it as Markdown to:", path, "save", func(path string) tea.Cmd {
		return r.save(path, os.O_EXCL)
	})
}

func (r *reportScreen) save(typed string, openFlag int) tea.Cmd {
	var path string
	return fetch(r.ui, func() (failure, err error) {
		path = expandPath(typed)
		file, failure := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|openFlag, 0o666)
		if failure == nil {
			_, failure = file.WriteString(r.markdown)
			failure = errors.Join(failure, file.Close())
		}
		return failure, nil
	}, func(failure error) tea.Cmd {
		switch {
		case errors.Is(failure, fs.ErrExist):
			return r.ui.confirm("Replace the file?", path+" exists.", "replace", func() tea.Cmd {
				return r.save(typed, os.O_TRUNC)
			})
		case failure != nil:
			return r.ui.promptAgain(failure, func() tea.Cmd { return r.askForPath(typed) })
		}
		r.ui.showSuccess("Saved " + path)
		return nil
	})
}
