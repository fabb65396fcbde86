// Package report turns a run's records into Markdown, HTML, JUnit and JSON, and
// draws Markdown in a terminal. Counts, statuses and findings come from the
// records alone; a model adds only the summary and the recommendations.
package report

import (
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
	d.pendingTeardown(r)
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
	d.block("## Run")
	d.list(mapped(append(runFacts(r.Run), Tested(r)...), markdownFact), maxRows)
	return strings.TrimSuffix(d.String(), "\n")
}

var kindNames = map[store.Kind]string{
	store.KindFlow: "Test run", store.KindSite: "Site check",
	store.KindTriage: "Triage", store.KindFix: "Fix", store.KindSuite: "Suite",
}

func (d *document) overview(r store.Result) {
	d.block("# %s", join(": ", heading(store.SuiteResult{Result: r}),
		inline(join(", ", r.ProjectName, when(r.Name != r.ProjectName, r.Name)))))
	if r.Flow != nil && r.Flow.Goal != "" {
		d.field("Goal", text.Line(r.Flow.Goal))
	} else if r.Title != r.ProjectName {
		d.prose(r.Title)
	}
	d.block("## Summary")
	d.prose(r.Summary)
	var facts []string
	if r.Reason != "" {
		facts = append(facts, fmt.Sprintf("**%s:** %s", capitalize(humanize(r.Status)), inline(r.Reason)))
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
	d.list(parts, maxItems)
	if parts == nil {
		d.block("No model was called: $0.00.")
	}
}

// runFacts says when and how a run was carried out.
func runFacts(r store.Run) []Fact {
	return shownFacts([]Fact{
		{"Id", r.ID},
		{"Started", when(!r.Started.IsZero(), join(", ", timestamp(r.Started), when(r.Scheduled, "on schedule")))},
		{"Time", text.Elapsed(r.Started, r.Ended)},
		{"Coder", r.Coder},
		{"Supervisor", r.Model},
		{"Sandbox", r.Sandbox},
		{"Fails on", when(r.FailOn != "", string(r.FailOn)+" and above")},
	})
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// humanize gives a status, severity or ruling as people write it.
func humanize[S ~string](s S) string { return inline(strings.ReplaceAll(string(s), "_", " ")) }

// capitalize upper-cases the first letter. It is only for proctor's own words, which are ASCII.
func capitalize(s string) string { return strings.ToUpper(s[:min(1, len(s))]) + s[min(1, len(s)):] }

// when returns s if condition holds, and otherwise "".
func when(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

// optional returns show(s), or "" if s is empty.
func optional(s string, show func(string) string) string { return when(s != "", show(s)) }

// join is like strings.Join, but leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}
