package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const secondLookAdvice = "Answer once more, in full. Where the output holds other evidence, quote that exactly. " +
	"Where it does not, the result is not_shown, and the reason says what the tester must run or print.\n"

// secondLook is added to a prompt whose answer had mistakes.
func (d *dossier) secondLook(mistakes []string) string {
	list := text.Head("- "+strings.Join(mistakes, "\n- "), d.share)
	return "\nYou answered this once, and these were refused:\n" + d.data("list", list) + secondLookAdvice
}

// mistakes says why quotes were refused, where that cost the answer a ruling, a bug or a branch.
func (t *tally) mistakes(answer reply) []string {
	var all []string
	for i, rulings := range byCriterion(answer.Criteria, len(t.Criteria)) {
		if len(rulings) != 1 || rulings[0].Result == store.NotShown {
			continue
		}
		if criterion, _ := t.weigh(t.Criteria[i], rulings); criterion.Result == store.NotShown {
			all = append(all, fmt.Sprintf("criterion %d: %s", i+1, criterion.Reason))
		}
	}
	for _, bug := range answer.Bugs {
		if held, err := t.checkBug(bug); len(held) == 0 && bug.Cause.isProduct() {
			all = append(all, fmt.Sprintf("the bug %q: %v", text.Head(text.Line(bug.Title), maxSentence), err))
		}
	}
	if branch, err := t.checkBranch(answer.Branch); err != nil {
		all = append(all, fmt.Sprintf("the branch to %q: %v", text.Head(branch.To, maxSentence), err))
	}
	return all
}

// revise takes the second answer, but keeps what the first one proved.
func (t *tally) revise(first, second reply) reply {
	revised := second
	revised.Criteria = nil
	before, after := byCriterion(first.Criteria, len(t.Criteria)), byCriterion(second.Criteria, len(t.Criteria))
	for i, claim := range t.Criteria {
		revised.Criteria = append(revised.Criteria, t.reviseRuling(claim, before[i], after[i])...)
	}
	for _, bug := range first.Bugs {
		held, _ := t.checkBug(bug)
		if len(held) > 0 && !slices.ContainsFunc(second.Bugs, func(again bugReport) bool { return t.repeats(again, held) }) {
			revised.Bugs = append(revised.Bugs, bug)
		}
	}
	if branch, err := t.checkBranch(first.Branch); branch != nil && err == nil {
		revised.Branch = first.Branch
	}
	if len(second.Facts) == 0 {
		revised.Facts = first.Facts
	}
	revised.Blocked = first.Blocked || second.Blocked
	revised.BlockedReason = cmp.Or(second.BlockedReason, first.BlockedReason)
	return revised
}

// reviseRuling never lets a failure turn into a pass, even one that could not be cited.
func (t *tally) reviseRuling(claim string, first, second []ruling) []ruling {
	if len(first) != 1 {
		return second
	}
	_, was := t.weigh(claim, first)
	_, is := t.weigh(claim, second)
	switch {
	case len(second) != 1, was == shownNotMet, was == shownMet && is == unsettled:
		return first
	case was == doubted && is == shownMet:
		return first
	case was == doubted && is == unsettled && t.inParts:
		return first // The doubt must still outweigh a pass in another part.
	}
	return second
}

// repeats reports whether a bug rests on some of the same evidence.
func (t *tally) repeats(bug bugReport, evidence []store.Evidence) bool {
	held, _ := t.checkBug(bug)
	return slices.ContainsFunc(held, func(e store.Evidence) bool { return slices.Contains(evidence, e) })
}
