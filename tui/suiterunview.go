package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func (s *suiteRunScreen) draw(width, height int) view {
	breadcrumbs := []string{s.ProjectName, s.Environment, runName(s.Run)}
	counts := flowCounts(s.Steps)
	done := len(s.Steps) - counts[store.Running] - counts[statusWaiting] - counts[statusNotRun]
	bar := runStatus(s.Run)
	if counts[store.Failed] > 0 {
		bar = store.Failed
	}
	status := statusCounts(counts)
	switch {
	case !s.running():
		status = joinWith(" · ", statusLabel(runStatus(s.Run)), status)
	case s.stopping:
		status = joinWith(" · ", caution.of("Stopping"), status)
	default:
		status = joinWith(" · ", status, dim.of(s.progress))
	}
	return view{
		breadcrumbs: breadcrumbs, status: s.statusRow(width, status),
		badge: joinWith("  ", joinWith(" · ", plain.of(formatElapsed(s.Status, s.Started, s.Ended)),
			showIf(s.Usage.ModelCalls > 0, plain.of(s.Usage.Money()))),
			progressBar(bar, done, len(s.Steps), clamp(width/12, 5, 14))),
		body: s.panes.draw(width,
			func(width int) []line { return s.drawFlows(width, height, counts) },
			func(width int) []line { return s.drawSelected(width, height) }),
	}
}

func (s *suiteRunScreen) drawFlows(width, height int, counts map[store.Status]int) []line {
	s.flows.heading = func(item int) line {
		if item == 0 || item > 1 && flowStatus(s.shown[item-2]) == flowStatus(s.shown[item-1]) {
			return nil
		}
		status := flowStatus(s.shown[item-1])
		return statusIndicators[status].style.of(fmt.Sprintf("%d %s", counts[status], status))
	}
	rows := s.flows.visibleRows(innerWidth(width), height-2, !s.onDetail, func(item int) []line {
		if item == 0 {
			return []line{join(statusSymbol(runStatus(s.Run)), plain.of(" Overview"))}
		}
		step := s.shown[item-1]
		tags := joinWith(" ", showIf(len(step.Runs) > 1, dim.of(fmt.Sprintf("×%d", len(step.Runs)))),
			dim.of(formatElapsed(step.Status, step.Started, step.Ended)))
		name := plain.of(step.Title).clipStart(innerWidth(width) - tags.width() - 3)
		return []line{justify(join(s.ui.animatedSymbol(flowStatus(step)), spaces(1), name), tags, innerWidth(width))}
	})
	return box{title: plain.of("Flows"), focused: !s.onDetail}.draw(rows, width, height)
}

// stepsHeight is the height of the box that lists a flow's steps. It leaves most of the room to the output.
func stepsHeight(steps, height int) int {
	if steps == 0 {
		return 0
	}
	return 2 + min(steps, max(height/4, 1))
}

// drawSelected draws what was last read, which lags the selection by a moment.
func (s *suiteRunScreen) drawSelected(width, height int) []line {
	at := slices.IndexFunc(s.Steps, func(step store.Step) bool { return step.ID == s.flowName })
	output := func(title string, height int) []line {
		b := box{title: plain.of(title), note: showIf(s.viewport.moreBelow, dim.of("↓ more")), focused: s.onDetail}
		return b.draw(indented(s.viewport.rows), width, height)
	}
	if at < 0 {
		return output("Overview", height)
	}
	step, steps := s.Steps[at], s.flowRun.Steps
	if s.flowRun.ID == "" {
		page := textBuilder{width: innerWidth(width)}
		page.add(statusLabel(flowStatus(step)))
		page.item(spaces(2), plain, step.Reason)
		page.blankLine()
		page.keyValue("file", step.File)
		return box{title: plain.of(step.Title), focused: s.onDetail}.draw(indented(page.rows), width, height)
	}
	if len(steps) == 0 {
		return output(step.Title, height)
	}
	top := stepsHeight(len(steps), height)
	first := clamp(s.stepItem-(top-1)/2-1, 0, len(steps)-(top-2))
	var rows []line
	for i, visit := range steps[first:min(first+top-2, len(steps))] {
		title := dim
		if first+i+1 == s.stepItem {
			title = strong
		}
		rows = append(rows,
			justify(join(s.ui.animatedSymbol(stepStatus(visit)),
				dim.of(fmt.Sprintf(" %d ", visit.Number)), title.of(visit.Title)),
				joinWith(" ", dim.of(string(visit.Phase)), dim.of(formatElapsed(visit.Status, visit.Started, visit.Ended))),
				innerWidth(width)))
	}
	note := joinWith(" · ", showIf(len(s.flowRun.TeardownOwed()) > 0, caution.of("teardown owed")),
		showIf(s.flowRun.Attempt > 1, caution.of(fmt.Sprint("attempt ", s.flowRun.Attempt))),
		showIf(len(steps) > top-2, dim.of(text.Count(len(steps), "step"))))
	title := "Overview"
	if s.stepItem > 0 {
		title = fmt.Sprintf("%d %s", steps[s.stepItem-1].Number, steps[s.stepItem-1].Title)
	}
	return append(box{title: plain.of(step.Title), note: note}.draw(indented(rows), width, top),
		output(title, height-top)...)
}

func writeSuiteOverview(s *textBuilder, result store.Result) {
	s.text(strong, text.Count(len(result.Steps), "flow")+" of "+
		cmp.Or(result.Name, result.ProjectName)+onEnvironment(result.Where()))
	if result.Status != store.Running {
		s.add(statusLabel(runStatus(result.Run)))
		s.item(spaces(2), plain, result.Reason)
	}
	var needAttention []store.Step
	for _, status := range []store.Status{store.Failed, store.Incomplete, statusFlaky, statusKnown} {
		for _, step := range result.Steps {
			if flowStatus(step) == status {
				needAttention = append(needAttention, step)
			}
		}
	}
	if len(needAttention) > 0 {
		s.heading("To look at")
	}
	for _, step := range needAttention[:min(len(needAttention), maxListed)] {
		status := flowStatus(step)
		word := statusIndicators[status].style.of(" " + string(status))
		s.add(join(statusSymbol(status), spaces(1), plain.of(step.Title).clipStart(s.width-2-word.width()), word))
		s.add(limitRows(dim.wrapAfter(spaces(2), step.Reason, s.width), 2)...)
	}
	if more := len(needAttention) - maxListed; more > 0 {
		s.text(dim, fmt.Sprintf("and %d more, in the list", more))
	}
	s.bullets("Good to know", result.Notices)
	s.heading("Details")
	if selection := result.Selection; selection != nil && selection.Shards > 0 {
		s.keyValue("shard", fmt.Sprintf("%d of %d", selection.Shard, selection.Shards))
	}
	writeRunDetails(s, result.Run)
	s.blankLine()
}

// progressBar is empty if there is nothing to count.
func progressBar(status store.Status, done, all, width int) line {
	if all == 0 {
		return nil
	}
	filled := width * done / all
	return join(statusIndicators[status].style.of(strings.Repeat("━", filled)),
		dim.of(strings.Repeat("─", width-filled)), plain.of(fmt.Sprintf(" %d/%d", done, all)))
}
