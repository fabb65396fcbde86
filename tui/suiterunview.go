package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func (s *suiteRun) draw(width, height int) view {
	trail := []string{s.ProjectName, s.Environment, runName(s.Run)}
	counts := flowCounts(s.Steps)
	done := len(s.Steps) - counts[store.Running] - counts[waitingFlow] - counts[flowNotRun]
	bar := runStatus(s.Run)
	if counts[store.Failed] > 0 {
		bar = store.Failed
	}
	status := statusCounts(counts)
	switch {
	case !s.running():
		status = joinWith(" · ", statusWord(runStatus(s.Run)), status)
	case s.stopping:
		status = joinWith(" · ", caution.of("Stopping"), status)
	default:
		status = joinWith(" · ", status, dim.of(s.progress))
	}
	return view{
		trail: trail, status: s.status(width, status),
		badge: joinWith("  ", joinWith(" · ", plain.of(elapsed(s.Status, s.Started, s.Ended)), when(s.Usage.ModelCalls > 0, plain.of(s.Usage.Money()))),
			progressBar(bar, done, len(s.Steps), clamp(width/12, 5, 14))),
		body: s.panes.draw(width,
			func(width int) []line { return s.drawFlows(width, height, counts) },
			func(width int) []line { return s.drawSelected(width, height) }),
	}
}

func (s *suiteRun) drawFlows(width, height int, counts map[store.Status]int) []line {
	s.flows.heading = func(item int) line {
		if item == 0 || item > 1 && flowStatus(s.shown[item-2]) == flowStatus(s.shown[item-1]) {
			return nil
		}
		status := flowStatus(s.shown[item-1])
		return statusLooks[status].tone.of(fmt.Sprintf("%d %s", counts[status], status))
	}
	rows := s.flows.window(inside(width), height-2, !s.onDetail, func(item int) []line {
		if item == 0 {
			return []line{join(statusSymbol(runStatus(s.Run)), plain.of(" Overview"))}
		}
		step := s.shown[item-1]
		tags := joinWith(" ", when(len(step.Runs) > 1, dim.of(fmt.Sprintf("×%d", len(step.Runs)))), dim.of(elapsed(step.Status, step.Started, step.Ended)))
		name := plain.of(step.Title).clipStart(inside(width) - tags.width() - 3)
		return []line{spread(join(s.ui.symbol(flowStatus(step)), spaces(1), name), tags, inside(width))}
	})
	return box{title: plain.of("Flows"), focused: !s.onDetail}.draw(rows, width, height)
}

// stepsHeight is that of the box of a flow's steps, which leaves most of the room to its output.
func stepsHeight(steps, height int) int {
	if steps == 0 {
		return 0
	}
	return 2 + min(steps, max(height/4, 1))
}

// drawSelected draws what was last read, which lags the selection by a moment.
func (s *suiteRun) drawSelected(width, height int) []line {
	at := slices.IndexFunc(s.Steps, func(step store.Step) bool { return step.ID == s.of })
	output := func(title string, height int) []line {
		b := box{title: plain.of(title), note: when(s.window.moreBelow, dim.of("↓ more")), focused: s.onDetail}
		return b.draw(indented(s.window.rows), width, height)
	}
	if at < 0 {
		return output("Overview", height)
	}
	step, steps := s.Steps[at], s.attempt.Steps
	if s.attempt.ID == "" {
		page := sheet{width: inside(width)}
		page.add(statusWord(flowStatus(step)))
		page.item(spaces(2), plain, step.Reason)
		page.gap()
		page.fact("file", step.File)
		return box{title: plain.of(step.Title), focused: s.onDetail}.draw(indented(page.rows), width, height)
	}
	if len(steps) == 0 {
		return output(step.Title, height)
	}
	top := stepsHeight(len(steps), height)
	first := clamp(s.item-(top-1)/2-1, 0, len(steps)-(top-2))
	var rows []line
	for i, visit := range steps[first:min(first+top-2, len(steps))] {
		title := dim
		if first+i+1 == s.item {
			title = strong
		}
		rows = append(rows, spread(join(s.ui.symbol(stepStatus(visit)), dim.of(fmt.Sprintf(" %d ", visit.Number)), title.of(visit.Title)),
			joinWith(" ", dim.of(string(visit.Phase)), dim.of(elapsed(visit.Status, visit.Started, visit.Ended))), inside(width)))
	}
	note := joinWith(" · ", when(len(s.attempt.TeardownOwed()) > 0, caution.of("teardown owed")), when(s.attempt.Attempt > 1, caution.of(fmt.Sprint("attempt ", s.attempt.Attempt))),
		when(len(steps) > top-2, dim.of(text.Count(len(steps), "step"))))
	title := "Overview"
	if s.item > 0 {
		title = fmt.Sprintf("%d %s", steps[s.item-1].Number, steps[s.item-1].Title)
	}
	return append(box{title: plain.of(step.Title), note: note}.draw(indented(rows), width, top), output(title, height-top)...)
}

func writeSuiteOverview(s *sheet, result store.Result) {
	s.text(strong, text.Count(len(result.Steps), "flow")+" of "+cmp.Or(result.Name, result.ProjectName)+onEnvironment(result.Where()))
	if result.Status != store.Running {
		s.add(statusWord(runStatus(result.Run)))
		s.item(spaces(2), plain, result.Reason)
	}
	var troubled []store.Step
	for _, status := range []store.Status{store.Failed, store.Incomplete, flaky, known} {
		for _, step := range result.Steps {
			if flowStatus(step) == status {
				troubled = append(troubled, step)
			}
		}
	}
	if len(troubled) > 0 {
		s.heading("To look at")
	}
	for _, step := range troubled[:min(len(troubled), shownProblems)] {
		status := flowStatus(step)
		word := statusLooks[status].tone.of(" " + string(status))
		s.add(join(statusSymbol(status), spaces(1), plain.of(step.Title).clipStart(s.width-2-word.width()), word))
		s.add(atMost(dim.hang(spaces(2), step.Reason, s.width), 2)...)
	}
	if more := len(troubled) - shownProblems; more > 0 {
		s.text(dim, fmt.Sprintf("and %d more, in the list", more))
	}
	s.bullets("Good to know", result.Notices)
	s.heading("Details")
	if selection := result.Selection; selection != nil && selection.Shards > 0 {
		s.fact("shard", fmt.Sprintf("%d of %d", selection.Shard, selection.Shards))
	}
	writeRunFacts(s, result.Run)
	s.gap()
}

// progressBar is empty if there is nothing to count.
func progressBar(status store.Status, done, all, width int) line {
	if all == 0 {
		return nil
	}
	filled := width * done / all
	return join(statusLooks[status].tone.of(strings.Repeat("━", filled)), dim.of(strings.Repeat("─", width-filled)), plain.of(fmt.Sprintf(" %d/%d", done, all)))
}
