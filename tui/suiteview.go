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
	if s.applied == 0 {
		return view{}
	}
	v := view{trail: []string{s.name(), "suite"}}
	if s.broken != nil {
		page := sheet{width: inside(width)}
		page.item(bad.of("✗ "), plain, sentence(s.broken.Error()))
		page.gap()
		page.item(accent.of("S    "), plain, "edit the suite's file; this screen follows what you save")
		page.item(accent.of("esc  "), plain, "go to your projects")
		v.body = s.detail.draw(box{title: plain.of("The suite cannot be read"), focused: true}, page.rows, width, height)
		return v
	}
	empty := "No flow matches."
	if len(s.flows) == 0 {
		empty = fmt.Sprintf("There is no flow yet. Describe a test in plain words in %s/NAME.plan.txt.", s.suite.Relative(s.dir))
	}
	f := s.selected()
	v.badge, v.status = s.environmentTabs(width/2), s.status(width, s.summary())
	v.body = s.panes.draw(width,
		func(width int) []line { return s.drawList(plain.of("Flows"), empty, width, height, s.flowRows) },
		func(width int) []line {
			return s.drawDetail(f.Name[strings.LastIndex(f.Name, "/")+1:], width, height, func(page *sheet) { s.writeFlow(page, f) })
		})
	return v
}

func (s *suiteScreen) environmentTabs(room int) line {
	var tabs []line
	current := when(s.environment != "", heading.of("["+s.environment+"]"))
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
		if counts[f.status()]++; f.broken != nil {
			broken++
		}
	}
	return joinWith(" · ", when(s.latest.Status == store.Running, code.of("● L opens the run that is going")),
		when(broken > 0, bad.of(text.Count(broken, "broken file"))), statusCounts(counts),
		when(s.stored.ID == "", dim.of("t tries the coder and the model with a few small calls")),
		when(len(s.strays) > 0, caution.of("not run, as they are not files named NAME.flow.yaml: "+strings.Join(text.Few(s.strays, 2), ", "))))
}

// status never lets a run of some steps stand for the whole flow.
func (f suiteFlow) status() store.Status {
	switch status := runStatus(f.last); {
	case f.last.ID == "":
		return neverRun
	case status == store.Passed && f.last.Partial:
		return partlyRun
	default:
		return status
	}
}

func (f suiteFlow) result() line { return statusLooks[f.status()].tone.of(string(f.status())) }

// pinning is empty until the flow's file has been read.
func (f suiteFlow) pinning() line {
	switch {
	case !f.Saved:
		return accent.of("plan only")
	case f.all == 0:
		return nil
	case f.free():
		return dim.of("pinned")
	}
	return plain.of(fmt.Sprintf("%d/%d pinned", f.pinned, f.all))
}

func (f suiteFlow) warning() line {
	return joinWith(" ", when(f.broken != nil, alarm.of("broken")), when(f.PlanChanged, caution.of("plan changed")))
}

func (f suiteFlow) hashTags() (tags []string) {
	for _, tag := range f.Flow.Tags {
		tags = append(tags, "#"+tag)
	}
	return tags
}

// flowRows gives the columns that there is room for. The preview has the rest.
func (s *suiteScreen) flowRows(i, width int) []line {
	const resultWidth, timeWidth, stateWidth, mostForNames = 12, 13, 12, 28
	f := s.shown[i]
	lead := join(statusSymbol(f.status()), spaces(1))
	if s.marked[f.Name] {
		lead = join(lead, heading.of("* "))
	}
	state := f.warning()
	if state == nil {
		state = f.pinning()
	}
	columns := state.fit(stateWidth)
	spare := width - stateWidth - min(s.longestName+len("+ * "), mostForNames) - resultWidth
	if spare >= timeWidth {
		columns = join(when(f.last.ID != "", dim.of(moment(f.last.Started))).fit(timeWidth), columns)
	}
	if spare >= 0 {
		columns = join(f.result().fit(resultWidth), columns)
	}
	room := width - columns.width() - 1
	name := join(lead, plain.of(f.Name).clipStart(room-lead.width()))
	if len(f.Flow.Tags) > 0 && room-s.longestName >= len("+  #smoke #api") {
		name = join(name.fit(max(name.width(), s.longestName+2)), dim.of("  "+strings.Join(f.hashTags(), " ")))
	}
	return []line{join(name.fit(room), spaces(1), columns)}
}

func (s *suiteScreen) writeFlow(page *sheet, f suiteFlow) {
	page.text(strong, f.Flow.Goal)
	page.chips(statusWord(f.status()), when(f.last.ID != "", dim.of(moment(f.last.Started))), when(s.environment != "", dim.of("on "+s.environment)))
	switch {
	case f.broken != nil:
		page.gap()
		page.item(bad.of("✗ "), bad, f.broken.Error())
		page.item(accent.of("e "), plain, "opens the file in your editor.")
	case f.PlanChanged:
		page.gap()
		page.item(caution.of("! "), caution, "The plan has changed since this flow was saved, and the saved flow is what runs. m in the designer makes it anew.")
	case !f.Saved:
		page.gap()
		page.text(dim, "A plan in plain words, from which a model makes the flow. m in the designer saves that beside it.")
	}
	past := s.past
	if past.series != s.series() || f.last.ID == "" {
		past = flowPast{}
	}
	if trouble := past.trouble; trouble.ID != "" {
		title := "Last failure"
		if trouble.Status != store.Failed && trouble.Status != store.Passed {
			title = "Last " + string(trouble.Status) + " run"
		}
		page.heading(title + ", " + moment(trouble.Started))
		writeFailure(page, trouble)
	}
	page.gap()
	page.fact("file", when(f.Saved, plain.of(s.suite.Relative(f.Path))).String())
	page.fact("plan", when(f.Plan != "", plain.of(s.suite.Relative(f.Plan))).String())
	page.fact("tags", strings.Join(f.Flow.Tags, ", "))
	if f.all > 0 && f.free() {
		page.fact("pinned", "all; needs no model")
	} else if f.all > 0 {
		page.fact("pinned", fmt.Sprintf("%d of %d criteria", f.pinned, f.all))
	}
	if len(past.runs) > 0 {
		page.add(join(dim.of("history").fit(9), runStrip(past.runs)))
	}
	writeOutline(page, f.Flow)
}

// writeFailure gives the first steps that went wrong, each with the criteria that did not hold.
func writeFailure(page *sheet, result store.Result) {
	const shownSteps = 3
	wrong := slices.DeleteFunc(slices.Clone(result.Steps), func(step store.Step) bool { return !wentWrong(step) })
	if len(wrong) == 0 {
		page.text(plain, sentence(result.Reason))
	}
	for _, step := range wrong[:min(len(wrong), shownSteps)] {
		page.item(join(statusSymbol(stepStatus(step)), spaces(1)), plain, step.Title)
		inner := sheet{width: page.width - 2}
		for _, c := range step.Criteria {
			if c.Result == store.NotMet {
				writeCriterion(&inner, c)
			}
		}
		if len(inner.rows) == 0 {
			inner.add(atMost(dim.wrap(step.Reason, inner.width), 2*quoteRows)...)
		}
		page.add(indented(indented(inner.rows))...)
	}
	if more := len(wrong) - shownSteps; more > 0 {
		page.text(dim, "and "+text.Count(more, "more step"))
	}
	for _, f := range result.Findings {
		if f.Known != nil {
			page.item(caution.of("known: "), plain, knownReason(*f.Known))
		}
	}
}

func wentWrong(step store.Step) bool {
	return !undecided(step) && step.Status != store.Passed && step.Status != store.Skipped
}

func knownReason(k store.Known) string {
	if k.Until != "" {
		return k.Reason + ", until " + k.Until
	}
	return k.Reason
}

func writeOutline(page *sheet, f flow.Flow) {
	const shownSteps = 100
	steps := f.AllSteps()
	if len(steps) > 0 {
		page.heading("Steps")
	}
	for i, step := range steps[:min(len(steps), shownSteps)] {
		tags := joinWith(" ", dim.of(string(phaseAt(f, i))), when(len(step.Uncovered()) > 0, accent.of("agent")))
		page.add(spread(join(dim.of(fmt.Sprintf("%*d ", len(strconv.Itoa(len(steps))), i+1)), plain.of(cmp.Or(step.Title, step.ID))), tags, page.width))
	}
	if more := len(steps) - shownSteps; more > 0 {
		page.text(dim, "and "+text.Count(more, "more step"))
	}
}
