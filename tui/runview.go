package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func (r *runScreen) draw(width, height int) view {
	breadcrumbs := []string{r.ProjectName, r.Environment, r.Name, runName(r.Run)}
	chat := r.drawChat(width)
	height -= len(chat)
	return view{
		breadcrumbs: breadcrumbs, badge: r.badge(width - textWidth(strings.Join(breadcrumbs, " › ")) - len(" proctor    ")),
		body: append(r.panes.draw(width,
			func(width int) []line { return r.drawSteps(width, height) },
			func(width int) []line { return r.drawPane(width, height) }), chat...),
		status: r.statusRow(width, r.statusLine()),
	}
}

// badge draws the right side of the top row. It drops its least important parts until it fits.
func (r *runScreen) badge(room int) line {
	var confinement line
	switch {
	case r.Sandbox == string(sandbox.None):
		confinement = caution.of("no sandbox")
	case r.Sandbox != "" && r.Kind != store.KindFix:
		confinement = dim.of("read-only")
	}
	parts := []line{
		dim.of(r.Coder), confinement, plain.of(formatElapsed(r.Status, r.Started, r.Ended)),
		showIf(r.Usage.ModelCalls > 0, plain.of(r.Usage.Money())),
	}
	for {
		badge := joinWith("  ", joinWith(" · ", parts...), r.progressBar(clamp(r.ui.width/12, 5, 14)))
		if badge.width() <= room || len(parts) == 0 {
			return badge
		}
		parts = parts[1:]
	}
}

func (r *runScreen) progressBar(width int) line {
	done := 0
	for _, step := range r.Steps {
		if step.Status != store.Pending && step.Status != store.Running && (step.Status != store.Skipped || r.running()) {
			done++
		}
	}
	return progressBar(runStatus(r.Run), done, len(r.Steps), width)
}

func (r *runScreen) statusLine() line {
	switch {
	case r.chatting:
		return r.chatSubject()
	case !r.running():
		return joinWith(" · ", statusLabel(runStatus(r.Run)), plain.of(r.Reason))
	case r.stopping && r.hasTeardown():
		return caution.of("Stopping; teardown still runs, unless s stops the run again")
	case r.stopping:
		return caution.of("Stopping")
	}
	return dim.of(r.progress)
}

func (r *runScreen) drawSteps(width, height int) []line {
	var notes []line
	if r.Flow != nil {
		for _, note := range r.Flow.Notes {
			notes = append(notes, join(spaces(1), noteRow(note)).clip(width-3))
		}
	}
	r.steps.heading = r.heading
	// The notes get only the room that is left once the steps have their whole titles.
	used := r.steps.height(height, func(i int) []line { return r.stepRows(i, innerWidth(width), true) })
	var below []line
	if spare := height - 2 - used - 2; len(notes) > 0 && spare > 0 {
		below = box{title: plain.of("Notes")}.draw(notes, width, 2+min(len(notes), spare, height/3))
	}
	height -= len(below)
	focused := !r.onDetail && !r.chatting
	wrap := used <= height-2
	rows := r.steps.visibleRows(innerWidth(width), height-2, focused, func(i int) []line {
		return r.stepRows(i, innerWidth(width), wrap)
	})
	return append(box{title: plain.of("Steps"), focused: focused}.draw(rows, width, height), below...)
}

func (r *runScreen) heading(item int) line {
	switch item {
	case 0:
		return nil
	case 1:
		return phaseHeading(flow.PhaseTest, r.Steps[0].Phase)
	}
	return phaseHeading(r.Steps[item-2].Phase, r.Steps[item-1].Phase)
}

func (r *runScreen) problemCount(problems [][]store.Finding) line {
	open := 0
	for _, problem := range problems {
		if problem[0].Status != store.FindingIgnored {
			open++
		}
	}
	return showIf(open > 0, bad.of(text.Count(open, problemNoun(r.Kind))))
}

func (r *runScreen) stepRows(item, width int, wrap bool) []line {
	if item == 0 {
		return []line{justify(join(statusSymbol(runStatus(r.Run)), plain.of(" Overview")), r.problemCount(r.problems), width)}
	}
	step := r.Steps[item-1]
	digits := len(strconv.Itoa(r.Steps[len(r.Steps)-1].Number))
	title := plain
	switch step.Status {
	case store.Pending, store.Skipped:
		title = dim
	case store.Running:
		title = strong
	default:
	}
	var bracket, under line
	if step.Number <= len(r.specs) {
		bracket = parallelBracket(r.specs, step.Number-1)
		under = bracketBelow(r.specs, step.Number-1)
	}
	lastVisit := item == len(r.Steps) || r.Steps[item].Number != step.Number
	lead := join(r.ui.animatedSymbol(stepStatus(step)), dim.of(fmt.Sprintf(" %*d ", digits, step.Number)), bracket)
	isWide := width >= 44
	// In a narrow list, a time of less than a second is left out.
	timed := !step.Started.IsZero() && (isWide || cmp.Or(step.Ended, time.Now()).Sub(step.Started) >= time.Second)
	tags := joinWith(" ",
		showIf(step.Visit > 1, dim.of(fmt.Sprintf("×%d", step.Visit))),
		showIf(step.Flaky, caution.of("flaky")), showIf(step.Known, caution.of("known")),
		showIf(hasStaleCheck(step), caution.of("stale")),
		showIf(lastVisit, r.problemCount(r.byStep[step.ID])), showIf(step.CarriedFrom != "", dim.of("carried")),
		showIf(isWide && stepUsage(step).ModelCalls > 0 && !stepUsage(step).Unpriced, dim.of(stepUsage(step).Money())))
	rows := titleRows(lead, under, title, step.Title, tags,
		showIf(timed, dim.of(formatElapsed(step.Status, step.Started, step.Ended))), width, wrap)
	if step.Branch != nil && r.Flow != nil {
		rows = append(rows, join(spaces(digits+3), branchRow(r.specs, step.Number-1, step.Branch.To, step.Branch.When)))
	}
	if isUnfinished(step) {
		for _, branch := range r.spec(step).Branches {
			rows = append(rows,
				join(spaces(digits+3), dim.of(branchRow(r.specs, step.Number-1, branch.To, branch.When).String())))
		}
	}
	return rows
}

func (r *runScreen) drawPane(width, height int) []line {
	title := "Overview"
	if step := r.selectedStep(); step != nil {
		title = fmt.Sprintf("%d %s", step.Number, step.Title)
	}
	var note line
	switch live := r.running() && cmp.Or(r.selectedStep(), &store.Step{Status: r.Status}).Status == store.Running; {
	case live && r.viewport.following:
		note = code.of("following")
	case live:
		note = caution.of("paused")
	case r.viewport.moreBelow:
		note = dim.of("↓ more")
	}
	rows := slices.Clone(r.viewport.rows)
	pattern := searchPattern(r.currentQuery())
	if r.viewport.sticky != nil {
		rows[0] = r.viewport.sticky
	}
	for i, row := range rows {
		row = row.highlight(pattern)
		if i == r.viewport.cursor && r.onDetail {
			rows[i] = withCursor(row, innerWidth(width), true)
		} else {
			rows[i] = join(spaces(1), row)
		}
	}
	return box{title: plain.of(title), note: note, focused: r.onDetail && !r.chatting}.draw(rows, width, height)
}
