package rules

import (
	"slices"
)

// testPair is a test before and after. Either may be nil.
type testPair struct {
	was, now *test
	inConfig bool
	// twins leads from each step that both have to the other version of it.
	twins          map[*step]*step
	added, removed []*step
	reordered      map[*step]bool
}

// pairTests finds each test again: by its file and title, or else by what it does.
func pairTests(was, now []*test) (pairs []*testPair) {
	was, now = slices.Clone(was), slices.Clone(now)
	take := func(i, j int) {
		pairs = append(pairs, &testPair{was: was[i], now: now[j]})
		was[i], now[j] = nil, nil
	}
	isLeft := func(t *test) bool { return t != nil }
	body := func(t *test) *node {
		var terms []*node
		for _, s := range t.own {
			terms = append(terms, &node{hash: s.term.hash})
		}
		return term(kBlock, "", terms...)
	}
	for _, key := range []func(*test) *node{
		func(t *test) *node { return term(kString, t.file+" "+t.title(), body(t)) },
		func(t *test) *node { return term(kString, t.file+" "+t.title()) },
		func(t *test) *node { return term(kString, t.name, body(t)) },
		func(t *test) *node { return term(kString, t.title()) },
		func(t *test) *node { return term(kString, t.file+" "+t.name) },
		body,
	} {
		waiting := map[uint64][]int{}
		for j, t := range now {
			waiting[key(t).hash] = append(waiting[key(t).hash], j)
		}
		for i, t := range was {
			if k := key(t).hash; len(waiting[k]) > 0 {
				take(i, waiting[k][0])
				waiting[k] = waiting[k][1:]
			}
		}
		was, now = filter(was, isLeft), filter(now, isLeft)
	}
	vocabularies := make([]set, len(now))
	for j, t := range now {
		vocabularies[j] = vocabulary(t.own...)
	}
	for i, t := range was {
		own, best, bestScore := vocabulary(t.own...), -1, 0.6
		for j := range now {
			if score := overlap(own, vocabularies[j]); now[j] != nil && score > bestScore {
				best, bestScore = j, score
			}
		}
		if best >= 0 {
			take(i, best)
		} else {
			pairs = append(pairs, &testPair{was: t})
		}
	}
	for _, t := range filter(now, isLeft) {
		pairs = append(pairs, &testPair{now: t})
	}
	return pairs
}

func vocabulary(steps ...*step) set {
	all := set{}
	for _, s := range steps {
		for n := range s.term.all() {
			all[n.text] = true
		}
	}
	return all
}

// overlap is the share of words that two sets have in common.
func overlap(a, b set) float64 {
	shared := 0
	for word := range a {
		if b[word] {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(a)+len(b)-shared))
}

// pairSteps pairs the steps of two versions in order, as alike as they can be. It
// only proposes: each pair is then compared in full.
func (p *testPair) pairSteps() {
	p.twins, p.reordered = map[*step]*step{}, map[*step]bool{}
	isLeft := func(s *step) bool { return p.twins[s] == nil && !s.isDead() }
	p.pairInOrder(filter(p.was.steps, isLeft), filter(p.now.steps, isLeft))
	p.pairAlike(filter(p.now.steps, (*step).isDead))
	// What is left may have changed places. Where that matters, it shows as stepMoved.
	p.pairAlike(filter(p.now.steps, isLeft))
	p.removed, p.added = filter(p.was.steps, isLeft), filter(p.now.steps, isLeft)
}

func (p *testPair) pair(a, b *step) { p.twins[a], p.twins[b] = b, a }

// pairAlike pairs steps with the earlier ones that are left and do the same, in any order.
func (p *testPair) pairAlike(now []*step) {
	waiting := map[uint64][]*step{}
	for _, b := range now {
		waiting[b.key()] = append(waiting[b.key()], b)
	}
	for _, a := range p.was.steps {
		if p.twins[a] == nil && !a.isDead() && len(waiting[a.key()]) > 0 {
			p.pair(a, waiting[a.key()][0])
			waiting[a.key()], p.reordered[a] = waiting[a.key()][1:], true
		}
	}
}

// maxAlignment bounds the table that align fills in.
const maxAlignment = 40_000

func (p *testPair) pairInOrder(was, now []*step) {
	for len(was) > 0 && len(now) > 0 && was[0].fingerprint == now[0].fingerprint {
		p.pair(was[0], now[0])
		was, now = was[1:], now[1:]
	}
	for len(was) > 0 && len(now) > 0 && was[len(was)-1].fingerprint == now[len(now)-1].fingerprint {
		p.pair(was[len(was)-1], now[len(now)-1])
		was, now = was[:len(was)-1], now[:len(now)-1]
	}
	if len(was)*len(now) <= maxAlignment {
		align(was, now, p.pair)
		return
	}
	// Long tests are split at a step that both have in the same code, and least often.
	places := map[uint64][]int{}
	for j, b := range now {
		places[b.fingerprint] = append(places[b.fingerprint], j)
	}
	best := -1
	for i, a := range was {
		if n := len(places[a.fingerprint]); n > 0 && (best < 0 || n < len(places[was[best].fingerprint])) {
			best = i
		}
	}
	if best >= 0 {
		j := places[was[best].fingerprint][0]
		p.pairInOrder(was[:best], now[:j])
		p.pairInOrder(was[best:], now[j:])
	} else if len(was)*len(now) <= 25*maxAlignment {
		align(was, now, p.pair)
	}
}

func align(was, now []*step, pair func(a, b *step)) {
	if len(was) == 0 || len(now) == 0 {
		return
	}
	sketches := map[*step]*sketch{}
	for _, s := range slices.Concat(was, now) {
		sketches[s] = sketchOf(s)
	}
	// A step that the other version has unchanged is not paired with anything else.
	count := map[uint64]int{}
	for _, s := range was {
		count[sketches[s].key]++
	}
	for _, s := range now {
		count[sketches[s].key]--
	}
	best := make([][]float64, len(was)+1)
	for i := range best {
		best[i] = make([]float64, len(now)+1)
	}
	score := func(i, j int) float64 {
		a, b := sketches[was[i]], sketches[now[j]]
		if a.key != b.key && (count[a.key] <= 0 || count[b.key] >= 0) {
			return 0
		}
		return a.likeness(b)
	}
	for i := len(was) - 1; i >= 0; i-- {
		for j := len(now) - 1; j >= 0; j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1], best[i+1][j+1]+score(i, j))
		}
	}
	for i, j := 0, 0; i < len(was) && j < len(now); {
		switch {
		case score(i, j) > 0 && best[i][j] == best[i+1][j+1]+score(i, j):
			pair(was[i], now[j])
			i, j = i+1, j+1
		case best[i][j] == best[i+1][j]:
			i++
		default:
			j++
		}
	}
}

// sketch is a rough description of a step. Steps that share none of its traits are never paired.
type sketch struct {
	kind        stepKind
	key         uint64
	traits      [4]*node
	words       set
	fingerprint uint64
}

func sketchOf(s *step) *sketch {
	k := &sketch{kind: s.kind, key: s.key(), words: vocabulary(s), fingerprint: s.fingerprint}
	switch c := s.claim; {
	case c != nil:
		k.kind, k.traits = asserting, [4]*node{identity(c.subject), c.written, c.form(), at(c.expected, len(c.expected)-1)}
	case s.kind != loading:
		k.traits = [4]*node{term(kString, s.name()), s.element()}
	}
	return k
}

func (a *sketch) likeness(b *sketch) float64 {
	score := 0.0
	for i, trait := range a.traits {
		if trait != nil && same(trait, b.traits[i]) {
			score++
		}
	}
	if a.key == b.key {
		score = 5
	}
	if a.kind != b.kind || score == 0 {
		return 0
	}
	if a.fingerprint == b.fingerprint {
		score++
	}
	return score + overlap(a.words, b.words)
}

// moment is the last action, up to a step, that both versions have.
func (p *testPair) moment(s *step) *step {
	for s != nil && (s.kind != acting || p.twins[s] == nil) {
		s = s.after
	}
	return s
}

func (p *testPair) atSameMoment(a, b *step) bool { return p.twins[p.moment(a)] == p.moment(b) }

// changesActions reports whether the test now does something else, so that it may rightly see something else.
func (p *testPair) changesActions() bool {
	return slices.ContainsFunc(slices.Concat(p.added, p.removed), func(s *step) bool { return s.kind == acting && !isSleep(s) && !limitSetters[s.name()] }) ||
		slices.ContainsFunc(p.was.steps, func(s *step) bool {
			twin := p.twins[s]
			return s.kind == acting && s.term.is(kCall) && twin != nil && !isSleep(s) && !same(at(s.term.kids, 1), at(twin.term.kids, 1))
		})
}
