package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
)

// printLine writes a line to standard output, with no control sequence in it, and no command for a CI runner.
func (std *streams) printLine(format string, args ...any) {
	_, _ = fmt.Fprintln(std.out, text.InertLog(text.Clean(fmt.Sprintf(format, args...))))
}

// printWrapped writes a label and, from column indent, a body folded to the terminal's width.
func (std *streams) printWrapped(label string, indent int, body string) {
	if width, err := std.width(); err == nil && width > 2*indent {
		body = strings.ReplaceAll(ansi.Wrap(body, width-indent-1, ""), "\n", "\n"+strings.Repeat(" ", indent))
	}
	std.printLine("%-*s%s", indent, label, body)
}

// progress tells the person what is taking the time.
func (std *streams) progress(line string) { std.warn("… %s", line) }

func (std *streams) printJSON(value any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := std.out.Write(text.InertJSON(out.Bytes()))
	return err
}

// printTable aligns rows under a header; with no rows it prints empty instead.
func (std *streams) printTable(empty string, header []string, rows [][]string) error {
	if len(rows) == 0 {
		std.warn("%s", empty)
		return nil
	}
	table := tabwriter.NewWriter(std.out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for i := range row {
			row[i] = text.InertLog(text.Line(row[i]))
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// printMarkdown renders for a terminal, and leaves Markdown as it is for a pipe.
func (std *streams) printMarkdown(markdown string, plain bool) error {
	width, err := std.width()
	if plain || err != nil {
		_, err := fmt.Fprint(std.out, text.InertLog(markdown))
		return err
	}
	// Asking the terminal for its background can stall over ssh; the dark style can be read on any.
	options := report.RenderOptions{Width: min(max(width, 40), 120), Style: report.Dark}
	out := colorprofile.NewWriter(std.out, os.Environ())
	if out.Profile <= colorprofile.ASCII {
		options.Style = report.NoColor
	}
	rendered, err := report.Render(markdown, options)
	if err == nil {
		_, err = fmt.Fprint(out, rendered)
	}
	return err
}

func formatTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// warn writes a line for the person, not for a pipe, to standard error.
func (std *streams) warn(format string, args ...any) {
	_, _ = fmt.Fprintln(std.err, text.InertLog(text.Clean(fmt.Sprintf(format, args...))))
}
