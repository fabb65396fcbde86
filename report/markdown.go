// Package report turns a run's records into Markdown, JUnit and JSON, and
// draws Markdown in a terminal. Counts, statuses and findings come from the
// records alone; a model adds only the summary and the recommendations.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Markdown returns the report of a run of any kind. It needs no model.
func Markdown(r store.Result) string {
	var d document
	d.overview(r)
	d.leftBehind(r)
	d.stepTable(r.Steps)
	d.findings(r)
	d.groups(r.Groups)
	d.triage(r.Triage)
	if len(r.Recommendations) > 0 {
		d.block("## Recommendations")
		d.list(mapped(r.Recommendations, inline), maxItems)
	}
	d.stepDetails(r.Steps)
	d.cost(r)
	d.circumstances(r.Run)
	return strings.TrimSuffix(d.String(), "\n")
}

var kindNames = map[store.Kind]string{
	store.KindFlow: "Test run", store.KindSite: "Site check", store.KindTriage: "Triage", store.KindFix: "Fix",
}

func (d *document) overview(r store.Result) {
	title := cmp.Or(kindNames[r.Kind], "Run") + " " + words(r.Status)
	if r.Partial {
		title += " (partial)"
	}
	if r.ProjectName != "" {
		title += ": " + inline(r.ProjectName)
	}
	d.block("# %s", title)
	if r.Flow != nil && r.Flow.Goal != "" {
		d.field("Goal", text.Line(r.Flow.Goal))
	} else if r.Title != r.ProjectName {
		d.prose(r.Title)
	}
	d.block("## Summary")
	d.prose(r.Summary)
	var facts []string
	if r.Reason != "" {
		facts = append(facts, fmt.Sprintf("**%s:** %s", capital(words(r.Status)), inline(r.Reason)))
	}
	if r.Outcome != "" {
		facts = append(facts, "**Outcome:** "+join(", ", code(r.Outcome), optional(r.ReasonCode, code)))
	}
	facts = append(facts, phaseCounts(r.Steps)...)
	if stale := staleCount(r.Steps); stale > 0 {
		facts = append(facts, fmt.Sprintf("**Stale checks:** %d. For each, %s", stale, staleCheck))
	}
	if len(r.Groups) > 0 {
		facts = append(facts, "**Failed tests:** "+groupCounts(r.Groups))
	}
	if r.Kind == store.KindFlow || r.Kind == store.KindSite || len(r.Findings)+len(r.Fixed) > 0 {
		facts = append(facts, fmt.Sprintf("**%s:** %s", findingsTitle(r.Kind), problemCounts(r)))
	}
	if r.Partial {
		facts = append(facts, "**Partial:** only the chosen steps ran, so this says nothing of the others.")
	}
	if r.ResumedFrom != "" {
		facts = append(facts, "**Resumed** from run "+code(r.ResumedFrom)+". Steps marked carried over were not run again.")
	}
	if r.TornDownBy != "" {
		facts = append(facts, "**Cleaned up** later, by run "+code(r.TornDownBy)+".")
	}
	for _, notice := range r.Notices {
		facts = append(facts, "**Notice:** "+inline(notice))
	}
	d.list(facts, maxItems)
}

func (d *document) cost(r store.Result) {
	d.block("## Cost")
	var parts []string
	add := func(label string, u cost.Usage) {
		if u != (cost.Usage{}) {
			parts = append(parts, fmt.Sprintf("**%s:** %s", label, usage(u)))
		}
	}
	add("Coder", r.CoderUsage)
	add("Supervisor", r.SupervisorUsage)
	add("Total", r.Usage)
	if d.list(parts, maxItems); parts == nil {
		d.block("No model was called: $0.00.")
	}
}

func (d *document) circumstances(r store.Run) {
	d.block("## Run")
	var facts []string
	add := func(label, value string) {
		if value != "" {
			facts = append(facts, fmt.Sprintf("**%s:** %s", label, value))
		}
	}
	add("Id", optional(r.ID, code))
	if !r.Started.IsZero() {
		add("Started", join(", ", r.Started.UTC().Format("2006-01-02 15:04:05 UTC"), when(r.Scheduled, "on schedule")))
	}
	add("Time", elapsed(r.Started, r.Ended))
	add("Coder", inline(r.Coder))
	add("Supervisor", inline(r.Model))
	add("Sandbox", inline(r.Sandbox))
	add("Fails on", optional(words(r.FailOn), func(s string) string { return s + " and above" }))
	for _, c := range r.Commits {
		state := cmp.Or(optional(c.Hash, code), "no commit")
		add("Commit", inline(c.Repo)+" at "+state+when(c.Dirty, ", with uncommitted changes"))
	}
	d.list(facts, maxRows)
}

// elapsed is empty for something that has not both started and ended.
func elapsed(start, end time.Time) string {
	if start.IsZero() || end.Before(start) {
		return ""
	}
	switch took := end.Sub(start); {
	case took < time.Second:
		return fmt.Sprintf("%dms", took.Milliseconds())
	case took < time.Minute:
		return took.Round(time.Second / 10).String()
	default:
		return took.Round(time.Second).String()
	}
}

// words gives a status, severity or ruling as people write it.
func words[S ~string](s S) string { return inline(strings.ReplaceAll(string(s), "_", " ")) }

// capital is for our own words, which are ASCII.
func capital(s string) string { return strings.ToUpper(s[:min(1, len(s))]) + s[min(1, len(s)):] }

func when(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

func optional(s string, show func(string) string) string { return when(s != "", show(s)) }

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}
