package judge

import "github.com/proctor-qa/proctor/store"

// reply is the model's answer, before its quotes are checked. Evidence comes before each result, so that the model
// writes down the evidence before it decides.
type reply struct {
	Criteria      []ruling     `json:"criteria"`
	Blocked       bool         `json:"blocked,omitempty"`
	BlockedReason string       `json:"blocked_reason,omitempty"`
	Bugs          []bugReport  `json:"bugs,omitempty"`
	Facts         []string     `json:"facts,omitempty"`
	Branch        *branchTaken `json:"branch,omitempty"`
}

type ruling struct {
	Number   int          `json:"number,omitempty" jsonschema:"the criterion's number, from 1"`
	Evidence []citation   `json:"evidence"`
	Reason   string       `json:"reason,omitempty"`
	Result   store.Ruling `json:"result" enum:"met,not_met,not_shown"`
}

type citation struct {
	Call  int    `json:"call"`
	Quote string `json:"quote" jsonschema:"copied from the call's output, never from its command"`
	// Occurrence is zero when any will do.
	Occurrence int `json:"occurrence,omitempty" jsonschema:"which appearance of the quote, from 1; 0 for any"`
}

type bugReport struct {
	Title     string         `json:"title"`
	KnownID   string         `json:"known_id,omitempty" jsonschema:"empty for a new bug"`
	Cause     cause          `json:"cause,omitempty" enum:"product,test,environment"`
	Severity  store.Severity `json:"severity" enum:"critical,high,medium,low"`
	Blocking  bool           `json:"blocking,omitempty"`
	Expected  string         `json:"expected,omitempty"`
	Actual    string         `json:"actual,omitempty"`
	Reproduce string         `json:"reproduce,omitempty" jsonschema:"commands or steps"`
	Evidence  []citation     `json:"evidence"`
}

// cause is whose fault a bug is.
type cause string

func (c cause) isProduct() bool { return c == "" || c == "product" }

type branchTaken struct {
	To       string     `json:"to" jsonschema:"empty for no branch"`
	Reason   string     `json:"reason,omitempty"`
	Evidence []citation `json:"evidence,omitempty"`
}
