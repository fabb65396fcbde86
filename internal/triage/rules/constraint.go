package rules

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// constraint is one demand that a locator makes.
type constraint struct {
	by, value      string
	pattern, exact bool
	// inner means that it describes something inside the element.
	inner bool
}

// These are the ways to choose an element.
const (
	byTestID = "test id"
	byRole   = "role"
	byName   = "name"
	byText   = "text"
	byFilter = "text filter"
	byLabel  = "label"
	byTag    = "tag"
	byCSS    = "selector"
	byState  = "state"
	byFrame  = "frame"
	// byGuess makes a locator take one of several matches, or match more.
	byGuess = "guess"
	// combinator starts the next element of a chain, which is a descendant or a child.
	combinator = "combinator"
)

var descendant, child = constraint{by: combinator}, constraint{by: combinator, value: ">"}

func seek(by string, value *node) constraint {
	return constraint{by: by, value: textOf(value), pattern: value.is(kRegex)}
}

func (c constraint) isText() bool { return c.by == byText || c.by == byName || c.by == byFilter }

// isWording is true for labels too, which a person reads but which are not the element's text.
func (c constraint) isWording() bool { return c.isText() || c.by == byLabel }

func (c constraint) isWhole() bool {
	return c.exact && !c.pattern || c.pattern && strings.HasPrefix(c.value, "/^") && strings.Contains(c.value, "$/")
}

var plainPattern = lazy.Regexp(`^/\^?((?:[^\\^$.*+?()\[\]{}|]|\\[^\w])+)\$?/[iu]*$`)

// text is what the constraint looks for, as Playwright compares it.
func (c constraint) text() string {
	text := c.value
	if m := plainPattern().FindStringSubmatch(text); c.pattern && m != nil {
		text = strings.ReplaceAll(m[1], `\`, "")
	}
	return strings.ToLower(strings.Join(strings.Fields(text), " "))
}

func (c constraint) includes(other constraint) bool { return strings.Contains(c.text(), other.text()) }

type constraints []constraint

func (list constraints) has(matches func(constraint) bool) bool {
	return slices.ContainsFunc(list, matches)
}

func (list constraints) by(way string) constraints {
	return filter(list, func(c constraint) bool { return c.by == way })
}

func (list constraints) without(way string) constraints {
	return filter(list, func(c constraint) bool { return c.by != way })
}

// minus takes out one constraint for each equal one of the others.
func (list constraints) minus(others constraints) constraints {
	list = slices.Clone(list)
	for _, c := range others {
		if i := slices.Index(list, c); i >= 0 {
			list = slices.Delete(list, i, i+1)
		}
	}
	return list
}

func (list constraints) asInner() constraints {
	for i := range list {
		list[i].inner = true
	}
	return list
}

func (list constraints) String() string {
	return strings.Join(mapped(list, func(c constraint) string { return c.value }), " ")
}
