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

// reportScreen is a document that is rendered in a command.
type reportScreen struct {
	document
	runID, markdown string
	// asked is the rendering that is shown or under way.
	asked report.RenderOptions
}

func newReport(ui *shell, run store.Run) *reportScreen {
	r := &reportScreen{runID: run.ID, document: document{ui: ui, trail: []string{run.ProjectName, runName(run), "report"}, title: "Report"}}
	r.written.add(dim.of("Laying out the report…"))
	r.actions = []binding{
		key("w", "Save the report as Markdown", r.askWhere).hint("save"),
		key("y", "Copy the report as Markdown", func() tea.Cmd { return ui.copy("the report", r.markdown) }).hint("copy"),
	}
	return r
}

func (r *reportScreen) load() tea.Cmd {
	if r.markdown != "" {
		return r.resized()
	}
	return fetch(r.ui, func() (string, error) {
		result, err := r.ui.app.Store.Suite(r.runID)
		return report.SuiteMarkdown(result), err
	}, func(markdown string) tea.Cmd {
		r.markdown = markdown
		return r.resized()
	})
}

func (r *reportScreen) resized() tea.Cmd {
	options := report.RenderOptions{Width: min(inside(r.ui.width), reportWidth), Style: r.ui.theme.reportStyle()}
	if options == r.asked || r.markdown == "" {
		return nil
	}
	r.asked = options
	markdown := r.markdown
	return fetch(r.ui, func() (rows []line, err error) {
		rendered, err := report.Render(markdown, options)
		for row := range strings.SplitSeq(strings.Trim(rendered, "\n"), "\n") {
			rows = append(rows, styledLine(row))
		}
		return rows, err
	}, func(rows []line) tea.Cmd {
		if options == r.asked {
			r.written.rows = rows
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
	case t.light():
		return report.Light
	}
	return report.Dark
}

func (r *reportScreen) askWhere() tea.Cmd { return r.askFor("proctor-report-" + r.runID + ".md") }

func (r *reportScreen) askFor(path string) tea.Cmd {
	return r.ui.prompt("Save the report", "Write it as Markdown to:", path, "save", func(path string) tea.Cmd { return r.save(path, os.O_EXCL) })
}

func (r *reportScreen) save(typed string, mode int) tea.Cmd {
	var path string
	return fetch(r.ui, func() (failure, err error) {
		path = userPath(typed)
		file, failure := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
		if failure == nil {
			_, failure = file.WriteString(r.markdown)
			failure = errors.Join(failure, file.Close())
		}
		return failure, nil
	}, func(failure error) tea.Cmd {
		switch {
		case errors.Is(failure, fs.ErrExist):
			return r.ui.confirm("Replace the file?", path+" exists.", "replace", func() tea.Cmd { return r.save(typed, os.O_TRUNC) })
		case failure != nil:
			return r.ui.askAgain(failure, func() tea.Cmd { return r.askFor(typed) })
		}
		r.ui.say("Saved " + path)
		return nil
	})
}
