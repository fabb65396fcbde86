package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// shownPages is how many of a problem's pages its detail lists; a copy has the report's share.
const shownPages = 200

// findings lists problems as they stand now, the most severe first.
type findings struct {
	browser
	search
	ui                     *shell
	projectID, projectName string
	// run is the run that the screen was opened from, if any.
	run store.Run

	tabs  []findingsTab
	tab   int
	shown [][]store.Finding
}

type findingsTab struct {
	name, empty string
	problems    [][]store.Finding
}

func newFindings(ui *shell, projectID, projectName string, run store.Run) *findings {
	return &findings{ui: ui, projectID: projectID, projectName: projectName, run: run}
}

func (f *findings) load() tea.Cmd {
	return fetch(f.ui, f.read, func(tabs []findingsTab) tea.Cmd {
		f.tabs = tabs
		return f.filter()
	})
}

func (f *findings) read() (tabs []findingsTab, err error) {
	all, err := f.ui.app.Store.Findings(f.projectID)
	if err != nil {
		return nil, err
	}
	if f.run.ID != "" {
		result, err := f.ui.app.Store.Suite(f.run.ID)
		if err != nil {
			return nil, err
		}
		present := map[[2]string]store.FindingStatus{}
		for _, finding := range all {
			present[[2]string{finding.ID, finding.Environment}] = finding.Status
		}
		seen := slices.Concat(result.Findings, result.Fixed)
		for _, flowRun := range result.Runs {
			seen = slices.Concat(seen, flowRun.Findings, flowRun.Fixed)
			for _, attempt := range flowRun.Earlier {
				seen = append(seen, attempt.Findings...)
			}
		}
		for i := range seen {
			seen[i].Status = cmp.Or(present[[2]string{seen[i].ID, seen[i].Environment}], seen[i].Status)
		}
		tabs = append(tabs, findingsTab{"this run", "This run has found nothing.", store.Problems(seen)})
	}
	having := func(statuses ...store.FindingStatus) [][]store.Finding {
		return problemsByEnvironment(slices.DeleteFunc(slices.Clone(all), func(f store.Finding) bool { return !slices.Contains(statuses, f.Status) }))
	}
	return append(tabs,
		findingsTab{"open", "No finding is open.", having(store.FindingOpen, store.FindingFixQueued)},
		findingsTab{"ignored", "No finding is ignored.", having(store.FindingIgnored)},
		findingsTab{"fixed", "No finding has been fixed yet.", having(store.FindingFixed)}), nil
}

// problemsByEnvironment lists a problem once for each environment, since it has a status in each.
func problemsByEnvironment(all []store.Finding) (problems [][]store.Finding) {
	for _, problem := range store.Problems(all) {
		slices.SortStableFunc(problem, func(a, b store.Finding) int { return cmp.Compare(a.Environment, b.Environment) })
		for start, i := 0, 1; i <= len(problem); i++ {
			if i == len(problem) || problem[i].Environment != problem[start].Environment {
				problems, start = append(problems, problem[start:i]), i
			}
		}
	}
	return problems
}

func (f *findings) filter() tea.Cmd {
	if len(f.tabs) == 0 {
		return nil
	}
	f.shown = slices.DeleteFunc(slices.Clone(f.tabs[f.tab].problems), func(problem []store.Finding) bool {
		tags := joinWith(" ", problemTags(problem)...).String()
		return !slices.ContainsFunc(problem, func(one store.Finding) bool {
			return f.admits(one.Title, tags, one.Flow, one.Environment, one.Step, one.Check, one.Page, one.Target, one.ID)
		})
	})
	f.items.setCount(len(f.shown))
	return nil
}

func (f *findings) typed(msg tea.Msg) tea.Cmd {
	return tea.Batch(f.search.typed(msg), f.filter())
}

// selected is a problem with one zero finding if there is none.
func (f *findings) selected() []store.Finding {
	if len(f.shown) == 0 {
		return make([]store.Finding, 1)
	}
	return f.shown[f.items.cursor]
}

func (f *findings) keys() []binding {
	if f.typing() {
		return f.entryKeys(f.filter)
	}
	const nothing = "There is no finding here"
	problem, none := f.selected(), len(f.shown) == 0
	first := problem[0]
	turn := mover(func(by int) tea.Cmd {
		f.tab, f.items, f.detail = (f.tab+by+len(f.tabs))%max(len(f.tabs), 1), list{}, pager{}
		return f.filter()
	})
	ignore := func() tea.Cmd { return f.setStatus(first, store.FindingIgnored, "Ignored") }
	reopen := func() tea.Cmd { return f.setStatus(first, store.FindingOpen, "Reopened") }
	if first.Flow != "" {
		ignore, reopen = func() tea.Cmd { return f.askToIgnore(first) }, func() tea.Cmd { return f.askToReopen(first) }
	}
	return slices.Concat(f.fixKeys(), []binding{
		key("enter v", "Go to the evidence in the run that saw it", func() tea.Cmd { return f.showEvidence(first) }).hint("evidence").unless(none, nothing),
		key("i", "Ignore the finding in later runs too; a suite lists it as known in its file", ignore).
			hint("ignore").unless(none, nothing).unless(!first.Status.Unresolved(), "It is "+string(first.Status)+" already"),
		key("o", "Reopen the finding", reopen).
			hint("reopen").unless(none, nothing).unless(first.Status.Unresolved(), "It is open already"),
		key("y", "Copy the finding as Markdown, for a ticket", func() tea.Cmd { return f.ui.copy("the finding", report.FindingMarkdown(problem)) }).
			hint("copy").unless(none, nothing),
		key("right l ]", "Show the next group: this run, open, ignored, fixed", turn.by(1)).hint("group"),
		key("left h [", "Show the group before", turn.by(-1)),
	}, f.filterKeys(f.ui, f.filter), f.browser.keys(f.ui))
}

func (f *findings) setStatus(finding store.Finding, status store.FindingStatus, done string) tea.Cmd {
	return fetch(f.ui, func() ([]store.Finding, error) { return f.ui.app.Store.SetFindingStatus(finding.ID, status) }, func([]store.Finding) tea.Cmd {
		f.ui.say(done + ": " + finding.Title)
		return f.load()
	})
}

func (f *findings) showEvidence(finding store.Finding) tea.Cmd {
	return fetch(f.ui, func() (store.Run, error) { return f.ui.app.Store.Run(finding.LastRun) }, func(run store.Run) tea.Cmd {
		r := newRunScreen(f.ui, run)
		r.wanted = &finding
		return f.ui.open(r)
	})
}

func (f *findings) draw(width, height int) view {
	var tabs []line
	empty := ""
	for i, tab := range f.tabs {
		if label := fmt.Sprintf("%s %d", tab.name, len(tab.problems)); i == f.tab {
			tabs, empty = append(tabs, heading.of("["+label+"]")), tab.empty
		} else {
			tabs = append(tabs, dim.of(" "+label+" "))
		}
	}
	if f.current() != "" {
		empty = "No finding matches."
	}
	badge := joinWith(" ", tabs...)
	if width < sideBySideWidth && len(tabs) > 0 {
		badge = tabs[f.tab]
	}
	return view{
		trail: []string{f.projectName, "findings"}, badge: badge, status: f.status(width, nil),
		body: f.panes.draw(width,
			func(width int) []line { return f.drawList(plain.of("Findings"), empty, width, height, f.problemRows) },
			func(width int) []line {
				return f.drawDetail(f.selected()[0].ID, width, height, func(s *sheet) { writeProblem(s, f.selected()) })
			}),
	}
}

func (f *findings) problemRows(i, width int) []line {
	rows, first := problemRows(f.shown[i], width), f.shown[i][0]
	if place := joinWith(" · ", code.of(first.Flow), code.of(first.Environment)); place != nil {
		rows = append(rows, join(spaces(2), place.clipStart(width-2)))
	}
	return rows
}

func writeProblem(s *sheet, problem []store.Finding) {
	f := problem[0]
	s.text(strong, f.Title)
	s.chips(problemTags(problem)...)
	s.fact("flow", f.Flow)
	s.fact("on", f.Environment)
	if f.Known != nil && f.Status == store.FindingIgnored {
		s.fact("known", knownReason(*f.Known))
	}
	if f.Unconfirmed {
		s.text(caution, "The evidence that the judge cited did not hold, so check this one yourself.")
	}
	s.section("Expected", plain, f.Expected)
	s.section("Actual", plain, f.Actual)
	s.section("Target", code, f.Target)
	s.section("How to reproduce", plain, f.Reproduce)
	s.section("How to fix", plain, f.Hint)
	if len(f.Evidence) > 0 {
		s.heading("Evidence")
	}
	for _, evidence := range f.Evidence {
		s.item(dim.of(evidence.Prompt()), code, evidence.Command)
		for _, row := range plain.wrap(strings.TrimSpace(evidence.Quote), s.width-2) {
			s.add(join(dim.of("│ "), row))
		}
	}
	if f.Page != "" {
		s.heading("On " + text.Count(len(problem), "page"))
		for _, one := range problem[:min(len(problem), shownPages)] {
			s.text(plain, one.Page)
		}
		if more := len(problem) - shownPages; more > 0 {
			s.text(dim, fmt.Sprintf("and %d more; --json has them all", more))
		}
	}
	s.gap()
	s.fact("step", f.Step)
	if f.FirstRun == f.LastRun {
		s.fact("seen", "in run "+shortID(f.LastRun))
	} else {
		s.fact("seen", fmt.Sprintf("first in run %s, last in %s", shortID(f.FirstRun), shortID(f.LastRun)))
	}
}
