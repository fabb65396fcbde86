package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// differenceKind says what differs.
type differenceKind int

const (
	// fileChanged is any changed file, and textChanged one script or variable in it, named by the key.
	fileChanged differenceKind = iota
	textChanged
	// settingChanged is a value in a config, named by the key.
	settingChanged
	projectRemoved

	testAdded
	testRemoved
	testRenamed
	testMoved
	testTooLong
	// newCode is a step of a new test or of a new helper.
	newCode

	stepAdded
	stepRemoved
	// stepMoved means that a check, or a read that it rests on, happens between other actions.
	stepMoved
	conditionAdded
	conditionRemoved
	conditionChanged
	awaitRemoved
	argumentChanged
	locatorChanged

	expectChanged
	madeSoft
	matcherChanged
	subjectChanged
	expectedChanged
	optionChanged
)

// difference is one thing that is not as it was. One rule decides on it.
type difference struct {
	*review
	kind   differenceKind
	change changedFile
	tests  *testPair
	// was and now are the step before and after, and old and next the values that differ. Each may be nil.
	was, now  *step
	old, next *node
	// key is the path of property names that leads to the values.
	key       string
	condition condition
	locator   locatorChange
}

func (d *difference) is(parts ...differenceKind) bool { return slices.Contains(parts, d.kind) }

// addsCallOf reports whether the difference is a new step of an existing test that calls one of these.
func (d *difference) addsCallOf(names set) bool { return d.kind == stepAdded && d.now.calls(names) }

// changesOption reports whether the difference is in one of these options of an existing step.
func (d *difference) changesOption(keys ...string) bool {
	return d.is(argumentChanged, optionChanged) && slices.Contains(keys, d.key)
}

func (d *difference) step() *step { return cmp.Or(d.now, d.was) }

// couldFail is false where there was nothing to lose: the test never ran, or the step's errors were caught.
func (d *difference) couldFail() bool {
	if d.tests == nil || d.tests.was == nil {
		return true
	}
	// A retry loop catches errors too, but throws in the end.
	isFinal := func(c condition) bool { return !c.at.enclosing(isFunction).contains(isA[*js.ThrowStmt]) }
	wasCaught := d.was != nil && slices.ContainsFunc(d.was.catches(), isFinal) && d.was.kind != annotationStep
	return !wasCaught && !d.tests.was.isAnnotated("skip", "fixme")
}

// site is the code to point at. For a step or a condition that came or went, it is the outermost call that did.
func (d *difference) site() *source {
	other := d.before
	if d.now == nil {
		other = d.after
	}
	if d.is(stepAdded, stepRemoved) || d.condition.at != nil {
		return cmp.Or(find(d.step().sites, func(site *source) bool { return !other.hasCode(site) }), d.step().site())
	}
	return d.step().site()
}

func (d *difference) code() string { return d.site().code() }

// describe says which value became which.
func (d *difference) describe() string {
	old := d.old.code()
	next := d.next.code()
	place := ""
	if d.now != nil && d.now.site().code() != next {
		place = " in " + d.now.site().code()
	}
	if d.key != "" && (d.old == nil || d.next == nil || d.now == nil) {
		place = " for " + excerpt(d.key) + place
	}
	switch {
	case d.is(locatorChanged) && old == next:
		return excerpt(fmt.Sprintf("%q became %q", d.locator.lost, d.locator.gained)) + " in " + next
	case d.is(locatorChanged):
		place = ""
	case old == next:
		return next + " no longer means the same" + place
	}
	return old + " became " + next + place
}

// isUnexplained reports whether nothing else changed that could explain another expected value.
// The test was then made to fit the result.
func (d *difference) isUnexplained() bool {
	return !d.changesApplication() && (d.tests == nil || !d.tests.changesActions())
}
