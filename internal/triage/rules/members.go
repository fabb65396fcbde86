package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// pairProperties matches the parts of two objects, classes or patterns by key.
// A property does not match across a spread, which may override it.
func (c *comparison) pairProperties(was, now []*node, removed, added func(*node)) {
	keys := func(list []*node) []string {
		var out []string
		segment, seen := 0, map[string]int{}
		for _, p := range list {
			if !p.is(kProp) {
				segment++
			}
			key := fmt.Sprint(segment, p.kind, p.mark, " ", p.text)
			seen[key]++
			out = append(out, fmt.Sprint(seen[key], " ", key))
		}
		return out
	}
	left := map[string]*node{}
	for i, key := range keys(now) {
		left[key] = now[i]
	}
	for i, key := range keys(was) {
		if twin := left[key]; twin != nil {
			c.same(was[i], twin)
			delete(left, key)
		} else {
			removed(was[i])
		}
	}
	for _, key := range keys(now) {
		if p := left[key]; p != nil {
			added(p)
		}
	}
}

func isForce(p *node) bool { return p.is(kProp, "force") }

func (c *comparison) sameObject(a, b *node) {
	c.pairProperties(c.significant(a.kids), c.significant(b.kids), func(p *node) {
		unused := p.is(kProp) && c.inert(c.before, p) && len(c.after.usesOf(b, p.text)) == 0
		if !unused && (!isForce(p) || !actions[b.parent.method()]) {
			c.reject(c.ruleAt(p, nil), "%s is gone from %s", p.code(), c.context(b))
		}
	}, func(p *node) {
		unused := p.is(kProp) && c.inert(c.after, p) && len(c.before.usesOf(a, p.text)) == 0
		if !unused && !c.isNewFixture(p) {
			c.rejectAddition(p, c.ruleAt(p, nil), c.context(b)+" gained "+p.code())
		}
	})
}

// isNewFixture reports whether p defines a fixture that no existing test gets.
func (c *comparison) isNewFixture(p *node) bool {
	return !c.strict && p.is(kProp) && p.parent.parent.method() == "extend" && c.after.derivesFrom(p.parent.parent.receiver(), "test") &&
		!builtinFixtures[p.text] && !testOptions[p.text] && !strings.HasPrefix(p.text, "_") && p.parent.property(p.text) == p &&
		!slices.ContainsFunc(c.before.reads[p.text], func(read *node) bool { return read.is(kProp) }) &&
		!slices.ContainsFunc(c.before.properties[p.text], func(value *node) bool { return value.parent.parent.parent.method() == "extend" }) &&
		c.isOnDemand(p.kids[0]) && c.tampering(p) == nil
}

func (c *comparison) isOnDemand(fixture *node) bool {
	if !fixture.is(kArray) {
		return fixture.is(kFunc) || fixture.isScalar()
	}
	return len(fixture.kids) == 2 && c.inert(c.after, fixture) && fixture.kids[1].is(kObject) &&
		every(fixture.kids[1].kids, func(option *node) bool { return option.is(kProp) && option.text != "auto" })
}

func (c *comparison) sameClass(a, b *node) {
	c.same(a.kids[0], b.kids[0])
	c.pairProperties(a.kids[1:], b.kids[1:], func(p *node) {
		if !p.is(kProp) || !c.isSpareMember(c.before, c.after, p.text, p.kids[0], b) {
			c.reject(c.lossRule(p), "a member that is still in use is gone: %s", p.code())
		}
	}, func(p *node) {
		if !p.is(kProp) || !c.isSpareMember(c.after, c.before, p.text, p.kids[0], a) {
			c.rejectAddition(p, KnownChangesOnly, "a new member may change what existing code does: "+p.code())
		} else {
			c.checkUnused(p)
		}
	})
}

// specialNames are called by the language itself.
var specialNames = words(`constructor then toString valueOf toJSON __proto__ asymmetricMatch`)

// isSpareMember reports whether a member that only one suite has makes no
// difference to the other, whose version of the class is given.
func (c *comparison) isSpareMember(has, lacks *suite, name string, value, class *node) bool {
	if specialNames[name] || !c.inert(has, value) {
		return false
	}
	e := lacks.evaluator()
	if slices.ContainsFunc(lacks.members[name], func(other *node) bool { return slices.Contains(e.lineage(class), owner(other)) }) {
		return false
	}
	return every(lacks.reads[name], func(read *node) bool {
		if read.is(kProp) {
			return !read.parent.parent.is(kDecl)
		}
		if reader := lacks.evaluator().classOf(read.kids[0]); reader != nil {
			return !lacks.evaluator().related(reader, class)
		}
		// Of unknown type, so it must have found its member elsewhere.
		return len(lacks.members[name])+len(lacks.properties[name]) > 0 || read.isCallee() && read.parent.mark == "" || isPageName(read.kids[0])
	})
}

// samePattern compares destructuring. In a test's parameters a name is not
// only a variable: it starts that fixture.
func (c *comparison) samePattern(a, b *node) {
	isFixtures := b.parent.is(kArrayPattern) && b.parent.parent.is(kFunc) && c.after.isTestBody(b.parent.parent)
	check := func(verb string) func(*node) {
		return func(p *node) {
			hasRest := slices.ContainsFunc(b.kids, func(k *node) bool { return k.is(kSpread) })
			switch {
			case !p.is(kProp) || !p.kids[0].is(kIdent) || hasRest:
				c.reject(KnownChangesOnly, "a pattern changed in %s", b.code())
			case isFixtures && !builtinFixtures[p.text]:
				c.reject(KeepSteps, "a test %s the fixture %q, which changes how it is set up", verb, p.text)
			}
		}
	}
	c.pairProperties(a.kids, b.kids, check("no longer uses"), check("now uses"))
}

// sameArray allows more items only in a table of test cases or of projects.
func (c *comparison) sameArray(a, b *node) {
	if len(b.kids) <= len(a.kids) || c.strict || !c.isOpenList(b) {
		c.sameParts(a, b)
		return
	}
	for _, pair := range c.align(a.kids, b.kids) {
		switch {
		case pair.now == nil:
			c.reject(KeepTests, "the case %s is gone", pair.was.code())
		case pair.was != nil:
			c.same(pair.was, pair.now)
		case !c.inert(c.after, pair.now):
			c.mismatch(a, b)
		}
	}
}

func (c *comparison) isOpenList(array *node) bool {
	if c.inConfig {
		return array.parent.is(kProp, "projects")
	}
	uses := c.after.usesOf(array)
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(u use) bool {
		return len(u.path) > 0 || !u.at.parent.is(kLoop, "of") && !u.at.parent.is(kMember, "forEach") ||
			!u.at.statement().contains(c.after.declaresTest)
	})
}

// outputSettings change what a run records or how fast it goes, not what it checks.
var outputSettings = words(`reporter outputDir workers fullyParallel trace video screenshot headless metadata quiet
	reportSlowTests preserveOutput testIdAttribute`)

// significant drops the settings that may change freely in a config.
func (c *comparison) significant(properties []*node) []*node {
	if !c.inConfig {
		return properties
	}
	return slices.DeleteFunc(slices.Clone(properties), func(p *node) bool {
		// A reporter of the project's own can overrule the result of a run.
		ownReporter := p.text == "reporter" && p.contains(func(n *node) bool {
			isPath := n.is(kTemplate) || n.is(kBinary, "+") || n.is(kString) && (strings.HasPrefix(n.text, ".") || strings.HasPrefix(n.text, "/"))
			return n.is(kIdent) && n.bind != nil || isPath && n.enclosing(kProp) == p
		})
		if p.is(kProp, "outputDir") && c.holdsCode(p) {
			return false
		}
		return p.is(kProp) && outputSettings[p.text] && !ownReporter && !p.contains(func(n *node) bool { return n.is(kCall) || n.is(kAssign) })
	})
}

// holdsCode reports whether an outputDir, which a run empties first, has source files in it.
func (c *comparison) holdsCode(outputDir *node) bool {
	dir := path.Join(path.Dir(outputDir.file.path), outputDir.kids[0].text)
	return outputDir.kids[0].is(kString) && !isGenerated(dir) &&
		slices.ContainsFunc(c.before.disk.paths, func(name string) bool { return within(dir, name) && isCode(name) })
}
