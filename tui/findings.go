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

// maxListedPages is how many of a problem's pages its detail lists.
const maxListedPages = 200

// findingsScreen lists problems with their present status, the most severe first.
type findingsScreen struct {
	listDetail
	search
	ui                     *appModel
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

func newFindingsScreen(ui *appModel, projectID, projectName string, run store.Run) *findingsScreen {
	return &findingsScreen{ui: ui, projectID: projectID, projectName: projectName, run: run}
}

func (f *findingsScreen) load() tea.Cmd {
	return fetch(f.ui, f.read, func(tabs []findingsTab) tea.Cmd {
		f.tabs = tabs
		return f.filter()
	})
}

func (f *findingsScreen) read() (tabs []findingsTab, err error) {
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
		return problemsByEnvironment(slices.DeleteFunc(slices.Clone(all), func(f store.Finding) bool {
			return !slices.Contains(statuses, f.Status)
		}))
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
				problems = append(problems, problem[start:i])
				start = i
			}
		}
	}
	return problems
}

func (f *findingsScreen) filter() tea.Cmd {
	if len(f.tabs) == 0 {
		return nil
	}
	f.shown = slices.DeleteFunc(slices.Clone(f.tabs[f.tab].problems), func(problem []store.Finding) bool {
		tags := joinWith(" ", problemTags(problem)...).String()
		return !slices.ContainsFunc(problem, func(one store.Finding) bool {
			return f.matchesQuery(one.Title, tags, one.Flow, one.Environment, one.Step, one.Check, one.Page, one.Target, one.ID)
		})
	})
	f.items.setCount(len(f.shown))
	return nil
}

func (f *findingsScreen) handleInput(msg tea.Msg) tea.Cmd {
	return tea.Batch(f.search.handleInput(msg), f.filter())
}

// selected returns the selected problem. If the list is empty, it returns a problem with one zero finding.
func (f *findingsScreen) selected() []store.Finding {
	if len(f.shown) == 0 {
		return make([]store.Finding, 1)
	}
	return f.shown[f.items.cursor]
}

func (f *findingsScreen) keys() []binding {
	if f.isTyping() {
		return f.entryKeys(f.filter)
	}
	const nothing = "There is no finding here"
	problem := f.selected()
	none := len(f.shown) == 0
	first := problem[0]
	turn := moveFunc(func(by int) tea.Cmd {
		f.tab = (f.tab + by + len(f.tabs)) % max(len(f.tabs), 1)
		f.items = list{}
		f.detail = pager{}
		return f.filter()
	})
	ignore := func() tea.Cmd { return f.setStatus(first, store.FindingIgnored, "Ignored") }
	reopen := func() tea.Cmd { return f.setStatus(first, store.FindingOpen, "Reopened") }
	if first.Flow != "" {
		ignore = func() tea.Cmd { return f.askToIgnore(first) }
		reopen = func() tea.Cmd { return f.askToReopen(first) }
	}
	return slices.Concat(f.fixKeys(), []binding{
		key("enter v", "Go to the evidence in the run that saw it", func() tea.Cmd {
			return f.showEvidence(first)
		}).hint("evidence").disabledIf(none, nothing),
		key("i", "Ignore the finding in later runs too; a suite lists it as known in its file", ignore).
			hint("ignore").disabledIf(none, nothing).
			disabledIf(!first.Status.Unresolved(), "It is "+string(first.Status)+" already"),
		key("o", "Reopen the finding", reopen).
			hint("reopen").disabledIf(none, nothing).disabledIf(first.Status.Unresolved(), "It is open already"),
		key("y", "Copy the finding as Markdown, for a ticket", func() tea.Cmd {
			return f.ui.copyToClipboard("the finding", report.FindingMarkdown(problem))
		}).
			hint("copy").disabledIf(none, nothing),
		key("right l ]", "Show the next group: this run, open, ignored, fixed", turn.by(1)).hint("group"),
		key("left h [", "Show the group before", turn.by(-1)),
	}, f.filterKeys(f.ui, f.filter), f.listDetail.keys(f.ui))
}

func (f *findingsScreen) setStatus(finding store.Finding, status store.FindingStatus, done string) tea.Cmd {
	return fetch(f.ui, func() ([]store.Finding, error) {
		return f.ui.app.Store.SetFindingStatus(finding.ID, status)
	}, func([]store.Finding) tea.Cmd {
		f.ui.showSuccess(done + ": " + finding.Title)
		return f.load()
	})
}

func (f *findingsScreen) showEvidence(finding store.Finding) tea.Cmd {
	return fetch(f.ui, func() (store.Run, error) {
		return f.ui.app.Store.Run(finding.LastRun)
	}, func(run store.Run) tea.Cmd {
		r := newRunScreen(f.ui, run)
		r.pendingFinding = &finding
		return f.ui.open(r)
	})
}

func (f *findingsScreen) draw(width, height int) view {
	var tabs []line
	empty := ""
	for i, tab := range f.tabs {
		if label := fmt.Sprintf("%s %d", tab.name, len(tab.problems)); i == f.tab {
			tabs = append(tabs, heading.of("["+label+"]"))
			empty = tab.empty
		} else {
			tabs = append(tabs, dim.of(" "+label+" "))
		}
	}
	if f.currentQuery() != "" {
		empty = "No finding matches."
	}
	badge := joinWith(" ", tabs...)
	if width < sideBySideWidth && len(tabs) > 0 {
		badge = tabs[f.tab]
	}
	return view{
		breadcrumbs: []string{f.projectName, "findings"}, badge: badge, status: f.statusRow(width, nil),
		body: f.panes.draw(width,
			func(width int) []line { return f.drawList(plain.of("Findings"), empty, width, height, f.problemRows) },
			func(width int) []line {
				return f.drawDetail(f.selected()[0].ID, width, height, func(s *textBuilder) { writeProblem(s, f.selected()) })
			}),
	}
}

func (f *findingsScreen) problemRows(i, width int) []line {
	rows := problemRows(f.shown[i], width)
	first := f.shown[i][0]
	if place := joinWith(" · ", code.of(first.Flow), code.of(first.Environment)); place != nil {
		rows = append(rows, join(spaces(2), place.clipStart(width-2)))
	}
	return rows
}

func writeProblem(s *textBuilder, problem []store.Finding) {
	f := problem[0]
	s.text(strong, f.Title)
	s.inline(problemTags(problem)...)
	s.keyValue("flow", f.Flow)
	s.keyValue("on", f.Environment)
	if f.Known != nil && f.Status == store.FindingIgnored {
		s.keyValue("known", f.Known.Describe())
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
		for _, one := range problem[:min(len(problem), maxListedPages)] {
			s.text(plain, one.Page)
		}
		if more := len(problem) - maxListedPages; more > 0 {
			s.text(dim, fmt.Sprintf("and %d more; --json has them all", more))
		}
	}
	s.blankLine()
	s.keyValue("step", f.Step)
	if f.FirstRun == f.LastRun {
		s.keyValue("seen", "in run "+shortID(f.LastRun))
	} else {
		s.keyValue("seen", fmt.Sprintf("first in run %s, last in %s", shortID(f.FirstRun), shortID(f.LastRun)))
	}
}
