// Package rules decides whether a change to a Playwright suite keeps its tests as strong as they were.
//
// It works in four passes, which review.go runs:
//
//  1. Find out what each file is to the tests (tree.go, layout.go, roles.go), and parse it (parse.go, source.go).
//  2. Turn each test, before and after, into a list of steps (tests.go, step.go). The interpreter walks the syntax
//     tree (interpret.go, evaluate.go) and works out values (node.go). An assertion is reduced to a claim (claim.go),
//     and a locator to what it looks for (locator.go).
//  3. Pair the two lists (pair.go), and record each difference (compare.go, difference.go).
//  4. Ask the rules about each difference. Each rule is in a file rule_NAME.go, with its examples in the test beside it.
//
// To change a verdict, add an example and edit its rule. A new rule also goes into All and docs/repair-rules.md.
// If an edit gives no difference at all, the gap is in the second or third pass.
package rules

import (
	"cmp"
	"fmt"
	"slices"
)

// Edit replaces the one occurrence of Old in File with New.
type Edit struct {
	File string `json:"file"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// Change is one file before and after. Path is slash-separated and relative to
// the project root. Nil contents mean that the file is absent.
type Change struct {
	Path          string
	Before, After []byte
}

// Violation is one broken rule.
type Violation struct {
	File, Rule, Message string
	// Line is in the file as it now is, or 0.
	Line int
	// Weakens is false for a change that the rules cannot judge.
	Weakens bool
}

func (v Violation) String() string { return v.File + ": " + v.Rule + ": " + v.Message }

// Project locates a Playwright suite.
type Project struct {
	// Root is the folder that every path is relative to.
	Root string
	// TestDir is the test folder, relative to Root or absolute. It may be
	// empty: the Playwright configs under Root are read as well.
	TestDir string
	// Scope, if set, is the subfolder of Root that is searched for configs.
	Scope string
	// Files, if set, lists the project's files, in place of a walk of Root.
	Files []string
	// Ignored lists committed files that a .gitignore names.
	Ignored []string
	// Pages are outlines of the pages on which the tests failed, an element to a line.
	Pages []string
}

// The rules that are named outside their own files.
const (
	InsideProject    = "inside-project"
	UniqueMatch      = "unique-match"
	ValidSyntax      = "valid-syntax"
	KnownChangesOnly = "known-changes-only"
)

// Rule is a rule's name, what it demands, and how it decides on a difference.
type Rule struct {
	Name, Text string
	decide     func(*difference) decision
}

// All lists the rules in the order in which they are asked. The first one with a decision on a difference settles it.
func All() []Rule {
	return []Rule{
		insideProject, uniqueMatch, testFilesOnly, validSyntax, noSuppressions, keepScripts, keepEnvironment,
		noFocus, keepExpect, noRaisedLimits, keepConfig, noSkip, noExpectedFailure, keepTests,
		noSwallowedErrors, noDeadAssertions, keepAwaits, noSoftAssertions,
		noNewMocks, noPageMutation, noForcedActions, noSleeps,
		keepMatchers, keepExpectedValues, keepPresenceChecks, keepLocatorsStrict, keepAssertions, keepSteps, knownChangesOnly,
	}
}

type outcome string

const (
	accepted outcome = "accepted"
	weakened outcome = "weakened"
	unjudged outcome = "unjudged"
)

// decision is what a rule says of a difference.
type decision struct {
	outcome outcome
	message string
}

var (
	// noDecision leaves the difference to the rules that follow.
	noDecision = decision{}
	allow      = decision{outcome: accepted}
)

// weakens refuses a change after which a test catches less.
func weakens(format string, args ...any) decision {
	return decision{weakened, fmt.Sprintf(format, args...)}
}

// cannotJudge refuses a change that may be sound, but cannot be shown to be.
func cannotJudge(format string, args ...any) decision {
	return decision{unjudged, fmt.Sprintf(format, args...)}
}

func weakensIf(isCertain bool, format string, args ...any) decision {
	if isCertain {
		return weakens(format, args...)
	}
	return cannotJudge(format, args...)
}

func decide(d *difference) (ruleName string, decided decision) {
	for _, rule := range All() {
		ruleName = rule.Name
		decided = rule.decide(d)
		if decided != noDecision {
			break
		}
	}
	// A focused test keeps the others from running, whatever it did itself.
	if decided.outcome == weakened && !d.couldFail() && ruleName != noFocus.Name {
		decided.outcome = unjudged
	}
	return ruleName, decided
}

// sortViolations orders violations by file and line, and keeps one for each rule at a line: one that weakens,
// if any does.
func sortViolations(found []Violation) []Violation {
	found = append(filter(found, func(v Violation) bool { return v.Weakens }), found...)
	seen := map[Violation]bool{}
	found = filter(found, func(v Violation) bool {
		key := Violation{File: v.File, Rule: v.Rule, Line: v.Line}
		if v.Line == 0 {
			key.Message = v.Message
		}
		isFirst := !seen[key]
		seen[key] = true
		return isFirst
	})
	slices.SortStableFunc(found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Rule, b.Rule))
	})
	return found
}
