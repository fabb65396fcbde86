package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// open returns the numbers of the criteria for the judge: those that no check
// covers, and after a failed check those that the checks did not show to hold.
func (a *attempt) open() (numbers []int) {
	uncovered, failed := a.spec.Uncovered(), a.checkWith(store.Failed) != nil
	for i, criterion := range a.record.Criteria {
		if slices.Contains(uncovered, i+1) || failed && criterion.Result != store.Met {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func (a *attempt) askJudge(leads []string, lastLook bool) error {
	c := judge.Case{
		Goal: a.flow.Goal, Step: a.spec, Notes: a.notes(), Facts: a.facts.lines(), Leads: leads, NoSecondLook: lastLook,
		FailedChecks: a.failedChecks(), Calls: a.calls, Known: a.knownToJudge(), Earlier: a.found, Notify: a.say,
	}
	for _, number := range a.open() {
		c.Criteria = append(c.Criteria, a.record.Criteria[number-1].Text)
	}
	a.emit(store.Event{Kind: store.EventProgress, Text: "judging the evidence"})
	verdict, err := judge.Decide(a.judging, a.crew.model, c)
	if err == nil {
		verdict.Usage = verdict.Usage.Plus(a.showScreenshots(c, &verdict))
	}
	a.record.SupervisorUsage = a.record.SupervisorUsage.Plus(verdict.Usage)
	a.session.SpendSupervisor(verdict.Usage)
	if err == nil {
		a.verdict = &verdict
	}
	return err
}

// applyVerdict puts the judge's last word in the step's record.
func (a *attempt) applyVerdict(agentFacts []string) {
	uncovered := a.spec.Uncovered()
	for i, number := range a.open() {
		ruled, criterion := a.verdict.Criteria[i], &a.record.Criteria[number-1]
		switch {
		case slices.Contains(uncovered, number), criterion.Result == store.NotShown && ruled.Result == store.NotMet:
			*criterion = ruled
		case ruled.Result == store.Met:
			// Nothing heals itself: the check's result stands.
			criterion.Stale, criterion.Evidence = true, append(criterion.Evidence, ruled.Evidence...)
		}
	}
	if a.verdict.Summary != "" {
		a.say(a.verdict.Summary)
	}
	a.record.Branch = a.verdict.Branch
	a.record.Facts = mergeFacts(agentFacts, a.verdict.Facts)
	a.noteLacking(a.verdict.Blocked)
	for i, result := range a.checks {
		if a.isStale(result) {
			a.findings = slices.DeleteFunc(a.findings, func(f store.Finding) bool { return f.Evidence[0].Call == i+1 })
		}
	}
	a.addBugs(a.verdict.Bugs)
}

// isStale reports whether a check failed though all that it left in doubt holds.
// One that covers nothing prepares for others, so it leaves the whole step in doubt.
func (a *attempt) isStale(result check.Result) bool {
	var doubted []store.Criterion
	for i, criterion := range a.record.Criteria {
		if criterion.Result != store.Met && slices.Contains(result.Check.Covered(), i+1) {
			doubted = append(doubted, criterion)
		}
	}
	if len(doubted) == 0 {
		doubted = slices.DeleteFunc(slices.Clone(a.record.Criteria), func(c store.Criterion) bool { return c.Result == store.Met })
	}
	return result.Status == store.Failed && len(doubted) > 0 && !slices.ContainsFunc(doubted, func(c store.Criterion) bool { return !c.Stale })
}

func (a *attempt) onlyStale() bool {
	return !slices.ContainsFunc(a.checks, func(c check.Result) bool { return c.Status == store.Failed && !a.isStale(c) }) &&
		!slices.ContainsFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Result == store.NotMet && !c.Stale })
}

// addBugs lets the judge's bugs complete the findings of failed checks, and adds the rest.
func (a *attempt) addBugs(bugs []store.Finding) {
	fromChecks, completed := len(a.findings), map[int]bool{}
	for _, bug := range bugs {
		seenEarlier := slices.ContainsFunc(a.found, func(f store.Finding) bool { return f.ID == bug.ID })
		i := slices.IndexFunc(a.findings[:fromChecks], func(f store.Finding) bool { return f.ID == bug.ID || citesSameCall(f, bug) })
		if i < 0 && (bug.ID == "" || seenEarlier) && fromChecks == 1 && !completed[0] {
			i = 0
		}
		if i >= 0 && !completed[i] && !bug.Unconfirmed {
			if a.findings[i], completed[i] = complete(a.findings[i], bug), true; seenEarlier {
				a.findings[i] = a.asRepeat(a.findings[i], bug.ID)
			}
			continue
		}
		bug.ID = cmp.Or(bug.ID, store.FindingID(a.scope(), a.spec.ID, strings.ToLower(text.Line(bug.Title))))
		a.findings = append(a.findings, bug)
	}
}

func citesSameCall(fromCheck, bug store.Finding) bool {
	return slices.ContainsFunc(bug.Evidence, func(e store.Evidence) bool { return e.Call == fromCheck.Evidence[0].Call })
}

// complete adds the judge's account to a failed check's own command, expected and actual.
func complete(f, bug store.Finding) store.Finding {
	f.Title, f.Severity, f.Blocking = bug.Title, bug.Severity, bug.Blocking
	f.Expected = bug.Expected + "\nThe pinned check wants " + f.Expected
	f.Actual = bug.Actual + "\nThe pinned check got " + f.Actual
	f.Reproduce = bug.Reproduce + "\nThe pinned check: " + f.Reproduce
	f.Evidence = append(f.Evidence, bug.Evidence...)
	return f
}
