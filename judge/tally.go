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

// weight orders the rulings of different parts on one criterion; the heaviest stands.
type weight int

const (
	unread weight = iota
	unsettled
	shownMet
	// doubted is a part that was skipped, or that claims a failure it cannot cite.
	// Either may hide a failure, so it outweighs a pass.
	doubted
	shownNotMet
)

// tally checks the replies for each part and joins them into one verdict.
type tally struct {
	Case
	record *record
	result Verdict
	// weights stand for each criterion, and claimed would stand if no quote were checked.
	weights, claimed []weight
	// contested means that parts proved different branches.
	contested bool
	// inParts means that the evidence takes more than one request.
	inParts bool
}

func newTally(c Case) *tally {
	n := len(c.Criteria)
	return &tally{Case: c, record: newRecord(c.Calls), result: nothingShown(c), weights: make([]weight, n), claimed: make([]weight, n)}
}

func (t *tally) addUnchecked(r reply) {
	for i, rulings := range byCriterion(r.Criteria, len(t.Criteria)) {
		if result, w := atFaceValue(rulings); w > t.claimed[i] {
			t.result.Unchecked[i], t.claimed[i] = result, w
		}
	}
}

func (t *tally) add(r reply) {
	for i, rulings := range byCriterion(r.Criteria, len(t.Criteria)) {
		criterion, w := t.weigh(t.Criteria[i], rulings)
		standing := &t.result.Criteria[i]
		if w > t.weights[i] {
			*standing, t.weights[i] = criterion, w
		} else if w == unsettled && t.weights[i] == unsettled {
			standing.Evidence = append(standing.Evidence, criterion.Evidence...)
		}
	}
	if r.Blocked && t.result.Blocked == "" {
		t.result.Blocked = cmp.Or(text.Line(r.BlockedReason), "the environment kept the step from being checked")
	}
	for _, bug := range r.Bugs {
		t.addBug(bug)
	}
	for _, fact := range r.Facts {
		if fact = text.Line(fact); fact != "" && !slices.Contains(t.result.Facts, fact) {
			t.result.Facts = append(t.result.Facts, fact)
		}
	}
	t.addBranch(r.Branch)
}

// byCriterion sorts rulings by their numbers. Unnumbered rulings go by their
// order, but only when there is exactly one for each criterion.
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

func (t *tally) weigh(claim string, rulings []ruling) (store.Criterion, weight) {
	criterion := store.Criterion{Text: claim, Result: store.NotShown}
	if len(rulings) != 1 {
		criterion.Reason = "the judge did not rule on it"
		if len(rulings) > 1 {
			criterion.Reason = "the judge ruled on it more than once"
		}
		return criterion, doubted
	}
	r := rulings[0]
	held, err := t.record.check(r.Evidence, claim, r.Result == store.Met)
	criterion.Reason, criterion.Evidence = text.Line(r.Reason), held
	switch {
	case r.Result == store.Met && err == nil:
		criterion.Result = store.Met
		return criterion, shownMet
	case r.Result == store.Met:
		criterion.Reason = "the judge said met, but " + err.Error()
	case r.Result == store.NotMet && len(held) > 0:
		criterion.Result = store.NotMet
		return criterion, shownNotMet
	case r.Result == store.NotMet:
		criterion.Reason = "the judge said not met, but " + err.Error()
		return criterion, doubted
	}
	criterion.Reason = cmp.Or(criterion.Reason, "no call's output shows whether it holds")
	return criterion, unsettled
}

// atFaceValue is weigh without the check of the quotes.
func atFaceValue(rulings []ruling) (store.Ruling, weight) {
	switch {
	case len(rulings) != 1:
		return store.NotShown, doubted
	case rulings[0].Result == store.Met:
		return store.Met, shownMet
	case rulings[0].Result == store.NotMet:
		return store.NotMet, shownNotMet
	}
	return store.NotShown, unsettled
}

func (t *tally) undecidedEvidence() []store.Evidence {
	var evidence []store.Evidence
	for i, criterion := range t.result.Criteria {
		if t.weights[i] == unsettled {
			evidence = append(evidence, criterion.Evidence...)
		}
	}
	return evidence
}

func (t *tally) addBug(report bugReport) {
	title := cmp.Or(text.Line(report.Title), text.Line(report.Actual))
	if title == "" {
		return
	}
	if !report.Cause.isProduct() {
		t.addToSummary(report.Cause, title)
		return
	}
	held, _ := t.checkBug(report)
	if len(held) == 0 {
		// Without evidence, a bug must not take the place of a finding that may be about something else.
		report.KnownID = ""
	}
	bug := store.Finding{
		ID: t.knownID(report.KnownID, title), Title: title, Severity: report.Severity,
		// Only a bug that was shown may stop a run.
		Blocking: report.Blocking && len(held) > 0, Unconfirmed: len(held) == 0,
		Expected: text.Clean(report.Expected), Actual: text.Clean(report.Actual), Reproduce: text.Clean(report.Reproduce),
		Evidence: held,
	}
	i := slices.IndexFunc(t.result.Bugs, func(f store.Finding) bool {
		return f.ID != "" && f.ID == bug.ID || strings.EqualFold(f.Title, bug.Title)
	})
	if i < 0 {
		t.result.Bugs = append(t.result.Bugs, bug)
		return
	}
	switch same := &t.result.Bugs[i]; {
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

func (t *tally) checkBug(report bugReport) ([]store.Evidence, error) {
	return t.record.check(report.Evidence, report.Title+report.Expected+report.Actual, false)
}

func (t *tally) addToSummary(by cause, title string) {
	sentence := fmt.Sprintf("Caused by the %s, not the product: %s.", by, strings.TrimSuffix(title, "."))
	if !strings.Contains(t.result.Summary, sentence) {
		t.result.Summary = strings.TrimSpace(t.result.Summary + " " + sentence)
	}
}

func (t *tally) knownID(id, title string) string {
	findings := slices.Concat(t.Earlier, t.Known)
	i := slices.IndexFunc(findings, func(f store.Finding) bool { return f.ID == strings.TrimSpace(id) })
	if i < 0 {
		i = slices.IndexFunc(findings, func(f store.Finding) bool { return strings.EqualFold(f.Title, title) })
	}
	if i < 0 {
		return ""
	}
	return findings[i].ID
}

// checkBranch gives nil when no branch is wanted. It ignores one on a step that has none: going on skips nothing.
func (t *tally) checkBranch(wanted *branchTaken) (*store.Branch, error) {
	if wanted == nil || len(t.Step.Branches) == 0 {
		return nil, nil
	}
	taken := &store.Branch{To: text.Line(wanted.To), Reason: text.Line(wanted.Reason)}
	var conditions []string
	for _, branch := range t.Step.Branches {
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
	taken.Evidence, err = t.record.check(wanted.Evidence, taken.When, true)
	return taken, err
}

func (t *tally) addBranch(wanted *branchTaken) {
	taken, err := t.checkBranch(wanted)
	switch {
	case taken == nil:
	case err != nil:
		t.result.UnprovenBranch = taken.To
	case t.result.Branch == nil:
		t.result.Branch = taken
	case t.result.Branch.To != taken.To:
		t.contested = true
	}
}

func (t *tally) verdict() Verdict {
	v := t.result
	switch {
	case slices.ContainsFunc(v.Bugs, func(f store.Finding) bool { return f.Blocking }):
		v.UnprovenBranch, v.Branch = "", nil
	case t.contested:
		v.UnprovenBranch, v.Branch = v.Branch.To, nil
	case v.Branch != nil:
		v.UnprovenBranch = ""
	}
	return v
}
