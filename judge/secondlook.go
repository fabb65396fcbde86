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

// secondLook returns the text that is added to a prompt when its first answer had mistakes.
func (p *promptBuilder) secondLook(mistakes []string) string {
	list := text.Head("- "+strings.Join(mistakes, "\n- "), p.listLimit)
	return "\nYou answered this once, and these were refused:\n" + p.fence("list", list) + secondLookAdvice
}

// mistakes lists why quotes were refused, but only where that cost the answer a ruling, a bug or a branch.
func (b *verdictBuilder) mistakes(answer reply) []string {
	var all []string
	for i, rulings := range byCriterion(answer.Criteria, len(b.Criteria)) {
		if len(rulings) != 1 || rulings[0].Result == store.NotShown {
			continue
		}
		if criterion, _ := b.checkRuling(b.Criteria[i], rulings); criterion.Result == store.NotShown {
			all = append(all, fmt.Sprintf("criterion %d: %s", i+1, criterion.Reason))
		}
	}
	for _, bug := range answer.Bugs {
		if valid, err := b.checkBug(bug); len(valid) == 0 && bug.Cause.isProduct() {
			all = append(all, fmt.Sprintf("the bug %q: %v", text.Head(text.Line(bug.Title), maxSentence), err))
		}
	}
	if branch, err := b.checkBranch(answer.Branch); err != nil {
		all = append(all, fmt.Sprintf("the branch to %q: %v", text.Head(branch.To, maxSentence), err))
	}
	return all
}

// revise takes the second answer, but keeps what the first one proved.
func (b *verdictBuilder) revise(first, second reply) reply {
	revised := second
	revised.Criteria = nil
	before := byCriterion(first.Criteria, len(b.Criteria))
	after := byCriterion(second.Criteria, len(b.Criteria))
	for i, claim := range b.Criteria {
		revised.Criteria = append(revised.Criteria, b.reviseRuling(claim, before[i], after[i])...)
	}
	for _, bug := range first.Bugs {
		valid, _ := b.checkBug(bug)
		if len(valid) > 0 && !slices.ContainsFunc(second.Bugs, func(again bugReport) bool {
			return b.sharesEvidence(again, valid)
		}) {
			revised.Bugs = append(revised.Bugs, bug)
		}
	}
	if branch, err := b.checkBranch(first.Branch); branch != nil && err == nil {
		revised.Branch = first.Branch
	}
	if len(second.Facts) == 0 {
		revised.Facts = first.Facts
	}
	revised.Blocked = first.Blocked || second.Blocked
	revised.BlockedReason = cmp.Or(second.BlockedReason, first.BlockedReason)
	return revised
}

// reviseRuling chooses between the two answers on one criterion. It never lets a failure turn into a pass, even a
// failure whose quotes were refused.
func (b *verdictBuilder) reviseRuling(claim string, first, second []ruling) []ruling {
	if len(first) != 1 {
		return second
	}
	_, was := b.checkRuling(claim, first)
	_, is := b.checkRuling(claim, second)
	switch {
	case len(second) != 1, was == weightNotMet, was == weightMet && is == weightNotShown:
		return first
	case was == weightSuspect && is == weightMet:
		return first
	case was == weightSuspect && is == weightNotShown && b.inParts:
		return first // The doubt must still outweigh a pass in another part.
	}
	return second
}

// sharesEvidence reports whether a bug rests on some of the given evidence.
func (b *verdictBuilder) sharesEvidence(bug bugReport, evidence []store.Evidence) bool {
	valid, _ := b.checkBug(bug)
	return slices.ContainsFunc(valid, func(e store.Evidence) bool { return slices.Contains(evidence, e) })
}
