package modeltest

import "slices"

// Verdict is a judge's reply, for Reply("verdict", ...).
type Verdict struct {
	Criteria      []Ruling `json:"criteria"`
	Blocked       bool     `json:"blocked,omitempty"`
	BlockedReason string   `json:"blocked_reason,omitempty"`
	Bugs          []Bug    `json:"bugs,omitempty"`
	Facts         []string `json:"facts,omitempty"`
	Branch        Branch   `json:"branch,omitzero"`
}

// Ruling is the verdict on one criterion.
type Ruling struct {
	Number   int     `json:"number"`
	Evidence []Quote `json:"evidence"`
	Reason   string  `json:"reason"`
	Result   string  `json:"result"`
}

// Quote cites a call, numbered from 1.
type Quote struct {
	Call  int    `json:"call"`
	Quote string `json:"quote"`
}

// Bug is a bug in a Verdict. Severity must be set.
type Bug struct {
	Title     string  `json:"title"`
	KnownID   string  `json:"known_id,omitempty"`
	Cause     string  `json:"cause,omitempty"`
	Severity  string  `json:"severity"`
	Blocking  bool    `json:"blocking"`
	Expected  string  `json:"expected"`
	Actual    string  `json:"actual"`
	Reproduce string  `json:"reproduce"`
	Evidence  []Quote `json:"evidence"`
}

// Branch is the jump that a Verdict asks for.
type Branch struct {
	To       string  `json:"to"`
	Reason   string  `json:"reason"`
	Evidence []Quote `json:"evidence"`
}

// Judge makes a verdict of rulings, numbered in order.
func Judge(rulings ...Ruling) Verdict {
	v := Verdict{Criteria: slices.Clone(rulings)}
	for i := range v.Criteria {
		v.Criteria[i].Number = i + 1
	}
	return v
}

// Cite is one piece of evidence.
func Cite(call int, quote string) []Quote { return []Quote{{call, quote}} }

// Met rules that a criterion holds.
func Met(call int, quote string) Ruling {
	return Ruling{Result: "met", Reason: "The output shows it.", Evidence: Cite(call, quote)}
}

// NotMet rules that a criterion does not hold.
func NotMet(call int, quote string) Ruling {
	return Ruling{Result: "not_met", Reason: "The output shows otherwise.", Evidence: Cite(call, quote)}
}

// NotShown rules that the calls do not settle a criterion.
func NotShown() Ruling { return Ruling{Result: "not_shown", Reason: "No call shows it."} }

// WithBug adds a bug.
func (v Verdict) WithBug(bug Bug) Verdict {
	v.Bugs = append(slices.Clone(v.Bugs), bug)
	return v
}

// WithFacts hands facts on to later steps.
func (v Verdict) WithFacts(facts ...string) Verdict {
	v.Facts = facts
	return v
}

// Branching takes the branch to a step.
func (v Verdict) Branching(to string, evidence []Quote) Verdict {
	v.Branch = Branch{To: to, Reason: "The condition holds.", Evidence: evidence}
	return v
}

// BlockedBy says that the environment stopped the step.
func (v Verdict) BlockedBy(reason string) Verdict {
	v.Blocked, v.BlockedReason = true, reason
	return v
}
