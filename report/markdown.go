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
	d.stepTable(r.Steps)
	d.findings(r)
	d.groups(r.Groups)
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
	if len(r.Steps) > 0 {
		facts = append(facts, "**Steps:** "+stepCounts(r.Steps))
	}
	facts = append(facts, fmt.Sprintf("**%s:** %s", findingsTitle(r.Kind), problemCounts(r)))
	if r.Partial {
		facts = append(facts, "**Partial:** only the chosen steps ran, so this says nothing of the others.")
	}
	if r.ResumedFrom != "" {
		facts = append(facts, "**Resumed** from run "+code(r.ResumedFrom)+". Steps marked carried over were not run again.")
	}
	for _, notice := range r.Notices {
		facts = append(facts, "**Notice:** "+inline(notice))
	}
	d.list(facts, maxItems)
}

func (d *document) groups(groups []store.Group) {
	if len(groups) == 0 {
		return
	}
	d.block("## Failed tests")
	number := 0
	each(d, groups, "group", func(g store.Group) {
		number++
		d.block("### Group %d: %s", max(g.Number, number), text.Count(len(g.Tests), "test"))
		d.list(mapped(g.Tests, func(t store.Test) string {
			return join(", ", inline(strings.Join(t.Title, " > ")), code(t.File), optional(t.Project, code))
		}), maxItems)
		d.field("Symptom", g.Symptom)
		if found := g.Diagnosis; found != nil {
			d.field("Owner", found.Owner+" (evidence: "+found.Grade+")")
			d.field("Cause", join(" ", found.Cause, found.Caveat))
			d.list(mapped(found.Citations, func(c store.Citation) string { return fmt.Sprintf("Item %d: %s", c.Item, code(c.Quote)) }), maxItems)
			d.field("Advice", found.Advice)
		}
		if g.Repair != nil {
			d.field("Intent", g.Repair.Intent)
			d.field("Preserves", g.Repair.Preserves)
			d.fenced(g.Repair.Diff)
		}
	})
}

func (d *document) cost(r store.Result) {
	d.block("## Cost")
	var rows [][]string
	for _, part := range []struct {
		name  string
		usage cost.Usage
	}{{"Coder", r.CoderUsage}, {"Supervisor", r.SupervisorUsage}, {"Total", r.Usage}} {
		if u := part.usage; u != (cost.Usage{}) {
			rows = append(rows, []string{part.name, fmt.Sprint(u.ModelCalls), fmt.Sprint(u.InputTokens), fmt.Sprint(u.OutputTokens), u.Money()})
		}
	}
	if len(rows) == 0 {
		d.block("No model was called: $0.00.")
		return
	}
	d.table([]string{"Model", "Calls", "Tokens in", "Tokens out", "Cost"}, rows)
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
