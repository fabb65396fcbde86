package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

// stateLabel is a function and not a variable, because measuring text builds a table, which would slow every start
// of the program.
func stateLabel(state triage.State) line {
	return map[triage.State]line{
		triage.StateProposed: accent.of("→ a diff waits"), triage.StateApplied: caution.of("● patched, not validated"),
		triage.StateKilled: bad.of("! patch to roll back"), triage.StateConflicted: bad.of("! rollback conflicted"),
		triage.StateFailed:    caution.of("↺ one retry left"),
		triage.StateExhausted: bad.of("✗ no retry left"), triage.StateRepaired: good.of("✓ repaired"),
	}[state]
}

var ownerStyles = map[string]style{"test-support": code, "application": bad, "environment": caution}

func (t *triageScreen) draw(width, height int) view {
	if t.items.count == 0 {
		return view{}
	}
	title, write := t.headTitle(), t.writeHead
	if t.items.cursor > 0 {
		g := t.groups[t.items.cursor-1]
		title = fmt.Sprint("Group ", g.Number)
		write = func(s *textBuilder) { writeGroup(s, g, t.preview != nil) }
	}
	v := view{
		breadcrumbs: []string{cmp.Or(t.last.ProjectName, filepath.Base(t.root)), "triage"},
		body: t.panes.draw(width,
			func(width int) []line { return t.drawGroups(width, height) },
			func(width int) []line { return t.drawDetail(title, width, height, write) }),
	}
	switch {
	case t.preview != nil:
		v.badge = caution.of("preview")
		v.status = join(dim.of("SHA-256 "), code.of(t.preview.Triage.Approve))
	case t.running():
		v.badge = plain.of(formatElapsed(t.last.Status, t.last.Started, t.last.Ended))
		v.status = dim.of("The run goes on if you quit.")
		if t.stopping {
			v.status = caution.of("Stopping")
		}
	case t.last.ID != "":
		v.badge = dim.of(runName(t.last.Run))
		v.status = joinWith(" · ", t.outcomeLabel(), plain.of(t.last.Reason))
	}
	return v
}

func (t *triageScreen) drawGroups(width, height int) []line {
	title := "Groups"
	if t.showsLastDiagnosis() && len(t.last.Groups) == 0 && len(t.groups) > 0 {
		title = "Last diagnosis"
	}
	rows := t.items.visibleRows(innerWidth(width), height-2, !t.onDetail, t.rows)
	return box{title: plain.of(title), note: dim.of(text.Count(len(t.groups), "group")), focused: !t.onDetail}.draw(rows,
		width, height)
}

func (t *triageScreen) headTitle() string {
	switch {
	case t.preview == nil:
		return capitalize(cmp.Or(t.last.Title, "Overview"))
	case t.preview.Payload == nil:
		return fmt.Sprint("Diff for group ", t.preview.Groups[0].Number)
	case previewsRepair(t.preview):
		return "Request for a repair"
	}
	return "Request for a diagnosis"
}

// outcomeLabel shows the run's outcome in place of its status, because "passed" would read as if the tests had
// passed.
func (t *triageScreen) outcomeLabel() line {
	return join(t.ui.animatedSymbol(t.last.Status),
		statusIndicators[t.last.Status].style.of(" "+cmp.Or(t.last.Outcome, string(t.last.Status))))
}

func (t *triageScreen) rows(item int) []line {
	if item == 0 {
		switch title := strong.of(t.headTitle()); {
		case t.preview != nil && t.preview.NeedsApproval() == "":
			return []line{title, bad.of("✗ cannot be sent")}
		case t.preview != nil:
			return []line{title, caution.of("? waits for your approval")}
		case t.last.ID != "":
			return []line{title, t.outcomeLabel()}
		default:
			return []line{title}
		}
	}
	g := t.groups[item-1]
	number := dim.of(fmt.Sprintf("%*d ", len(fmt.Sprint(t.groups[len(t.groups)-1].Number)), g.Number))
	facts := joinWith(" · ", dim.of(text.Count(len(g.Tests), "test")),
		showIf(len(g.Evidence) == 0, caution.of("left out")))
	if g.State != "" {
		facts = stateLabel(g.State)
	} else if g.Diagnosis != nil {
		facts = joinWith(" · ", ownerStyles[g.Diagnosis.Owner].of(g.Diagnosis.Owner), dim.of(g.Diagnosis.Grade))
	}
	return []line{join(number, plain.of(g.Symptom)), join(spaces(number.width()), facts)}
}

func (t *triageScreen) writeHead(s *textBuilder) {
	switch stage := t.preview; {
	case stage == nil:
		t.writeLastRun(s)
	case stage.Payload == nil:
		s.text(dim, "No file has been changed.")
		writeRepair(s, stage.Groups[0].Repair)
		s.blankLine()
		s.keyValue("root", t.root)
	default:
		if _, why := stage.ForcedOutcome(); why != "" {
			s.item(bad.of("✗ "), bad, capitalize(why))
			s.blankLine()
		}
		writeRequest(s, stage.Triage.Request)
		s.keyValue("root", t.root)
		s.blankLine()
		s.text(dim, "Nothing has been sent. Each group shows its evidence as the model would get it.")
		s.bullets("Good to know", stage.Notices)
	}
}

func (t *triageScreen) writeLastRun(s *textBuilder) {
	run := t.last
	found := cmp.Or(t.last.Triage, &store.Triage{})
	if run.ID != "" {
		s.inline(t.outcomeLabel(), dim.of(run.ReasonCode))
		s.text(plain, capitalize(run.Reason))
	}
	s.bullets("Rejected, because", found.Violations)
	s.blankLine()
	for _, step := range run.Steps {
		s.add(justify(join(t.ui.animatedSymbol(step.Status), plain.of(" "+step.Title)),
			dim.of(formatElapsed(step.Status, step.Started, step.Ended)), s.width))
	}
	if !t.showsLastDiagnosis() && len(t.state.Groups) > 0 {
		s.blankLine()
		s.item(caution.of("! "), plain, "These groups are not the project's last diagnosis; l shows that.")
	}
	s.bullets("Failed before too, for other causes", testNames(found.Apart))
	s.section("New reports and traces", plain, found.Artifacts)
	for _, g := range run.Groups {
		if g.Repair != nil {
			writeRepair(s, g.Repair)
		}
	}
	if found.Request != nil {
		s.heading("Request")
		writeRequest(s, found.Request)
		s.keyValue("SHA-256", found.Request.Hash)
	}
	s.heading("Details")
	s.keyValue("root", t.root)
	if run.ID != "" {
		writeRunDetails(s, run.Run)
	}
	s.bullets("Good to know", run.Notices)
}

func writeRequest(s *textBuilder, r *store.TriageRequest) {
	s.keyValue("to", cmp.Or(r.Destination, "nowhere: no model is set up"))
	s.keyValue("the hash", triage.DescribeHash(r))
	s.keyValue("model", r.Model)
	s.keyValue("evidence", fmt.Sprintf("%s, %s in all", text.Count(r.Items, "item"), text.Size(int64(r.Bytes))))
	s.keyValue("masked", text.Count(r.Redactions, "value"))
	if r.Priced {
		s.keyValue("cost",
			fmt.Sprintf("at most about %s, for %s in", cost.Usage{Dollars: r.Dollars}.Money(), formatTokens(r.InputTokens)))
	} else {
		s.keyValue("cost", fmt.Sprintf("unknown, for about %s in", formatTokens(r.InputTokens)))
	}
	s.keyValue("caps", triage.DescribeCaps(r))
	s.keyValue("left out", triage.DescribeOmissions(r))
}

func writeRepair(s *textBuilder, r *store.Repair) {
	writeRepairDiff(s, r)
	s.section("The tests intend", plain, r.Intent)
	s.section("The repair preserves", plain, r.Preserves)
	s.bullets("Why each edit", r.Reasons)
}

// writeRepairDiff shows what a repair's hash approves.
func writeRepairDiff(s *textBuilder, r *store.Repair) {
	diff := strings.TrimSuffix(r.Diff, "\n")
	for _, file := range r.Files {
		diff = strings.Replace(diff, fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n", file),
			fmt.Sprintf("diff --git a/%s b/%[1]s\n", file), 1)
	}
	writePatch(s, diff)
	s.heading("Validation commands")
	for _, command := range r.Commands {
		s.item(dim.of("$ "), code, command)
	}
}

func writeGroup(s *textBuilder, g triage.GroupProgress, previewed bool) {
	s.text(strong, g.Symptom)
	if d := g.Diagnosis; d != nil {
		s.inline(ownerStyles[d.Owner].of(d.Owner), plain.of("evidence: "+d.Grade),
			stateLabel(g.State), showIf(g.State == "" && d.Repairable, good.of("may be repaired")))
		s.section("Cause", plain, d.Cause)
		if len(d.Citations) > 0 {
			s.heading("Cited")
		}
		for _, c := range d.Citations {
			s.item(dim.of(fmt.Sprintf("#%d ", c.Item)), code, c.Quote)
		}
		s.section("But", plain, d.Caveat)
		s.section("Advice", plain, d.Advice)
	}
	if g.Repair != nil {
		writeRepair(s, g.Repair)
	}
	s.bullets(text.Count(len(g.Tests), "test"), testNames(g.Tests))
	switch {
	case len(g.Evidence) == 0:
		s.section("Evidence", dim, "This group is not part of the request.")
	case previewed && g.Repair == nil:
		s.heading("Evidence to be sent")
	default:
		s.heading("Evidence")
	}
	for _, item := range g.Evidence {
		s.item(dim.of(fmt.Sprintf("#%d ", item.Number)), strong, item.Kind+": "+item.Title)
		// The bar keeps text from a report from being mistaken for proctor's own.
		for _, row := range plain.wrap(item.Text, s.width-2) {
			s.add(join(dim.of("│ "), row))
		}
		s.blankLine()
	}
}

func testNames(tests []store.Test) (names []string) {
	for _, test := range tests {
		names = append(names, test.String())
	}
	return names
}
