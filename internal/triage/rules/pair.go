package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// testPair is a test before and after. Either may be nil.
type testPair struct {
	was, now *test
	inConfig bool
	// counterpart leads from each step that both have to the other version of it.
	counterpart               map[*step]*step
	added, removed, reordered []*step
	// usedLocators gives the keys of the elements that the earlier version's steps are about.
	usedLocators func() set
}

// pairByKey pairs the items that are still single and have equal keys. It returns the earlier one of each new pair.
func pairByKey[T any](counterpart map[*T]*T, was, now []*T, key func(*T) *node) (paired []*T) {
	isSingle := func(item *T) bool { return counterpart[item] == nil }
	byKey := map[uint64][]*T{}
	for _, b := range filter(now, isSingle) {
		byKey[key(b).hash] = append(byKey[key(b).hash], b)
	}
	for _, a := range filter(was, isSingle) {
		if b := find(byKey[key(a).hash], isSingle); b != nil {
			counterpart[a], counterpart[b] = b, a
			paired = append(paired, a)
		}
	}
	return paired
}

// minOverlap is the share of words that two tests must have in common to count as one that was renamed and edited.
const minOverlap = 0.6

// pairTests finds each test again: by its file and title, or else by what it does. It visits each pair, with nil for
// a test that only one side has.
func pairTests(was, now []*test, visit func(was, now *test)) {
	counterpart := map[*test]*test{}
	isSingle := func(t *test) bool { return counterpart[t] == nil }
	place := func(t *test) *node { return term(kString, t.file+" "+t.title()) }
	// Most tests are the only ones with their title, and need not be followed to be paired.
	namesakes := map[uint64]int{}
	for _, t := range slices.Concat(was, now) {
		namesakes[place(t).hash]++
	}
	isUnique := func(t *test) bool { return namesakes[place(t).hash] <= 2 }
	for _, a := range pairByKey(counterpart, filter(was, isUnique), now, place) {
		visit(a, counterpart[a])
	}
	was = filter(was, isSingle)
	now = filter(now, isSingle)
	termsOf := func(t *test) []*node { return mapped(t.followed().bodySteps, func(s *step) *node { return s.term }) }
	body := cached(func(t *test) *node { return hashOf(termsOf(t)...) })
	vocabulary := cached(func(t *test) set { return setOf(mapped(termsOf(t), (*node).texts)...) })
	for _, key := range []func(*test) *node{
		func(t *test) *node { return term(kString, t.file+" "+t.title(), body(t)) },
		place,
		func(t *test) *node { return term(kString, t.name, body(t)) },
		func(t *test) *node { return term(kString, t.title()) },
		func(t *test) *node { return term(kString, t.file+" "+t.name) },
		body,
	} {
		pairByKey(counterpart, was, now, key)
	}
	for _, a := range filter(was, isSingle) {
		candidates := filter(now, isSingle)
		scores := mapped(candidates, func(b *test) float64 { return overlap(vocabulary(a), vocabulary(b)) })
		if best := slices.Index(scores, slices.Max(append(scores, minOverlap))); best >= 0 {
			counterpart[a], counterpart[candidates[best]] = candidates[best], a
		}
	}
	for _, a := range was {
		visit(a, counterpart[a])
	}
	for _, b := range filter(now, isSingle) {
		visit(nil, b)
	}
}

// hashOf gives a term that is equal for equal lists.
func hashOf(parts ...*node) *node { return &node{hash: term(kOther, "", parts...).hash} }

// pairSteps pairs the steps of two versions, as alike as they can be. It only proposes: each pair is then
// compared in full.
func (p *testPair) pairSteps() {
	p.counterpart = map[*step]*step{}
	isSingle := func(s *step) bool { return p.counterpart[s] == nil && !s.isDead() }
	was := filter(p.was.steps, isSingle)
	p.usedLocators = sync.OnceValue(func() set {
		onElements := filter(p.was.steps, func(s *step) bool { return s.element() != nil })
		return setOf(mapped(onElements, func(s *step) string { return locatorOf(s.element()).key() }))
	})
	key := cached((*step).key)
	traitsOf := cached(traits)
	// Most tests have no gap that needs this.
	surplus := sync.OnceValue(func() map[uint64]int {
		counts := map[uint64]int{}
		for _, s := range was {
			counts[key(s).hash]++
		}
		for _, s := range p.now.steps {
			counts[key(s).hash]--
		}
		return counts
	})
	keys := []func(*step) *node{(*step).keyWithConditions, key}
	for i := range traitCount {
		keys = append(keys, func(s *step) *node {
			// A step that the other version has unchanged is not paired with anything else.
			if surplus()[key(s).hash] == 0 || s.kind == loadStep {
				return nil
			}
			return traitsOf(s)[i]
		})
	}
	if now := filter(p.now.steps, isSingle); changedInPlace(was, now, key) {
		// The longest run of equal steps could pair one that has changed with its unchanged twin.
		for i, a := range was {
			p.counterpart[a], p.counterpart[now[i]] = now[i], a
		}
	} else {
		p.align(was, now, keys)
	}
	p.reordered = pairByKey(p.counterpart, was, p.now.steps, key)
	p.removed, p.added = filter(was, isSingle), filter(p.now.steps, isSingle)
}

// changedInPlace reports whether each step is as it was, or has become a new one with the same verb or matcher.
func changedInPlace(was, now []*step, key func(*step) *node) bool {
	earlier := map[uint64]bool{}
	for _, s := range was {
		earlier[key(s).hash] = true
	}
	return slices.EqualFunc(was, now, func(a, b *step) bool {
		if earlier[key(b).hash] || a.kind == loadStep {
			return same(key(a), key(b))
		}
		return same(traits(a)[traitCount-1], traits(b)[traitCount-1])
	})
}

const traitCount = 5

// traits are what a step may have in common with its changed version, the surest first. A step may lack some.
func traits(s *step) [traitCount]*node {
	if c := s.claim; c != nil {
		subject := subjectKey(c.subject)
		return [...]*node{
			hashOf(c.matcherKey(), subject), hashOf(c.matcherKey(), hashOf(c.expected...)),
			hashOf(subject), c.written, c.matcherKey(),
		}
	}
	verb := term(kString, fmt.Sprint(s.kind, s.name()))
	element := s.element()
	arguments := hashOf(s.term.kids[min(1, len(s.term.kids)):]...)
	return [...]*node{hashOf(verb, cmp.Or(element, arguments)), hashOf(verb, arguments), element, nil, verb}
}

// align pairs the longest run of steps with equal keys, and then goes into each gap with the next kind of key.
func (p *testPair) align(was, now []*step, keys []func(*step) *node) {
	if len(was) == 0 || len(now) == 0 || len(keys) == 0 {
		return
	}
	labels := func(steps []*step, missing string) []string {
		return mapped(steps, func(s *step) string {
			if key := keys[0](s); key != nil {
				return strconv.FormatUint(key.hash, 10)
			}
			return missing
		})
	}
	gaps := lcs.DiffLines(labels(was, "only before"), labels(now, "only after"))
	gaps = append(gaps, lcs.Diff{Start: len(was), End: len(was), ReplStart: len(now), ReplEnd: len(now)})
	start := 0
	for _, gap := range gaps {
		for i := start; i < gap.Start; i++ {
			a := was[i]
			b := now[i+gap.ReplStart-gap.Start]
			p.counterpart[a], p.counterpart[b] = b, a
		}
		p.align(was[gap.Start:gap.End], now[gap.ReplStart:gap.ReplEnd], keys[1:])
		start = gap.End
	}
}

// lastSharedAction is the last action, up to a step, that both versions have.
func (p *testPair) lastSharedAction(s *step) *step {
	for s != nil && (s.kind != actionStep || p.counterpart[s] == nil) {
		s = s.previousAction
	}
	return s
}

func (p *testPair) atSameMoment(a, b *step) bool {
	return p.counterpart[p.lastSharedAction(a)] == p.lastSharedAction(b)
}

// successor is the step that now stands first after the place of an earlier step, or an empty one.
func (p *testPair) successor(earlier *step) *step {
	later := p.was.steps[slices.Index(p.was.steps, earlier)+1:]
	next := p.counterpart[find(later, func(s *step) bool { return p.counterpart[s] != nil })]
	if previous := at(p.now.steps, slices.Index(p.now.steps, next)-1); slices.Contains(p.added, previous) {
		return previous
	}
	return cmp.Or(next, &step{term: undefined})
}

// changesActions reports whether the test now does something else, so that it may rightly see something else.
func (p *testPair) changesActions() bool {
	input := func(s *step) *node {
		if first := at(s.term.kids, 1); !first.is(kObject) || !every(first.kids, ofKind(kProp, "timeout")) {
			return first
		}
		return nil
	}
	return slices.ContainsFunc(slices.Concat(p.was.steps, p.added), func(s *step) bool {
		other := p.counterpart[s]
		isChanged := other == nil || !same(input(s), input(other))
		return isChanged && s.kind == actionStep && !s.isDead() && !isSleep(s) && !limitSetters[s.name()]
	})
}
