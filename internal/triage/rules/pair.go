package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// testPair is a test before and after. Either may be nil.
type testPair struct {
	was, now *test
	inConfig bool
	// counterpart leads from each step that both have to the other version of it.
	counterpart               map[*step]*step
	added, removed, reordered []*step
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

// pairTests finds each test again: by its file and title, or else by what it does.
func pairTests(was, now []*test) []*testPair {
	counterpart := map[*test]*test{}
	body := func(t *test) *node { return hashOf(mapped(t.bodySteps, func(s *step) *node { return s.term })...) }
	for _, key := range []func(*test) *node{
		func(t *test) *node { return term(kString, t.file+" "+t.title(), body(t)) },
		func(t *test) *node { return term(kString, t.file+" "+t.title()) },
		func(t *test) *node { return term(kString, t.name, body(t)) },
		func(t *test) *node { return term(kString, t.title()) },
		func(t *test) *node { return term(kString, t.file+" "+t.name) },
		body,
	} {
		pairByKey(counterpart, was, now, key)
	}
	isSingle := func(t *test) bool { return counterpart[t] == nil }
	candidates := filter(now, isSingle)
	vocabularies := mapped(candidates, vocabulary)
	for _, a := range filter(was, isSingle) {
		own := vocabulary(a)
		scores := mapped(vocabularies, func(other set) float64 { return overlap(own, other) })
		if best := slices.Index(scores, slices.Max(append(scores, minOverlap))); best >= 0 {
			counterpart[a], counterpart[candidates[best]] = candidates[best], a
			vocabularies[best] = nil
		}
	}
	return append(
		mapped(was, func(t *test) *testPair { return &testPair{was: t, now: counterpart[t]} }),
		mapped(filter(now, isSingle), func(t *test) *testPair { return &testPair{now: t} })...,
	)
}

func vocabulary(t *test) set {
	all := set{}
	for _, s := range t.bodySteps {
		maps.Copy(all, setOf(s.term.texts()))
	}
	return all
}

// hashOf gives a term that is equal for equal lists.
func hashOf(parts ...*node) *node { return &node{hash: term(kOther, "", parts...).hash} }

// pairSteps pairs the steps of two versions, as alike as they can be. It only proposes: each pair is then
// compared in full.
func (p *testPair) pairSteps() {
	p.counterpart = map[*step]*step{}
	isSingle := func(s *step) bool { return p.counterpart[s] == nil && !s.isDead() }
	was := filter(p.was.steps, isSingle)
	surplus := map[uint64]int{}
	for _, s := range was {
		surplus[s.key().hash]++
	}
	for _, s := range p.now.steps {
		surplus[s.key().hash]--
	}
	keys := []func(*step) *node{(*step).keyWithConditions, (*step).key}
	for i := range traitCount {
		keys = append(keys, func(s *step) *node {
			// A step that the other version has unchanged is not paired with anything else.
			if surplus[s.key().hash] == 0 || s.kind == loadStep {
				return nil
			}
			return traits(s)[i]
		})
	}
	p.align(was, filter(p.now.steps, isSingle), keys)
	p.reordered = pairByKey(p.counterpart, was, p.now.steps, (*step).key)
	p.removed, p.added = filter(was, isSingle), filter(p.now.steps, isSingle)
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
