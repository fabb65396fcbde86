package report

import (
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const maxDiff = 64 << 10

func groupCounts(groups []store.Group) string {
	tests := 0
	for _, g := range groups {
		tests += len(g.Tests)
	}
	return fmt.Sprintf("%d in %s", tests, text.Count(len(groups), "group"))
}

func testName(t store.Test) string {
	return join(", ", inline(strings.Join(t.Title, " > ")), code(t.File), optional(t.Project, code))
}

func (d *document) groups(groups []store.Group) {
	if len(groups) == 0 {
		return
	}
	d.block("## Failed tests")
	writeEach(d, groups, "group", func(g store.Group) {
		d.block("### Group %d: %s", g.Number, text.Count(len(g.Tests), "test"))
		d.field("Symptom", g.Symptom)
		d.list(mapped(g.Tests, testName), maxItems)
		if g.Diagnosis != nil {
			d.diagnosis(g.Diagnosis, g.Evidence)
		}
		if g.Repair != nil {
			d.repair(g.Repair)
		}
	})
}

func (d *document) diagnosis(diagnosis *store.Diagnosis, items []store.Item) {
	d.field("Cause", diagnosis.Cause)
	d.field("Owner", diagnosis.Owner+" (evidence: "+diagnosis.Grade+")")
	titles := map[int]string{}
	for _, item := range items {
		titles[item.Number] = item.Title
	}
	if len(diagnosis.Citations) > 0 {
		d.fenced(strings.Join(mapped(diagnosis.Citations, func(c store.Citation) string {
			return fmt.Sprintf("[item %d] %s\n%s", c.Item, text.Line(titles[c.Item]), text.Head(c.Quote, maxQuoteSize))
		}), "\n"))
	}
	d.field("Caveat", diagnosis.Caveat)
	d.field("Advice", diagnosis.Advice)
}

func (d *document) repair(repair *store.Repair) {
	d.field("Repair", repair.Intent)
	d.field("It preserves", repair.Preserves)
	d.list(mapped(repair.Reasons, inline), maxItems)
	d.fencedAs("diff", repair.Diff, maxDiff)
	if len(repair.Diff) > maxDiff {
		d.block("The diff is cut here. The run's JSON (`--json`) has all of it.")
	}
	if len(repair.Commands) > 0 {
		d.block("**To validate it:**")
		d.fenced(strings.Join(repair.Commands, "\n"))
	}
	d.block("**Hash:** %s", code(repair.Hash))
}

func (d *document) triage(t *store.Triage) {
	if t == nil {
		return
	}
	if len(t.Violations) > 0 {
		d.block("## Rules that the proposal broke")
		d.list(mapped(t.Violations, inline), maxItems)
	}
	if len(t.Apart) > 0 {
		d.block("## Tests that failed before, for another cause")
		d.list(mapped(t.Apart, testName), maxItems)
	}
	if t.Artifacts != "" {
		d.block("**Reports and traces:** %s", code(t.Artifacts))
	}
	if t.Next != "" {
		d.block("## Next")
		d.fenced(t.Next)
	}
}
