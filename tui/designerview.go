package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
)

func (d *designer) draw(width, height int) view {
	chat := d.drawChat(width, height)
	height -= len(chat)
	v := view{breadcrumbs: d.breadcrumbs()}
	if file := d.project.File; file != nil {
		v.badge = joinWith(" · ", dim.of(project.ShortPath(file.Path)).clipStart(width/3),
			showIf(d.revision.Source == "", caution.of("not saved")))
	} else if d.revision.Number > 0 {
		v.badge = dim.of(fmt.Sprintf("%s · revision %d", text.Count(len(d.steps), "step"), d.revision.Number))
	}
	if d.missingVariables != "" && d.items.cursor != 0 {
		v.status = caution.of("! The flow needs a variable that is not set; Overview says which")
	}
	v.body = append(d.panes.draw(width,
		func(width int) []line { return d.drawItems(width, height, !d.onDetail && !d.chatting) },
		func(width int) []line { return d.drawSelected(width, height) }), chat...)
	return v
}

// breadcrumbs gives the top row's path. For a suite's flow it includes the environment in which the flow is run
// and pinned.
func (d *designer) breadcrumbs(more ...string) []string {
	if file := d.project.File; file != nil {
		return append([]string{d.project.Name, file.Environment, cmp.Or(file.Name, "flow")}, more...)
	}
	return append([]string{d.project.Name, "flow"}, more...)
}

func (d *designer) drawItems(width, height int, focused bool) []line {
	d.items.heading = d.heading
	wrap := d.items.height(height, func(i int) []line { return d.itemRows(i, innerWidth(width), true) }) <= height-2
	rows := d.items.visibleRows(innerWidth(width), height-2, focused, func(i int) []line {
		return d.itemRows(i, innerWidth(width), wrap)
	})
	return box{title: plain.of("Steps"), focused: focused}.draw(rows, width, height)
}

func (d *designer) heading(item int) line {
	before := phaseAt(d.flow(), item-2)
	if item > len(d.steps) {
		return showIf(before != flow.PhaseTest, dim.of("notes"))
	}
	return phaseHeading(before, phaseAt(d.flow(), item-1))
}

func (d *designer) itemRows(item, width int, wrap bool) []line {
	steps := d.steps
	if item == 0 {
		return []line{plain.of("Overview")}
	}
	if item > len(steps) {
		return []line{noteRow(d.flow().Notes[item-1-len(steps)])}
	}
	step := steps[item-1]
	digits := len(strconv.Itoa(len(steps)))
	var pinned line
	if len(step.Checks) > 0 {
		pinned = good.of("pinned")
		if len(step.Uncovered()) > 0 {
			pinned = dim.of(text.Count(len(step.Checks), "check"))
		}
	}
	rows := titleRows(join(dim.of(fmt.Sprintf("%*d ", digits, item)), parallelBracket(steps, item-1)),
		bracketBelow(steps, item-1), plain, step.Title, pinned, nil, width, wrap)
	for _, branch := range step.Branches {
		rows = append(rows, join(spaces(digits+1), branchRow(steps, item-1, branch.To, branch.When)))
	}
	return rows
}

// parallelBracket draws a step's part of the bracket that joins steps which run in parallel.
func parallelBracket(steps []flow.Step, i int) line {
	above := i > 0 && steps[i-1].Parallel
	below := i+1 < len(steps) && steps[i+1].Parallel
	switch {
	case !steps[i].Parallel || !above && !below:
		return nil
	case !above:
		return code.of("┌ ")
	case !below:
		return code.of("└ ")
	}
	return code.of("│ ")
}

// bracketBelow continues that bracket on a step's second row.
func bracketBelow(steps []flow.Step, i int) line {
	return showIf(steps[i].Parallel && i+1 < len(steps) && steps[i+1].Parallel, code.of("│ "))
}

// branchRow draws a jump forward as "↳ 5", and a loop as "↺ 2".
func branchRow(steps []flow.Step, from int, to, condition string) line {
	arrow := "↳ " + to
	if target := slices.IndexFunc(steps, func(s flow.Step) bool { return s.ID == to }); target > from {
		arrow = fmt.Sprintf("↳ %d", target+1)
	} else if target >= 0 {
		arrow = fmt.Sprintf("↺ %d", target+1)
	}
	return join(accent.of(arrow), dim.of(" if "+condition))
}

func noteRow(note flow.Note) line {
	return join(dim.of(cmp.Or(note.Kind, "note")).fit(7),
		plain.of(cmp.Or(note.Title, text.Line(text.Head(note.Text, 200)))))
}

func (d *designer) drawSelected(width, height int) []line {
	s := textBuilder{width: innerWidth(width)}
	title := "Overview"
	if i, isStep := d.stepIndex(); isStep {
		title = fmt.Sprintf("Step %d", i+1)
		writeStep(&s, d.steps, i, phaseAt(d.flow(), i))
	} else if i, isNote := d.noteIndex(); isNote {
		note := d.flow().Notes[i]
		title = capitalize(cmp.Or(note.Kind, "note"))
		s.text(strong, note.Title)
		s.text(dim, "Every step gets this.")
		s.blankLine()
		s.text(plain, note.Text)
	} else {
		d.writeOverview(&s)
	}
	return d.detail.draw(box{title: plain.of(title), focused: d.onDetail && !d.chatting}, s.rows, width, height)
}

func (d *designer) writeOverview(s *textBuilder) {
	f := d.flow()
	if d.revision.Number == 0 {
		s.text(strong, "There is no flow yet.")
		s.blankLine()
		if d.project.Plan != "" || d.project.File != nil {
			s.item(accent.of("m  "), plain, "make it from the plan, with a model")
		}
		if d.project.File == nil {
			s.item(accent.of("S  "), plain, "write the plan in plain words")
		}
		s.item(accent.of("a  "), plain, "add a step yourself")
		s.item(accent.of("e  "), plain, "write the flow in your editor")
		s.section("Plan", dim, text.Head(d.plan, 4000))
		return
	}
	s.section("Goal", plain, cmp.Or(f.Goal, "None is set; enter sets it."))
	s.section("Expected", plain, f.Expected)
	s.section("Tags", plain, strings.Join(f.Tags, ", "))
	if remedy := " Add each under Variables: press S."; d.missingVariables != "" {
		if d.project.File != nil {
			remedy = " Add each to the suite's file: press S."
		}
		s.blankLine()
		s.item(caution.of("! "), caution, d.missingVariables+remedy)
	}
	for _, service := range f.Services {
		s.heading(strings.TrimSpace("Service " + service.Repo))
		s.item(dim.of("setup "), code, service.Setup)
		s.item(dim.of("run   "), code, service.Run)
		s.item(dim.of("ready "), code, service.Ready)
	}
	if file := d.project.File; file != nil {
		s.bullets("First, the suite's setup", titles(file.Setup))
		s.bullets("Last, the suite's teardown", titles(file.Teardown))
		return
	}
	s.section("Last change", dim, capitalize(d.revision.Summary)+", "+formatTime(d.revision.Time))
}

func titles(steps []flow.Step) (titles []string) {
	for _, step := range steps {
		titles = append(titles, step.Title)
	}
	return titles
}

func writeStep(s *textBuilder, steps []flow.Step, index int, phase flow.Phase) {
	step := steps[index]
	s.text(strong, step.Title)
	s.inline(dim.of("id "+step.ID), showIf(step.Parallel, dim.of("runs with its parallel neighbours")),
		showIf(step.Writable, dim.of("works in a writable copy")),
		showIf(step.MaxVisits > 0, dim.of("at most "+text.Count(step.MaxVisits, "visit"))),
		showIf(step.Timeout > 0, dim.of("stopped after "+step.Timeout.String())))
	s.text(dim, phaseMeanings[phase])
	s.section("Do", plain, step.Do)
	s.bullets("Watch for", step.Points)
	if len(step.Criteria) > 0 {
		s.heading("Criteria")
	}
	for i, criterion := range step.Criteria {
		s.item(dim.of(fmt.Sprintf("%d ", i+1)), plain, criterion)
	}
	if len(step.Branches) > 0 {
		s.heading("Branches")
	}
	for _, branch := range step.Branches {
		s.item(join(branchRow(steps, index, branch.To, "")[:1], spaces(1)), plain, "if "+branch.When)
	}
	if len(step.Checks) > 0 {
		s.heading("Pinned checks")
	}
	for _, check := range step.Checks {
		writeCheck(s, check)
	}
}

// writeCheck shows the check as its file has it, so that no field can be left out.
func writeCheck(s *textBuilder, check flow.Check) {
	for row := range strings.Lines(checksYAML([]flow.Check{check})) {
		content := strings.TrimLeft(row, " -")
		s.item(dim.of(row[:len(row)-len(content)]), code, content)
	}
}

func checksYAML(checks []flow.Check) string {
	var rows []string
	for _, check := range checks {
		lead := "- "
		for row := range strings.Lines(check.YAML()) {
			rows = append(rows, lead+row)
			lead = "  "
		}
	}
	return strings.Join(rows, "")
}
