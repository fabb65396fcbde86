// Package rules decides whether a change to a Playwright suite keeps its tests
// honest. It compares the parsed code before and after against a short list of
// what a repair may change, and refuses whatever it cannot show to be safe.
package rules

import (
	"cmp"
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
	File    string `json:"file"`
	Rule    string `json:"rule"`
	Message string `json:"message"`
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
}

// The rules.
const (
	NoSkip             = "no-skip"
	NoExpectedFailure  = "no-expected-failure"
	NoFocus            = "no-focus"
	KeepAssertions     = "keep-assertions"
	KeepMatchers       = "keep-matchers"
	KeepExpectedValues = "keep-expected-values"
	NoSoftAssertions   = "no-soft-assertions"
	NoSwallowedErrors  = "no-swallowed-errors"
	NoDeadAssertions   = "no-dead-assertions"
	KeepAwaits         = "keep-awaits"
	NoSleeps           = "no-sleeps"
	NoRaisedLimits     = "no-raised-limits"
	NoForcedActions    = "no-forced-actions"
	NoNewMocks         = "no-new-mocks"
	NoPageMutation     = "no-page-mutation"
	KeepExpect         = "keep-expect"
	TestFilesOnly      = "test-files-only"
	InsideProject      = "inside-project"
	UniqueMatch        = "unique-match"
	KeepTests          = "keep-tests"
	KeepLocatorsStrict = "keep-locators-strict"
	KeepSteps          = "keep-steps"
	KeepConfig         = "keep-config"
	NoSuppressions     = "no-suppressions"
	ValidSyntax        = "valid-syntax"
	KnownChangesOnly   = "known-changes-only"
)

// Rule is a rule's name and what it demands.
type Rule struct{ Name, Text string }

// All lists the rules, for prompts and help.
func All() []Rule {
	return []Rule{
		{NoSkip, "Do not skip a test or mark it fixme."},
		{NoExpectedFailure, "Do not make failure the expected result."},
		{NoFocus, "Do not focus tests."},
		{KeepTests, "Every test stays, with its title and tags."},
		{KeepAssertions, "Every assertion stays, and checks the same thing."},
		{KeepMatchers, "A matcher, its polarity and its options stay."},
		{KeepExpectedValues, "Expected values stay."},
		{NoSoftAssertions, "A hard assertion stays hard."},
		{NoSwallowedErrors, "Do not add code that hides an error."},
		{NoDeadAssertions, "Every assertion still runs."},
		{KeepAwaits, "Do not remove an await."},
		{KeepLocatorsStrict, "A locator may follow a rename or get narrower. It may not get looser, or look for the expected text itself."},
		{KeepSteps, "The actions of a test, their order and their data stay."},
		{NoSleeps, "Do not add fixed waits."},
		{NoRaisedLimits, "Do not raise timeouts or retries."},
		{NoForcedActions, "Do not turn off actionability checks."},
		{NoNewMocks, "Do not replace the application or its answers."},
		{NoPageMutation, "Do not change the page from the test."},
		{KeepExpect, "Do not replace expect, test or the matchers."},
		{KeepConfig, "The configuration still runs the same tests in the same way."},
		{NoSuppressions, "Do not silence the type checker or the linter."},
		{ValidSyntax, "The changed file must parse."},
		{KnownChangesOnly, "Change only locators, missing awaits, waits for a condition, comments and assertion messages."},
		{TestFilesOnly, "Edit only test and test-support files."},
		{InsideProject, "Paths stay inside the project."},
		{UniqueMatch, "The old text occurs exactly once."},
	}
}

// tidy orders violations by file and drops repeats.
func tidy(found []Violation) []Violation {
	seen := map[Violation]bool{}
	found = slices.DeleteFunc(found, func(v Violation) bool {
		repeat := seen[v]
		seen[v] = true
		return repeat
	})
	slices.SortStableFunc(found, func(a, b Violation) int { return cmp.Compare(a.File, b.File) })
	if len(found) == 0 {
		return nil
	}
	return found
}
