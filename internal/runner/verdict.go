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

// criteriaToJudge returns the numbers of the criteria that no check covers. After a failed check it adds those
// that the checks did not show to hold.
func (a *attempt) criteriaToJudge() (numbers []int) {
	uncovered := a.spec.Uncovered()
	failed := a.firstCheckWith(store.Failed) != nil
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
		FailedChecks: a.failedChecks(), Calls: a.calls,
		Known: a.knownFindingsForJudge(), Earlier: a.runFindings, Notify: a.say,
	}
	for _, number := range a.criteriaToJudge() {
		c.Criteria = append(c.Criteria, a.record.Criteria[number-1].Text)
	}
	a.emit(store.Event{Kind: store.EventProgress, Text: "judging the evidence"})
	verdict, err := judge.Decide(a.judgeCtx, a.models.judge, c)
	if err == nil {
		screenshotUsage := a.judgeScreenshots(c, &verdict)
		verdict.Usage = verdict.Usage.Plus(screenshotUsage)
	}
	a.record.SupervisorUsage = a.record.SupervisorUsage.Plus(verdict.Usage)
	a.session.SpendSupervisor(verdict.Usage)
	if err == nil {
		a.verdict = &verdict
	}
	return err
}

// applyVerdict copies the judge's final verdict into the step's record and findings.
func (a *attempt) applyVerdict(agentFacts []string) {
	uncovered := a.spec.Uncovered()
	for i, number := range a.criteriaToJudge() {
		ruled := a.verdict.Criteria[i]
		criterion := &a.record.Criteria[number-1]
		switch {
		case slices.Contains(uncovered, number), criterion.Result == store.NotShown && ruled.Result == store.NotMet:
			*criterion = ruled
		case ruled.Result == store.Met:
			// The judge cannot overrule a failed check. The criterion stays unmet, and is marked as having a stale
			// check.
			criterion.Stale = true
			criterion.Evidence = append(criterion.Evidence, ruled.Evidence...)
		}
	}
	if a.verdict.Summary != "" {
		a.say(a.verdict.Summary)
	}
	a.record.Branch = a.verdict.Branch
	a.record.Facts = mergeFacts(agentFacts, a.verdict.Facts)
	a.recordBlockingVariables(a.verdict.Blocked)
	for i, result := range a.checks {
		if a.isStaleCheck(result) {
			a.findings = slices.DeleteFunc(a.findings, func(f store.Finding) bool { return f.Evidence[0].Call == i+1 })
		}
	}
	a.addBugs(a.verdict.Bugs)
}

// isStaleCheck reports whether a check failed although the judge found that the criteria it left in doubt all
// hold. A check that covers no criterion prepares for the others, so its failure leaves all of them in doubt.
func (a *attempt) isStaleCheck(result check.Result) bool {
	var inDoubt []store.Criterion
	for i, criterion := range a.record.Criteria {
		if criterion.Result != store.Met && slices.Contains(result.Check.Covered(), i+1) {
			inDoubt = append(inDoubt, criterion)
		}
	}
	if len(inDoubt) == 0 {
		inDoubt = slices.DeleteFunc(slices.Clone(a.record.Criteria), func(c store.Criterion) bool {
			return c.Result == store.Met
		})
	}
	return result.Status == store.Failed && len(inDoubt) > 0 &&
		!slices.ContainsFunc(inDoubt, func(c store.Criterion) bool { return !c.Stale })
}

// failedOnlyByStaleChecks reports whether stale checks account for every failure of the step.
func (a *attempt) failedOnlyByStaleChecks() bool {
	return !slices.ContainsFunc(a.checks, func(c check.Result) bool {
		return c.Status == store.Failed && !a.isStaleCheck(c)
	}) &&
		!slices.ContainsFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Result == store.NotMet && !c.Stale })
}

// addBugs merges each of the judge's bugs into the finding of the failed check that it explains, and adds the
// others as findings of their own.
func (a *attempt) addBugs(bugs []store.Finding) {
	fromChecks := len(a.findings)
	merged := map[int]bool{}
	for _, bug := range bugs {
		seenEarlier := slices.ContainsFunc(a.runFindings, func(f store.Finding) bool { return f.ID == bug.ID })
		i := slices.IndexFunc(a.findings[:fromChecks], func(f store.Finding) bool {
			return f.ID == bug.ID || citesSameCall(f, bug)
		})
		if i < 0 && (bug.ID == "" || seenEarlier) && fromChecks == 1 && !merged[0] {
			i = 0
		}
		if i >= 0 && !merged[i] && !bug.Unconfirmed {
			a.findings[i] = mergeBug(a.findings[i], bug)
			merged[i] = true
			if seenEarlier {
				a.findings[i] = a.asRepeat(a.findings[i], bug.ID)
			}
			continue
		}
		bug.ID = cmp.Or(bug.ID, store.FindingID(a.findingScope(), a.spec.ID, strings.ToLower(text.Line(bug.Title))))
		a.findings = append(a.findings, bug)
	}
}

func citesSameCall(fromCheck, bug store.Finding) bool {
	return slices.ContainsFunc(bug.Evidence, func(e store.Evidence) bool { return e.Call == fromCheck.Evidence[0].Call })
}

// mergeBug adds the judge's description of a bug to a failed check's finding, which keeps the check's own details.
func mergeBug(f, bug store.Finding) store.Finding {
	f.Title = bug.Title
	f.Severity = bug.Severity
	f.Blocking = bug.Blocking
	f.Expected = bug.Expected + "\nThe pinned check wants " + f.Expected
	f.Actual = bug.Actual + "\nThe pinned check got " + f.Actual
	f.Reproduce = bug.Reproduce + "\nThe pinned check: " + f.Reproduce
	f.Evidence = append(f.Evidence, bug.Evidence...)
	return f
}
