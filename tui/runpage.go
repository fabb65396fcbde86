package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	// maxListed is how many problems or files a page lists. The findings screen has all the problems.
	maxListed = 12
	// maxQuoteRows is how much of a quote a verdict shows. The evidence key leads to the rest.
	maxQuoteRows = 3
)

// buildPage lays out the head and the verdict for an item of the step list. Its events come from the transcript.
func (r *runRecord) buildPage(item, width, height int) page {
	p := page{visit: r.visitAt(item), width: width, height: height}
	head := textBuilder{width: width}
	if item == 0 {
		p.fromTop = r.Status != store.Running
		r.writeOverview(&head)
	} else {
		step := r.Steps[item-1]
		r.writeStepTask(&head, step)
		p.verdict = r.verdictBlocks(step, width)
	}
	head.blankLine()
	p.head = &block{head: head.rows}
	return p
}

func (r *runRecord) writeOverview(s *textBuilder) {
	s.text(strong, r.Title)
	if r.Status != store.Running {
		s.blankLine()
		s.add(joinWith(" · ", statusLabel(runStatus(r.Run)), r.stepCounts()))
		s.item(spaces(2), plain, r.Reason)
	}
	r.writePendingTeardown(s)
	if slices.ContainsFunc(r.Steps, hasStaleCheck) {
		s.blankLine()
		s.item(caution.of("! "), caution,
			"A check is stale: it failed, but the evidence shows that its criterion holds. p offers a new check.")
	}
	// The first notice matters most, and must not sink below a long list of findings.
	leading := min(len(r.Notices), 1)
	for _, notice := range r.Notices[:leading] {
		s.blankLine()
		s.item(dim.of("• "), plain, notice)
	}
	writeProblems(s, "Findings", r.problems)
	writeProblems(s, "Fixed since an earlier run", r.fixed)
	s.section("Summary", plain, r.Summary)
	s.heading("Details")
	writeRunDetails(s, r.Run)
	s.bullets("Good to know", r.Notices[leading:])
}

func (r *runRecord) writePendingTeardown(s *textBuilder) {
	pending := r.TeardownOwed()
	if len(pending) == 0 {
		return
	}
	s.heading("What may be left")
	for _, step := range pending {
		s.item(join(statusSymbol(step.Status), dim.of(fmt.Sprintf(" %d ", step.Number))), plain, step.Title)
	}
	s.item(accent.of("T "), caution, "runs the teardown that is still to do.")
}

// stepCounts gives counts such as "4 passed, 2 failed". It leaves out setup and teardown, which test nothing.
func (r *runRecord) stepCounts() line {
	counts := map[store.Status]int{}
	for _, step := range r.Steps {
		if step.Phase == flow.PhaseTest {
			counts[stepStatus(step)]++
		}
	}
	var parts []line
	for _, status := range []store.Status{
		store.Passed, store.Failed, statusFlaky, statusKnown, store.Blocked, store.Unverified, store.Cancelled, store.Skipped,
	} {
		parts = append(parts, showIf(counts[status] > 0, dim.of(fmt.Sprintf("%d %s", counts[status], status))))
	}
	return joinWith(", ", parts...)
}

func writeProblems(s *textBuilder, title string, problems [][]store.Finding) {
	if len(problems) > 0 {
		s.heading(title)
	}
	for _, problem := range problems[:min(len(problems), maxListed)] {
		s.add(problemRows(problem, s.width)...)
	}
	if more := len(problems) - maxListed; more > 0 {
		s.add(dim.of(fmt.Sprintf("and %d more; f shows them all", more)))
	}
}

func problemRows(problem []store.Finding, width int) []line {
	bullet := severityStyles[problem[0].Severity].of("● ")
	if problem[0].Status == store.FindingFixed {
		bullet = good.of("✓ ")
	}
	return append(limitRows(plain.wrapAfter(bullet, problem[0].Title, width), 2),
		join(spaces(2), joinWith(" · ", problemTags(problem)...)))
}

func (r *runRecord) spec(step store.Step) flow.Step {
	if step.Number > len(r.specs) {
		return flow.Step{}
	}
	return r.specs[step.Number-1]
}

func isUnfinished(step store.Step) bool {
	return step.Status == store.Pending || step.Status == store.Running
}

func (r *runRecord) writeStepTask(s *textBuilder, step store.Step) {
	spec := r.spec(step)
	s.text(dim, phaseMeanings[step.Phase])
	s.text(dim, spec.Do)
	if isUnfinished(step) || step.Status == store.Skipped {
		for _, criterion := range spec.Criteria {
			s.item(dim.of("○ "), dim, criterion)
		}
	}
	if len(s.rows) == 0 {
		s.text(dim, step.Title)
	}
}

func stepUsage(step store.Step) cost.Usage { return step.CoderUsage.Plus(step.SupervisorUsage) }

// verdictBlocks lays out a step's verdict. The status comes last, so that it is what a following pane ends on.
func (r *runRecord) verdictBlocks(step store.Step, width int) (blocks []*block) {
	if isUnfinished(step) {
		return nil
	}
	add := func(evidence []store.Evidence, write func(*textBuilder)) {
		s := textBuilder{width: width}
		write(&s)
		b := &block{head: s.rows}
		if len(evidence) > 0 && evidence[0].Call > 0 {
			b.evidence = &evidence[0]
		}
		blocks = append(blocks, b)
	}
	quote := func(evidence []store.Evidence) {
		for i, e := range evidence {
			add(evidence[i:], func(s *textBuilder) {
				s.add(limitRows(code.wrapAfter(dim.of(fmt.Sprintf("  #%d ", e.Call)), "“"+strings.TrimSpace(e.Quote)+"”", width),
					maxQuoteRows)...)
			})
		}
	}
	add(nil, func(s *textBuilder) {
		s.add(nil, withRule(heading.of("Verdict"), width))
	})
	for _, c := range step.Criteria {
		add(c.Evidence, func(s *textBuilder) { writeCriterion(s, c) })
		// A failed check's own quote would repeat what it says as actual.
		if c.Expected != "" && len(c.Evidence) > 0 {
			c.Evidence = c.Evidence[1:]
		}
		quote(c.Evidence)
	}
	if b := step.Branch; b != nil {
		add(b.Evidence, func(s *textBuilder) {
			s.item(accent.of("↳ "), plain, fmt.Sprintf("Went to %s, as %s", r.stepName(b.To), b.When))
			s.item(spaces(2), dim, b.Reason)
		})
		quote(b.Evidence)
	}
	problems := r.byStep[step.ID]
	for i, problem := range problems[:min(len(problems), maxListed)] {
		if i == 0 && len(step.Criteria) > 0 {
			blocks = append(blocks, &block{})
		}
		add(problem[0].Evidence, func(s *textBuilder) { s.add(problemRows(problem, width)...) })
	}
	add(nil, func(s *textBuilder) {
		if more := len(problems) - maxListed; more > 0 {
			s.add(dim.of(fmt.Sprintf("and %d more; f shows them all", more)))
		}
		for _, artifact := range step.Artifacts[:min(len(step.Artifacts), maxListed)] {
			s.item(dim.of("kept "), plain, artifact.Path)
		}
		if len(blocks) > 1 {
			s.add(nil)
		}
		writeStepEnding(s, step)
	})
	return blocks
}

func writeCriterion(s *textBuilder, c store.Criterion) {
	l := rulingIndicators[c.Result]
	s.item(l.style.of(l.symbol+" "), plain, c.Text)
	switch {
	case c.Expected != "":
		s.add(limitRows(plain.wrapAfter(dim.of("  expected "), c.Expected, s.width), maxQuoteRows)...)
		s.add(limitRows(l.style.wrapAfter(dim.of("  actual   "), c.Actual, s.width), maxQuoteRows)...)
	case c.Result != store.Met:
		s.item(spaces(2), l.style,
			joinWith(": ", plain.of(strings.ReplaceAll(string(c.Result), "_", " ")), plain.of(c.Reason)).String())
	}
	if c.Seen != "" {
		s.item(spaces(2), dim, "Seen in "+c.Seen+", not quoted.")
	}
	if c.Stale {
		s.item(spaces(2), caution, "The check is stale: the evidence shows that this still holds. p offers a new check.")
	}
}

func hasStaleCheck(step store.Step) bool {
	return slices.ContainsFunc(step.Criteria, func(c store.Criterion) bool { return c.Stale })
}

func (r *runRecord) stepName(id string) string {
	if i := slices.IndexFunc(r.Steps, func(s store.Step) bool { return s.ID == id }); i >= 0 {
		return fmt.Sprintf("step %d (%s)", r.Steps[i].Number, r.Steps[i].Title)
	}
	return "the " + id
}

func writeStepEnding(s *textBuilder, step store.Step) {
	for _, fact := range step.Facts {
		s.keyValue("hands on", fact)
	}
	s.keyValue("coder", formatUsage(step.CoderUsage))
	s.keyValue("judge", formatUsage(step.SupervisorUsage))
	s.inline(statusLabel(stepStatus(step)), dim.of(formatElapsed(step.Status, step.Started, step.Ended)),
		showIf(step.Pinned, dim.of("by pinned checks")), showIf(step.Visit > 1, dim.of(fmt.Sprintf("visit %d", step.Visit))),
		showIf(stepUsage(step).ModelCalls > 0, dim.of(text.Count(stepUsage(step).ModelCalls, "model call"))))
	// A failure's reason repeats the criterion that was not met.
	if !slices.ContainsFunc(step.Criteria, func(c store.Criterion) bool { return c.Result == store.NotMet }) {
		s.item(spaces(2), plain, step.Reason)
	}
	if step.Known {
		s.item(spaces(2), caution, "Known: it failed, and the suite has set that aside.")
	}
	if step.Flaky {
		s.item(spaces(2), caution, "Flaky: it failed before it passed.")
	}
}
