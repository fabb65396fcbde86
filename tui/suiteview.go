package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func (s *suiteScreen) draw(width, height int) view {
	if s.lastApplied == 0 {
		return view{}
	}
	v := view{breadcrumbs: []string{s.name(), "suite"}}
	if s.loadErr != nil {
		page := textBuilder{width: innerWidth(width)}
		page.item(bad.of("✗ "), plain, capitalize(s.loadErr.Error()))
		page.blankLine()
		page.item(accent.of("S    "), plain, "edit the suite's file; this screen follows what you save")
		page.item(accent.of("esc  "), plain, "go to your projects")
		v.body = s.detail.draw(box{title: plain.of("The suite cannot be read"), focused: true}, page.rows, width, height)
		return v
	}
	empty := "No flow matches."
	if len(s.flows) == 0 {
		empty = fmt.Sprintf("There is no flow yet. Describe a test in plain words in %s/NAME.plan.txt.",
			s.suite.Relative(s.dir))
	}
	f := s.selected()
	v.badge = s.environmentTabs(width / 2)
	v.status = s.statusRow(width, s.summary())
	v.body = s.panes.draw(width,
		func(width int) []line { return s.drawList(plain.of("Flows"), empty, width, height, s.flowRows) },
		func(width int) []line {
			return s.drawDetail(f.Name[strings.LastIndex(f.Name, "/")+1:], width, height, func(page *textBuilder) {
				s.writeFlow(page, f)
			})
		})
	return v
}

func (s *suiteScreen) environmentTabs(room int) line {
	var tabs []line
	current := showIf(s.environment != "", heading.of("["+s.environment+"]"))
	for _, name := range s.environments() {
		if name == s.environment {
			tabs = append(tabs, current)
		} else {
			tabs = append(tabs, dim.of(" "+name+" "))
		}
	}
	if all := joinWith(" ", tabs...); all.width() <= room {
		return all
	}
	return current
}

func (s *suiteScreen) summary() line {
	counts, broken := map[store.Status]int{}, 0
	for _, f := range s.flows {
		counts[f.status()]++
		if f.loadErr != nil {
			broken++
		}
	}
	return joinWith(" · ", showIf(s.latest.Status == store.Running, code.of("● L opens the run that is going")),
		showIf(broken > 0, bad.of(text.Count(broken, "broken file"))), statusCounts(counts),
		showIf(s.project.ID == "", dim.of("t tries the coder and the model with a few small calls")),
		showIf(len(s.ignoredFiles) > 0,
			caution.of("not run, as they are not files named NAME.flow.yaml: "+
				strings.Join(text.FirstFew(s.ignoredFiles, 2), ", "))))
}

// status is that of the flow's last run. A pass of only some steps is not shown as a pass of the flow.
func (f suiteFlow) status() store.Status {
	switch status := runStatus(f.last); {
	case f.last.ID == "":
		return statusNeverRun
	case status == store.Passed && f.last.Partial:
		return statusPartlyRun
	default:
		return status
	}
}

func (f suiteFlow) resultLabel() line {
	return statusIndicators[f.status()].style.of(string(f.status()))
}

// pinnedLabel says how much of the flow is pinned. It is empty until the flow's file has been read.
func (f suiteFlow) pinnedLabel() line {
	switch {
	case !f.Saved:
		return accent.of("plan only")
	case f.allCriteria == 0:
		return nil
	case f.isFullyPinned():
		return dim.of("pinned")
	}
	return plain.of(fmt.Sprintf("%d/%d pinned", f.pinnedCriteria, f.allCriteria))
}

func (f suiteFlow) warning() line {
	return joinWith(" ", showIf(f.loadErr != nil, alarm.of("broken")), showIf(f.PlanChanged, caution.of("plan changed")))
}

func (f suiteFlow) hashTags() (tags []string) {
	for _, tag := range f.Flow.Tags {
		tags = append(tags, "#"+tag)
	}
	return tags
}

// flowRows draws a flow's row, with as many columns as fit. The detail pane has the rest.
func (s *suiteScreen) flowRows(i, width int) []line {
	const resultWidth, timeWidth, stateWidth, mostForNames = 12, 13, 12, 28
	f := s.shown[i]
	lead := join(statusSymbol(f.status()), spaces(1))
	if s.marked[f.Name] {
		lead = join(lead, heading.of("* "))
	}
	state := f.warning()
	if state == nil {
		state = f.pinnedLabel()
	}
	columns := state.fit(stateWidth)
	spare := width - stateWidth - min(s.longestName+len("+ * "), mostForNames) - resultWidth
	if spare >= timeWidth {
		columns = join(showIf(f.last.ID != "", dim.of(formatTime(f.last.Started))).fit(timeWidth), columns)
	}
	if spare >= 0 {
		columns = join(f.resultLabel().fit(resultWidth), columns)
	}
	room := width - columns.width() - 1
	name := join(lead, plain.of(f.Name).clipStart(room-lead.width()))
	if len(f.Flow.Tags) > 0 && room-s.longestName >= len("+  #smoke #api") {
		name = join(name.fit(max(name.width(), s.longestName+2)), dim.of("  "+strings.Join(f.hashTags(), " ")))
	}
	return []line{join(name.fit(room), spaces(1), columns)}
}

func (s *suiteScreen) writeFlow(page *textBuilder, f suiteFlow) {
	page.text(strong, f.Flow.Goal)
	page.inline(statusLabel(f.status()), showIf(f.last.ID != "", dim.of(formatTime(f.last.Started))),
		showIf(s.environment != "", dim.of("on "+s.environment)))
	switch {
	case f.loadErr != nil:
		page.blankLine()
		page.item(bad.of("✗ "), bad, f.loadErr.Error())
		page.item(accent.of("e "), plain, "opens the file in your editor.")
	case f.PlanChanged:
		page.blankLine()
		page.item(caution.of("! "), caution,
			"The plan has changed since this flow was saved, and the saved flow is what runs. m in the designer makes it anew.")
	case !f.Saved:
		page.blankLine()
		page.text(dim, "A plan in plain words, from which a model makes the flow. m in the designer saves that beside it.")
	}
	history := s.history
	if history.series != s.series() || f.last.ID == "" {
		history = flowHistory{}
	}
	if failure := history.lastFailure; failure.ID != "" {
		title := "Last failure"
		if failure.Status != store.Failed && failure.Status != store.Passed {
			title = "Last " + string(failure.Status) + " run"
		}
		page.heading(title + ", " + formatTime(failure.Started))
		writeFailure(page, failure)
	}
	page.blankLine()
	page.keyValue("file", showIf(f.Saved, plain.of(s.suite.Relative(f.Path))).String())
	page.keyValue("plan", showIf(f.Plan != "", plain.of(s.suite.Relative(f.Plan))).String())
	page.keyValue("tags", strings.Join(f.Flow.Tags, ", "))
	if f.allCriteria > 0 && f.isFullyPinned() {
		page.keyValue("pinned", "all; needs no model")
	} else if f.allCriteria > 0 {
		page.keyValue("pinned", fmt.Sprintf("%d of %d criteria", f.pinnedCriteria, f.allCriteria))
	}
	if len(history.runs) > 0 {
		page.add(join(dim.of("history").fit(9), runSymbols(history.runs)))
	}
	writeOutline(page, f.Flow)
}

// writeFailure gives the first steps that went wrong, each with the criteria that did not hold.
func writeFailure(page *textBuilder, result store.Result) {
	const shownSteps = 3
	wrong := slices.DeleteFunc(slices.Clone(result.Steps), func(step store.Step) bool { return !step.WentWrong() })
	if len(wrong) == 0 {
		page.text(plain, capitalize(result.Reason))
	}
	for _, step := range wrong[:min(len(wrong), shownSteps)] {
		page.item(join(statusSymbol(stepStatus(step)), spaces(1)), plain, step.Title)
		inner := textBuilder{width: page.width - 2}
		for _, c := range step.Criteria {
			if c.Result == store.NotMet {
				writeCriterion(&inner, c)
			}
		}
		if len(inner.rows) == 0 {
			inner.add(limitRows(dim.wrap(step.Reason, inner.width), 2*maxQuoteRows)...)
		}
		page.add(indented(indented(inner.rows))...)
	}
	if more := len(wrong) - shownSteps; more > 0 {
		page.text(dim, "and "+text.Count(more, "more step"))
	}
	for _, f := range result.Findings {
		if f.Known != nil {
			page.item(caution.of("known: "), plain, f.Known.Describe())
		}
	}
}

func writeOutline(page *textBuilder, f flow.Flow) {
	const shownSteps = 100
	steps := f.AllSteps()
	if len(steps) > 0 {
		page.heading("Steps")
	}
	for i, step := range steps[:min(len(steps), shownSteps)] {
		tags := joinWith(" ", dim.of(string(phaseAt(f, i))), showIf(len(step.Uncovered()) > 0, accent.of("agent")))
		page.add(justify(join(dim.of(fmt.Sprintf("%*d ", len(strconv.Itoa(len(steps))), i+1)),
			plain.of(cmp.Or(step.Title, step.ID))), tags, page.width))
	}
	if more := len(steps) - shownSteps; more > 0 {
		page.text(dim, "and "+text.Count(more, "more step"))
	}
}
