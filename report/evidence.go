package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	maxQuotes    = 5
	maxQuoteSize = 1000
	// A criterion that was met gets this many quotes, and this much of each and of its command.
	briefQuotes = 2
	briefSize   = 160
)

const asAbove = "as above"

// shownCommands remembers the step under which each command was first shown, so that it is shown once.
type shownCommands struct{ stepOf map[string]string }

// markShown returns a reference to where the command was shown before. The first time it returns "", and the caller
// must show the command.
func (c *shownCommands) markShown(command, stepID string) string {
	command = strings.TrimSpace(command)
	first, shown := c.stepOf[command]
	switch {
	case !shown:
		if c.stepOf == nil {
			c.stepOf = map[string]string{}
		}
		c.stepOf[command] = stepID
		return ""
	case first == stepID || first == "":
		return asAbove
	}
	return asAbove + " for step " + first
}

// transcript gives quotes as plain text, each under the call that printed it.
func (c *shownCommands) transcript(evidence []store.Evidence, stepID string) string {
	var lines []string
	var previous store.Evidence
	for _, e := range evidence[:min(len(evidence), maxQuotes)] {
		if e.Call != previous.Call || e.Command != previous.Command {
			lines = append(lines, c.source(e, stepID))
		}
		lines = append(lines, text.Head(strings.Trim(e.Quote, "\n"), maxQuoteSize))
		previous = e
	}
	return join("\n", lines...)
}

func (c *shownCommands) source(e store.Evidence, stepID string) string {
	number := when(e.Call > 0, fmt.Sprint("call ", e.Call))
	if e.Command == "" {
		return when(e.Call > 0, "["+number+"]")
	}
	if place := c.markShown(e.Command, stepID); place != "" {
		return "[" + join(", ", number, place) + "]"
	}
	return when(e.Call > 0, "["+number+"] ") + e.Prompt() + text.Head(strings.TrimSpace(e.Command), maxBlock/2)
}

func (d *document) evidence(evidence []store.Evidence, stepID string) {
	if len(evidence) > 0 {
		d.fenced(d.transcript(evidence, stepID))
	}
}

func briefEvidence(c store.Criterion) []store.Evidence {
	return c.Evidence[:min(len(c.Evidence), briefQuotes)]
}

func briefCode(s string) string { return code(text.Head(text.Line(s), briefSize)) }

func metLine(c store.Criterion) string {
	quotes := mapped(briefEvidence(c), func(e store.Evidence) string {
		return briefCode(e.Quote) + when(e.Call > 0, fmt.Sprintf(" (call %d)", e.Call))
	})
	return join(": ", "**Met:** "+inline(c.Text), strings.Join(quotes, ", "),
		when(c.Seen != "", "seen in "+code(c.Seen)+", not quoted"))
}

func artifactLines(s store.Step) []string {
	return text.FirstFew(mapped(s.Artifacts, func(a store.Artifact) string {
		if a.ScreenshotOf != "" {
			return "Screenshot of " + briefCode(a.ScreenshotOf) + ": " + code(a.Path)
		}
		return "File: " + code(a.Path)
	}), maxItems)
}

// commandLines gives a line to each call that the criteria's lines quote.
func (d *document) commandLines(met []store.Criterion, stepID string) (lines []string) {
	var cited []store.Evidence
	for _, c := range met {
		cited = append(cited, briefEvidence(c)...)
	}
	slices.SortStableFunc(cited, func(a, b store.Evidence) int { return a.Call - b.Call })
	for _, e := range slices.CompactFunc(cited, func(a, b store.Evidence) bool { return a.Call == b.Call }) {
		if e.Command == "" {
			continue
		}
		if place := d.markShown(e.Command, stepID); place == "" {
			lines = append(lines, fmt.Sprintf("Call %d: %s", e.Call, briefCode(e.Command)))
		} else if place != asAbove {
			lines = append(lines, fmt.Sprintf("Call %d: %s", e.Call, inline(place)))
		}
	}
	return lines
}
