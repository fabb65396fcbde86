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
	"golang.org/x/term"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
)

// say writes a line to standard output, with no control sequence in it, and no command for a CI runner.
func say(format string, args ...any) {
	_, _ = fmt.Println(text.InertLog(text.Clean(fmt.Sprintf(format, args...))))
}

// sayWrapped writes a label and, from column indent, a body folded to the terminal's width.
func sayWrapped(label string, indent int, body string) {
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 2*indent {
		body = strings.ReplaceAll(ansi.Wrap(body, width-indent-1, ""), "\n", "\n"+strings.Repeat(" ", indent))
	}
	say("%-*s%s", indent, label, body)
}

// progress tells the person what is taking the time.
func progress(line string) { warn("… %s", line) }

func printJSON(value any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.Write(text.InertJSON(out.Bytes()))
	return err
}

// printTable aligns rows under a header; with no rows it prints empty instead.
func printTable(empty string, header []string, rows [][]string) error {
	if len(rows) == 0 {
		warn("%s", empty)
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for i := range row {
			row[i] = text.InertLog(text.Line(row[i]))
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// printMarkdown renders for a terminal, and leaves Markdown as it is for a pipe.
func printMarkdown(markdown string, plain bool) error {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if plain || err != nil {
		_, err := fmt.Print(text.InertLog(markdown))
		return err
	}
	// Asking the terminal for its background can stall over ssh; the dark style can be read on any.
	options := report.RenderOptions{Width: min(max(width, 40), 120), Style: report.Dark}
	out := colorprofile.NewWriter(os.Stdout, os.Environ())
	if out.Profile <= colorprofile.ASCII {
		options.Style = report.NoColor
	}
	rendered, err := report.Render(markdown, options)
	if err == nil {
		_, err = fmt.Fprint(out, rendered)
	}
	return err
}

func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// onTerminal reports whether a person is at both ends.
func onTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb"
}

// warn writes a line for the person, not for a pipe, to standard error.
func warn(format string, args ...any) {
	_, _ = fmt.Fprintln(os.Stderr, text.InertLog(text.Clean(fmt.Sprintf(format, args...))))
}
