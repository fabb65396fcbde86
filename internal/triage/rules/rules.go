// Package rules decides whether a change to a Playwright suite keeps its tests as strong as they were.
//
// It works in three stages. The interpreter turns each test, before and after,
// into a list of steps (interpret.go, tests.go). The two lists are paired, and
// each difference is noted (pair.go, compare.go). Then the rules judge the
// differences: each rule is in a file rule_NAME.go, with its examples in the test beside it.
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

// Rule is a rule's name, what it demands, and how it judges a difference.
type Rule struct {
	Name, Text string
	judge      func(*difference) verdict
}

// All lists the rules in the order in which they are asked. The first that has a verdict on a difference decides.
func All() []Rule {
	return []Rule{
		insideProject, uniqueMatch, testFilesOnly, validSyntax, noSuppressions, keepScripts, keepEnvironment,
		noFocus, keepExpect, noRaisedLimits, keepConfig, noSkip, noExpectedFailure, keepTests,
		noSwallowedErrors, noDeadAssertions, keepAwaits, noSoftAssertions, noNewMocks, noPageMutation, noForcedActions, noSleeps,
		keepMatchers, keepExpectedValues, keepPresenceChecks, keepLocatorsStrict, keepAssertions, keepSteps, knownChangesOnly,
	}
}

// verdict is what a rule says of a difference.
type verdict struct {
	given, refused, weakens bool
	message                 string
}

var (
	// none leaves the difference to the rules that follow.
	none  = verdict{}
	allow = verdict{given: true}
)

// weakens refuses a change after which a test catches less.
func weakens(format string, args ...any) verdict { return weakensIf(true, format, args...) }

// unsure refuses a change that may be sound, but cannot be shown to be.
func unsure(format string, args ...any) verdict { return weakensIf(false, format, args...) }

func weakensIf(certain bool, format string, args ...any) verdict {
	return verdict{true, true, certain, fmt.Sprintf(format, args...)}
}

// tidy orders violations by file and line, and drops repeats. Of two alike, the one that weakens stays.
func tidy(found []Violation) (kept []Violation) {
	seen := map[Violation]int{}
	for _, v := range found {
		key := v
		key.Weakens = false
		if i, repeat := seen[key]; repeat {
			kept[i].Weakens = kept[i].Weakens || v.Weakens
		} else {
			seen[key], kept = len(kept), append(kept, v)
		}
	}
	slices.SortStableFunc(kept, func(a, b Violation) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return kept
}
