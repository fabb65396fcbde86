package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// part says what differs.
type part int

const (
	// fileChanged is any changed file, and textChanged one script or variable in it, named by the key.
	fileChanged part = iota
	textChanged
	// settingChanged is a value in a config, named by the key.
	settingChanged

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

// difference is one thing that is not as it was. Each gets one verdict, from the first rule that has one.
type difference struct {
	*review
	part part
	// within is the part that a changed locator lies in.
	within part
	change changedFile
	tests  *testPair
	// was and now are the step before and after, and old and next the values that differ. Each may be nil.
	was, now  *step
	old, next *node
	// key is the path of property names that leads to the values.
	key       string
	condition condition
}

func (d *difference) is(parts ...part) bool { return slices.Contains(parts, d.part) }

// adds reports whether the difference is a new step of an existing test that calls one of these.
func (d *difference) adds(names set) bool { return d.part == stepAdded && d.now.calls(names) }

// sets reports whether the difference is in one of these options of an existing step.
func (d *difference) sets(keys ...string) bool {
	return d.is(argumentChanged, optionChanged) && slices.Contains(keys, d.key)
}

func (d *difference) step() *step { return cmp.Or(d.now, d.was) }

// site is the code to point at: the outermost call on the way to the step that the other version lacks.
func (d *difference) site() *node {
	other := d.tests.was
	if d.now == nil {
		other = d.tests.now
	}
	if other != nil && (d.was == nil || d.now == nil) {
		if i := slices.IndexFunc(d.step().sites, func(site *node) bool { return !other.hasCode(site) }); i >= 0 {
			return d.step().sites[i]
		}
	}
	return d.step().site()
}

func (d *difference) code() string { return d.site().code() }

// summary says which value became which.
func (d *difference) summary() string {
	old, next, place := d.old.code(), d.next.code(), ""
	if d.now != nil && d.now.site().code() != next {
		place = " in " + d.now.site().code()
	}
	if d.key != "" && (d.old == nil || d.next == nil || d.now == nil) {
		place = " for " + excerpt(d.key) + place
	}
	if d.part == locatorChanged && old == next {
		values := func(list []criterion) (all []string) {
			for _, c := range list {
				all = append(all, c.value)
			}
			return all
		}
		a, b := locatorOf(d.old), locatorOf(d.next)
		return excerpt(fmt.Sprintf("%q became %q", strings.Join(values(a.minus(b)), " "), strings.Join(values(b.minus(a)), " "))) + " in " + next
	}
	switch {
	case d.part == locatorChanged:
		place = ""
	case old == next:
		return next + " no longer means the same" + place
	}
	return old + " became " + next + place
}

// place finds the changed file and the line that a person should look at. Finding a line is slow, so known keeps them.
func (d *difference) place(known map[*node]int) (file string, line int) {
	if d.tests == nil {
		return d.change.Path, d.change.line(d.key)
	}
	var candidates []*node
	if d.step() != nil {
		candidates = append(append(candidates, d.site()), d.step().sites...)
	}
	candidates = slices.Concat([]*node{d.condition.at, d.next.origin()}, candidates, []*node{d.old.origin()})
	for _, t := range []*test{d.tests.now, d.tests.was} {
		if t != nil {
			candidates = append(candidates, t.at)
		}
	}
	candidates = filter(candidates, func(n *node) bool { return n != nil })
	n := candidates[max(0, slices.IndexFunc(candidates, func(n *node) bool { return d.isChanged(n.file.path) }))]
	if _, isKnown := known[n]; !isKnown {
		known[n] = n.line()
		if content, changed := d.after.overlay[n.file.path]; changed && n.file != d.after.parsed[n.file.path] {
			known[n] = lineAfter(d.before.overlay[n.file.path], content, known[n])
		}
	}
	return n.file.path, known[n]
}

// lineAfter finds where a line of the earlier version would now be: after the nearest line above it that was kept.
func lineAfter(before, after []byte, line int) int {
	if after == nil {
		return 0
	}
	was, now := lines(before), lines(after)
	for i := min(line-1, len(was)) - 1; i >= 0; i-- {
		if j := slices.Index(now, was[i]); j >= 0 && !slices.Contains(now[j+1:], was[i]) {
			return min(j+line-i, len(now))
		}
	}
	return min(line, len(now))
}

func lines(content []byte) (all []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(content), byteOrderMark)) {
		all = append(all, strings.TrimSpace(line))
	}
	return all
}

// rename names the change of a locator alone, so that it is recognised wherever it is made.
func (d *difference) rename() string {
	old, next := locatorOf(d.old), locatorOf(d.next)
	named := func(c criterion) bool { return c.by != byGuess }
	return fmt.Sprint(filter(old.minus(next), named), filter(next.minus(old), named))
}

// proof is what the uses of a renamed locator will show when the tests run.
type proof struct {
	// matches means that a test fails if it matches nothing; isRight, that one acts on it or checks its content.
	matches, isRight bool
}

func (d *difference) isActedOn() bool { return actions[d.now.name()] && d.now.element() == d.next }

// toleratesAbsence reports whether the step goes well when its changed locator matches nothing.
func (d *difference) toleratesAbsence() bool {
	return d.within == conditionChanged || d.now.isUnder(inTry) || d.now.claim != nil && d.now.claim.holdsWithoutElement()
}

func (d *difference) noteProof() {
	if d.part != locatorChanged || d.toleratesAbsence() {
		return
	}
	c := d.now.claim
	checksContent := d.within == subjectChanged && len(c.expected) > 0 && c.matcher != "toHaveCount"
	if d.isActedOn() || d.within == subjectChanged {
		d.renames[d.rename()] = proof{true, d.renames[d.rename()].isRight || d.isActedOn() || checksContent}
	}
}
