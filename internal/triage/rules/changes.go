package rules

import (
	"slices"
	"strconv"
	"strings"
)

// sameLocator handles two locators that are not spelled alike.
func (c *comparison) sameLocator(a, b *node) bool {
	if a.shape == b.shape && !locatorSteps[a.method()] {
		// A page object's member or a function answers for itself.
		return false
	}
	if a.is(kCall) && b.is(kCall) && !locatorSteps[a.method()] && a.kids[0].shape == b.kids[0].shape {
		return false
	}
	old, next := c.before.locator(a), c.after.locator(b)
	if old == nil || next == nil || a.shape == b.shape && old.key() == next.key() {
		return false
	}
	c.retarget(old, next, a, b)
	return true
}

func (c *comparison) retarget(old, next *locator, a, b *node) {
	switch {
	case old.indirect && next.indirect:
		c.same(c.anchor(c.before, a), c.anchor(c.after, b))
	case !old.indirect && !next.indirect && (!isPageName(old.root) || !isPageName(next.root) || old.root.kind == next.root.kind):
		c.same(old.root, next.root)
	case !isPageName(old.root) && !old.indirect && !isParameter(old.root), !isPageName(next.root) && !next.indirect && !isParameter(next.root):
		c.mismatch(a, b)
	}
	kept := c.sameInputs(old, next, b)
	if old.root.shape == next.root.shape {
		kept = append(kept, next.root)
	}
	if !c.harmless(c.after, b, kept...) {
		c.mismatch(a, b)
	} else if old.key() != next.key() {
		c.retargets = append(c.retargets, retarget{c.path, old, next, a, b, c.after.usesOfLocator(b)})
	}
}

// anchor is the object that a locator is reached through: shop in shop.cart.first().
func (c *comparison) anchor(s *suite, n *node) *node {
	for range maxSteps {
		if n = c.inline(s, n); !n.is(kCall) && !n.is(kMember) {
			break
		}
		n = n.kids[0]
	}
	return n
}

// isParameter recognises a function's parameter, or a property of one.
func isParameter(n *node) bool {
	for n.is(kMember) {
		n = n.kids[0]
	}
	if !n.is(kIdent) || n.bind == nil {
		return false
	}
	fn := n.bind.name.enclosing(kFunc)
	return fn != nil && slices.Contains(patternNames(fn.kids[0]), n.bind.name)
}

// sameInputs requires a locator to keep depending on what it did, and on nothing
// new but parameters. It returns the inputs that were kept.
func (c *comparison) sameInputs(old, next *locator, b *node) []*node {
	var kept []*node
	for _, was := range old.inputs {
		i := slices.IndexFunc(next.inputs, func(now *node) bool { return now.shape == was.shape && now.text == was.text })
		if i < 0 {
			i = slices.IndexFunc(next.inputs, func(now *node) bool { return now.shape == was.shape && !slices.Contains(kept, now) })
		}
		switch {
		case isPageName(was):
		case i < 0:
			c.reject(KeepLocatorsStrict, "%s no longer depends on %s", b.code(), was.code())
		default:
			if was.file.path == c.path || old.indirect == next.indirect {
				c.same(was, next.inputs[i])
			}
			kept = append(kept, next.inputs[i])
		}
	}
	for _, now := range next.inputs {
		repeats := slices.ContainsFunc(kept, func(k *node) bool { return k.shape == now.shape && k.text == now.text && k.bind == now.bind })
		if !repeats && !isPageName(now) && !isParameter(now) {
			c.reject(KeepLocatorsStrict, "%s depends on %s, whose value cannot be known here", b.code(), now.code())
		}
	}
	return kept
}

// sameConstant handles two values that are known without running the code.
func (c *comparison) sameConstant(a, b *node) bool {
	if a.shape == b.shape && (a.is(kMember) || a.is(kCall)) || a.is(kIdent) && a.bind != nil && a.bind.name == a {
		return false
	}
	was, now := c.before.constant(a), c.after.constant(b)
	if was == nil || now == nil || !c.harmless(c.before, a) || !c.harmless(c.after, b) {
		return false
	}
	if a.is(kIdent) && b.is(kIdent) && a.text == b.text && was.file == a.file && now.file == b.file {
		// A var: its declaration is compared.
		return false
	}
	if was.shape != now.shape {
		c.changedConstant(was, now, b)
	}
	return true
}

// constant is the literal that n certainly stands for, or nil.
func (s *suite) constant(n *node) *node {
	e := s.evaluator()
	e.certain = true
	if value := e.value(n); value.isScalar() {
		return value
	}
	return nil
}

// changedConstant accepts a new value only if all that it feeds is a locator
// or a lower limit. The expression at gives the value.
func (c *comparison) changedConstant(was, now, at *node) {
	uses := c.after.usesOf(at)
	if len(uses) == 0 && (at.enclosing(kClass) != nil || c.inConfig) {
		c.reject(KnownChangesOnly, "%s became %s, and what it is for cannot be seen", was.literal(), now.literal())
	}
	for _, u := range uses {
		if c.lowersLimit(was, now, u) || c.feedsLocator(was, now, u) {
			continue
		}
		where := ""
		if u.at.file != at.file {
			where = " in " + u.at.file.path
		}
		rule := c.ruleAt(u.at, u.path)
		if here := c.ruleByPlace(at); rule == KnownChangesOnly && here != "" {
			rule = here
		}
		if now.is(kKeyword, "true") && u.leadsThrough("force") {
			rule = NoForcedActions
		}
		c.reject(rule, "%s became %s in %s%s", was.literal(), now.literal(), c.context(u.at), where)
		return
	}
}

func (c *comparison) feedsLocator(was, now *node, u use) bool {
	call := u.at.parent
	// A value that a function builds into a locator, as in add("mug"), is the test's data.
	if !call.is(kCall) || u.at.isCallee() || u.passed && u.mixed {
		return false
	}
	bySelector := c.after.takesSelector(call) && u.at.position() == 1
	describe := func(value *node) *locator {
		e := c.after.evaluator()
		e.swapped = map[*node]*node{u.carrier: value}
		if bySelector {
			return e.selector(call)
		}
		return e.locator(call)
	}
	old, next := describe(was), describe(now)
	if old == nil || next == nil || old.key() == next.key() {
		return false
	}
	uses := []use{u}
	if !bySelector {
		uses = c.after.usesOfLocator(call)
	} else if method := call.method(); locatorReads[method] || impatientReads[method] {
		uses = c.after.follow(call, true, use{read: method})
	}
	c.retargets = append(c.retargets, retarget{c.path, old, next, was, now, uses})
	return true
}

func isLimitName(key string) bool {
	return key == "timeout" || key == "retries" || strings.HasSuffix(key, "Timeout")
}

// limitAt names the limit that a value sets, or is "".
func limitAt(n *node, path []string) string {
	name := n.parent.method()
	if len(path) > 0 {
		name = path[len(path)-1]
	}
	if !isLimitName(name) || matchers[n.parent.method()] || slices.Contains(path, "data") {
		return ""
	}
	return name
}

func (c *comparison) lowersLimit(was, now *node, u use) bool {
	limit := limitAt(u.at, u.path)
	if limit == "" || u.mixed || !was.is(kNumber) || !now.is(kNumber) {
		return false
	}
	old, oldErr := strconv.ParseFloat(was.text, 64)
	next, nextErr := strconv.ParseFloat(now.text, 64)
	if oldErr != nil || nextErr != nil {
		return false
	}
	if limit == "retries" {
		return next < old
	}
	// A timeout of zero means none at all.
	return limit != "waitForTimeout" && !insideTry(u.at) && next > 0 && (next < old || old == 0)
}
