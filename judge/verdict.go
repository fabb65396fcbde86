package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// weight ranks the rulings that different parts give on one criterion. The highest wins.
type weight int

const (
	weightNone weight = iota
	weightNotShown
	weightMet
	// weightSuspect is for a part that gave no single ruling, or that claims a failure without a valid quote.
	// Either may hide a failure, so it outranks a pass.
	weightSuspect
	weightNotMet
)

// verdictBuilder checks the reply for each part, and merges the replies into one verdict.
type verdictBuilder struct {
	Case
	citations *citationChecker
	result    Verdict
	// weights holds the weight of each criterion's ruling so far.
	weights []weight
	// uncheckedWeights is the same for Verdict.Unchecked.
	uncheckedWeights []weight
	// branchConflict means that two parts proved different branches.
	branchConflict bool
	// inParts means that the evidence takes more than one request.
	inParts bool
}

func newVerdictBuilder(c Case) *verdictBuilder {
	n := len(c.Criteria)
	return &verdictBuilder{
		Case: c, citations: newCitationChecker(c.Calls), result: notShownVerdict(c),
		weights: make([]weight, n), uncheckedWeights: make([]weight, n),
	}
}

func (b *verdictBuilder) addUnchecked(r reply) {
	for i, rulings := range byCriterion(r.Criteria, len(b.Criteria)) {
		if result, w := uncheckedRuling(rulings); w > b.uncheckedWeights[i] {
			b.result.Unchecked[i] = result
			b.uncheckedWeights[i] = w
		}
	}
}

func (b *verdictBuilder) add(r reply) {
	for i, rulings := range byCriterion(r.Criteria, len(b.Criteria)) {
		criterion, w := b.checkRuling(b.Criteria[i], rulings)
		current := &b.result.Criteria[i]
		if w > b.weights[i] {
			*current, b.weights[i] = criterion, w
		} else if w == weightNotShown && b.weights[i] == weightNotShown {
			current.Evidence = append(current.Evidence, criterion.Evidence...)
		}
	}
	if r.Blocked && b.result.Blocked == "" {
		b.result.Blocked = cmp.Or(text.Line(r.BlockedReason), "the environment kept the step from being checked")
	}
	for _, bug := range r.Bugs {
		b.addBug(bug)
	}
	for _, fact := range r.Facts {
		fact = text.Line(fact)
		if fact != "" && !slices.Contains(b.result.Facts, fact) {
			b.result.Facts = append(b.result.Facts, fact)
		}
	}
	b.addBranch(r.Branch)
}

// byCriterion groups rulings by their criterion's number. Unnumbered rulings go by their order, but only when
// there is exactly one for each criterion.
func byCriterion(rulings []ruling, count int) [][]ruling {
	inOrder := len(rulings) == count && !slices.ContainsFunc(rulings, func(r ruling) bool { return r.Number != 0 })
	sorted := make([][]ruling, count)
	for i, r := range rulings {
		if inOrder {
			r.Number = i + 1
		}
		if 1 <= r.Number && r.Number <= count {
			sorted[r.Number-1] = append(sorted[r.Number-1], r)
		}
	}
	return sorted
}

// checkRuling checks the quotes of one part's ruling on a criterion, and returns what is left of it, with its
// weight.
func (b *verdictBuilder) checkRuling(claim string, rulings []ruling) (store.Criterion, weight) {
	criterion := store.Criterion{Text: claim, Result: store.NotShown}
	if len(rulings) != 1 {
		criterion.Reason = "the judge did not rule on it"
		if len(rulings) > 1 {
			criterion.Reason = "the judge ruled on it more than once"
		}
		return criterion, weightSuspect
	}
	r := rulings[0]
	valid, err := b.citations.check(r.Evidence, claim, r.Result == store.Met)
	criterion.Reason = text.Line(r.Reason)
	criterion.Evidence = valid
	switch {
	case r.Result == store.Met && err == nil:
		criterion.Result = store.Met
		return criterion, weightMet
	case r.Result == store.Met:
		criterion.Reason = "the judge said met, but " + err.Error()
	case r.Result == store.NotMet && len(valid) > 0:
		criterion.Result = store.NotMet
		return criterion, weightNotMet
	case r.Result == store.NotMet:
		criterion.Reason = "the judge said not met, but " + err.Error()
		return criterion, weightSuspect
	}
	criterion.Reason = cmp.Or(criterion.Reason, "no call's output shows whether it holds")
	return criterion, weightNotShown
}

// uncheckedRuling is checkRuling without the check of the quotes.
func uncheckedRuling(rulings []ruling) (store.Ruling, weight) {
	switch {
	case len(rulings) != 1:
		return store.NotShown, weightSuspect
	case rulings[0].Result == store.Met:
		return store.Met, weightMet
	case rulings[0].Result == store.NotMet:
		return store.NotMet, weightNotMet
	}
	return store.NotShown, weightNotShown
}

func (b *verdictBuilder) undecidedEvidence() []store.Evidence {
	var evidence []store.Evidence
	for i, criterion := range b.result.Criteria {
		if b.weights[i] == weightNotShown {
			evidence = append(evidence, criterion.Evidence...)
		}
	}
	return evidence
}

func (b *verdictBuilder) addBug(report bugReport) {
	title := cmp.Or(text.Line(report.Title), text.Line(report.Actual))
	if title == "" {
		return
	}
	if !report.Cause.isProduct() {
		b.addToSummary(report.Cause, title)
		return
	}
	valid, _ := b.checkBug(report)
	if len(valid) == 0 {
		// Without evidence, a bug must not take the place of a finding that may be about something else.
		report.KnownID = ""
	}
	bug := store.Finding{
		ID: b.knownID(report.KnownID, title), Title: title, Severity: report.Severity,
		// Only a bug that was shown may stop a run.
		Blocking: report.Blocking && len(valid) > 0, Unconfirmed: len(valid) == 0,
		Expected: text.Clean(report.Expected), Actual: text.Clean(report.Actual), Reproduce: text.Clean(report.Reproduce),
		Evidence: valid,
	}
	i := slices.IndexFunc(b.result.Bugs, func(f store.Finding) bool {
		return f.ID != "" && f.ID == bug.ID || strings.EqualFold(f.Title, bug.Title)
	})
	if i < 0 {
		b.result.Bugs = append(b.result.Bugs, bug)
		return
	}
	switch same := &b.result.Bugs[i]; {
	case bug.Unconfirmed:
	case same.Unconfirmed:
		*same = bug
	default:
		same.Blocking = same.Blocking || bug.Blocking
		if bug.Severity.Reaches(same.Severity) {
			same.Severity = bug.Severity
		}
	}
}

func (b *verdictBuilder) checkBug(report bugReport) ([]store.Evidence, error) {
	return b.citations.check(report.Evidence, report.Title+report.Expected+report.Actual, false)
}

func (b *verdictBuilder) addToSummary(by cause, title string) {
	sentence := fmt.Sprintf("Caused by the %s, not the product: %s.", by, strings.TrimSuffix(title, "."))
	if !strings.Contains(b.result.Summary, sentence) {
		b.result.Summary = strings.TrimSpace(b.result.Summary + " " + sentence)
	}
}

// knownID returns the id of the earlier finding that has this id or title, or "" if there is none.
func (b *verdictBuilder) knownID(id, title string) string {
	findings := slices.Concat(b.Earlier, b.Known)
	i := slices.IndexFunc(findings, func(f store.Finding) bool { return f.ID == strings.TrimSpace(id) })
	if i < 0 {
		i = slices.IndexFunc(findings, func(f store.Finding) bool { return strings.EqualFold(f.Title, title) })
	}
	if i < 0 {
		return ""
	}
	return findings[i].ID
}

// checkBranch checks the evidence for a branch, and returns nil if none is wanted. On a step without branches it
// ignores the wish, since going on to the next step skips nothing.
func (b *verdictBuilder) checkBranch(wanted *branchTaken) (*store.Branch, error) {
	if wanted == nil || len(b.Step.Branches) == 0 {
		return nil, nil
	}
	taken := &store.Branch{To: text.Line(wanted.To), Reason: text.Line(wanted.Reason)}
	var conditions []string
	for _, branch := range b.Step.Branches {
		if branch.To == taken.To {
			conditions = append(conditions, branch.When)
		}
	}
	if conditions == nil {
		if taken.To == "" || strings.EqualFold(taken.To, "none") {
			return nil, nil
		}
		return taken, errors.New("the step has no such branch")
	}
	taken.When = strings.Join(conditions, ", or ")
	var err error
	taken.Evidence, err = b.citations.check(wanted.Evidence, taken.When, true)
	return taken, err
}

func (b *verdictBuilder) addBranch(wanted *branchTaken) {
	taken, err := b.checkBranch(wanted)
	switch {
	case taken == nil:
	case err != nil:
		b.result.UnprovenBranch = taken.To
	case b.result.Branch == nil:
		b.result.Branch = taken
	case b.result.Branch.To != taken.To:
		b.branchConflict = true
	}
}

func (b *verdictBuilder) build() Verdict {
	v := b.result
	switch {
	case slices.ContainsFunc(v.Bugs, func(f store.Finding) bool { return f.Blocking }):
		v.UnprovenBranch, v.Branch = "", nil
	case b.branchConflict:
		v.UnprovenBranch = v.Branch.To
		v.Branch = nil
	case v.Branch != nil:
		v.UnprovenBranch = ""
	}
	return v
}
