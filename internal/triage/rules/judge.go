package rules

// A fact is what the change to one test shows, and a rule needs to know about another. It has one of these types.
type (
	// mustMatch is the key of a changed locator with which a test fails if it matches nothing.
	mustMatch string
	// mustBeRight is the key of one that a test acts on, or whose content it checks.
	mustBeRight string
	// gainedClaim is the hash of a claim that a test makes and did not before.
	gainedClaim uint64
	// unreadCases is the code of a test in a loop whose list can no longer be read.
	unreadCases string
)

// knows is false for a fact that no test has shown so far.
func (r *review) knows(fact any) bool {
	_, isKnown := r.facts[fact]
	if !isKnown {
		r.missed = append(r.missed, fact)
	}
	return isKnown
}

// judge asks the rules about the differences that compare records, and lets go of their steps, which would fill the
// memory in a large suite. If a later test shows a fact that the rules missed, compare runs again.
func (r *review) judge(compare func()) (j judgement) {
	r.differences, r.missed = nil, nil
	compare()
	for _, d := range r.differences {
		noteRename(d)
		noteGainedClaim(d)
		noteUnreadCases(d)
	}
	for _, d := range r.differences {
		if rule, decided := decide(d); decided.outcome != accepted {
			file, line := position(d)
			j.violations = append(j.violations, Violation{file, rule, decided.message, line, decided.outcome == weakened})
		}
	}
	j.violations = sortViolations(j.violations)
	if r.missed != nil {
		j.missed, j.compare = r.missed, compare
	}
	r.judgements = append(r.judgements, j)
	return j
}

type judgement struct {
	violations []Violation
	missed     []any
	compare    func()
}
