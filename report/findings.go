package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxPages is how many of a problem's pages are listed.
const maxPages = 10

// FindingMarkdown returns findings ready to paste into a ticket. Those with one
// cause, such as a dead link on many pages, become one problem.
func FindingMarkdown(findings []store.Finding) string {
	var d document
	writeEach(&d, store.Problems(findings), "problem", func(problem []store.Finding) { d.problem("##", problem, "") })
	return strings.TrimSuffix(d.String(), "\n")
}

func findingsTitle(kind store.Kind) string {
	if kind == store.KindFlow {
		return "Bugs"
	}
	return "Findings"
}

// problemLists holds a run's problems, divided by what a reader must do about them.
type problemLists struct{ open, known, ignored, fixed [][]store.Finding }

func classifyProblems(r store.Result) problemLists {
	p := problemLists{fixed: r.FixedProblems()}
	listFor := func(f store.Finding) *[][]store.Finding {
		switch {
		case f.Status == store.FindingFixed:
			return &p.fixed
		case f.Known != nil:
			return &p.known
		case f.Status == store.FindingIgnored:
			return &p.ignored
		}
		return &p.open
	}
	for _, problem := range store.Problems(r.Findings) {
		// A problem's findings are seldom in different lists, and only then are they copied.
		for len(problem) > 0 {
			list := listFor(problem[0])
			part := problem
			rest := []store.Finding(nil)
			if elsewhere := func(f store.Finding) bool { return listFor(f) != list }; slices.ContainsFunc(problem, elsewhere) {
				part = slices.DeleteFunc(slices.Clone(problem), elsewhere)
				rest = slices.DeleteFunc(slices.Clone(problem), func(f store.Finding) bool { return !elsewhere(f) })
			}
			*list = append(*list, part)
			problem = rest
		}
	}
	return p
}

func problemCounts(r store.Result) string {
	p := classifyProblems(r)
	newCount := 0
	for _, problem := range p.open {
		if store.IsNew(problem) {
			newCount++
		}
	}
	count := func(n int, state string) string { return when(n > 0, fmt.Sprintf("%d %s", n, state)) }
	counts := join(", ", count(newCount, "new"), count(len(p.open)-newCount, "still there"), count(len(p.known), "known"),
		count(len(p.fixed), "fixed"), count(len(p.ignored), "ignored"))
	finished := r.Status == store.Passed || r.Status == store.Failed
	return cmp.Or(counts, "none"+when(!finished, " in what was checked"))
}

func (d *document) findings(r store.Result) {
	p := classifyProblems(r)
	if len(p.open) > 0 {
		d.block("## %s", findingsTitle(r.Kind))
		writeEach(d, p.open, "problem", func(problem []store.Finding) {
			d.problem("###", problem, cmp.Or(when(store.IsNew(problem), "new"), "still there"))
		})
	}
	if len(p.known) > 0 {
		d.block("## Known")
		writeEach(d, p.known, "problem", func(problem []store.Finding) {
			d.problem("###", problem, inline(KnownReason(problem[0])))
		})
	}
	d.problemList("Fixed", p.fixed)
	d.problemList("Ignored", p.ignored)
}

func (d *document) problemList(heading string, problems [][]store.Finding) {
	if len(problems) == 0 {
		return
	}
	d.block("## %s", heading)
	d.list(mapped(problems, func(problem []store.Finding) string {
		f := problem[0]
		return fmt.Sprintf("%s (%s)", inline(f.Title),
			join(", ", humanize(f.Severity), optional(f.ID, code), when(len(problem) > 1, text.Count(len(problem), "page"))))
	}), maxItems)
}

// problem writes findings that have one cause; age says how they compare with earlier runs.
func (d *document) problem(heading string, problem []store.Finding, age string) {
	f := problem[0]
	d.block("%s %s", heading, inline(f.Title))
	d.block("**Severity:** %s", join(", ",
		humanize(f.Severity), when(f.Blocking, "blocking"), age,
		when(f.Status != store.FindingOpen && f.Known == nil, humanize(f.Status)),
	)+"; "+join(", ",
		when(f.Step != "" && f.Step != f.Check, "step "+code(f.Step)),
		when(f.Check != "", "check "+code(f.Check)), "id "+code(f.ID),
	))
	if f.Unconfirmed {
		d.block("**Unconfirmed:** the evidence cited for it was not found in the output. Check it before you file it.")
	}
	if f.Target != "" && f.Target != f.Page {
		d.block("**Target:** %s", code(f.Target))
	}
	if pages := pagesOf(problem); len(pages) == 1 {
		d.block("**Page:** %s", code(pages[0]))
	} else if len(pages) > 1 {
		d.block("**On %d pages:**", len(pages))
		d.list(mapped(pages, code), maxPages)
	}
	d.field("Expected", f.Expected)
	d.field("Actual", f.Actual)
	if strings.TrimSpace(f.Reproduce) != "" {
		d.block("**To reproduce:**")
		d.fenced(d.reproduce(f))
	}
	if len(f.Evidence) > 0 {
		d.block("**Evidence:**")
		d.evidence(f.Evidence, f.Step)
	}
	d.field("How to fix", f.Hint)
}

// reproduce returns the steps to reproduce f. They are often a check's command, or end with it, which is then not
// shown twice.
func (c *shownCommands) reproduce(f store.Finding) string {
	if strings.TrimSpace(f.Reproduce) == "" {
		return ""
	}
	shown := cmp.Or(c.markShown(f.Reproduce, f.Step), f.Reproduce)
	for _, e := range f.Evidence {
		if strings.HasSuffix(shown, " "+e.Command) {
			c.markShown(e.Command, f.Step)
		}
	}
	return shown
}

func pagesOf(problem []store.Finding) []string {
	pages := mapped(problem, func(f store.Finding) string { return f.Page })
	slices.Sort(pages)
	return slices.DeleteFunc(slices.Compact(pages), func(page string) bool { return page == "" })
}
