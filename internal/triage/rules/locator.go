package rules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// locator is what a locator looks for.
type locator struct {
	// root is the page that the chain starts from.
	root        *node
	constraints []constraint
	// ownStart is the index of the first constraint about the element itself;
	// those before it describe what it lies in.
	ownStart int
	// starts has the index of the first constraint of each element in the chain, and says whether it must be a
	// direct child.
	starts map[int]bool
	// inputs are the parts that are only known when the test runs.
	inputs []*node
	// passedText lists the test's own strings that a helper built into it, as in add("mug").
	passedText string
}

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
)

func (c constraint) isText() bool { return c.by == byText || c.by == byName || c.by == byFilter }

// isWording is true for labels too, which a person reads but which are not the element's text.
func (c constraint) isWording() bool { return c.isText() || c.by == byLabel }

func (l *locator) startElement(isChild bool) {
	l.ownStart = len(l.constraints)
	l.starts[l.ownStart] = isChild
}

func (l *locator) equals(other *locator) bool {
	return slices.Equal(l.constraints, other.constraints) &&
		maps.Equal(l.starts, other.starts) && slices.EqualFunc(l.inputs, other.inputs, same)
}

func (l *locator) add(by, value string) {
	l.constraints = append(l.constraints, constraint{by: by, value: value})
}

// key is equal for locators that look for the same, whether or not they take the first match.
func (l *locator) key() string {
	return fmt.Sprint(filter(l.constraints, func(c constraint) bool { return c.value != firstMatch }))
}

const firstMatch = ".first()"

func (l *locator) by(way string) []constraint {
	return filter(l.constraints, func(c constraint) bool { return c.by == way })
}

// diff lists what only l demands, and what only next does.
func (l *locator) diff(next *locator) (lost, gained []constraint) {
	gained = slices.Clone(next.constraints)
	for _, c := range l.constraints {
		if i := slices.Index(gained, c); i >= 0 {
			gained = slices.Delete(gained, i, i+1)
		} else {
			lost = append(lost, c)
		}
	}
	return lost, gained
}

// own are the constraints about the element itself, and scope those about what it lies in.
func (l *locator) own() []constraint   { return l.constraints[l.ownStart:] }
func (l *locator) scope() []constraint { return l.constraints[:l.ownStart] }

func withoutGuesses(list []constraint) []constraint {
	return filter(list, func(c constraint) bool { return c.by != byGuess })
}

func joinValues(list []constraint) string {
	return strings.Join(mapped(list, func(c constraint) string { return c.value }), " ")
}

// locatorOf describes a term, or is nil if that is not a locator.
func locatorOf(call *node) *locator {
	if call == nil || !locatorSteps[call.method()] {
		return nil
	}
	l := locatorOf(call.receiver())
	if l == nil {
		if call.method() == "filter" && !at(call.kids, 1).is(kObject) {
			return nil
		}
		l = &locator{root: call.receiver(), starts: map[int]bool{}}
	}
	l.addStep(call.method(), call.args())
	return l
}

// textOf gives a string with a stand-in for each part that is not known, and those parts.
func textOf(n *node) (text string, unknown []*node) {
	switch {
	case n.isScalar():
		return n.text, nil
	case n.is(kTemplate):
		for _, part := range n.kids {
			piece, more := textOf(part)
			text += piece
			unknown = append(unknown, more...)
		}
		return text, unknown
	}
	return unknownText, []*node{n}
}

const unknownText = "${…}"

func (l *locator) read(n *node) string {
	text, unknown := textOf(n)
	l.inputs = append(l.inputs, unknown...)
	l.passedText += n.passedText
	return text
}

var constraintByMethod = map[string]string{
	"getByTestId": byTestID, "getByRole": byRole, "getByText": byText, "frameLocator": byFrame,
	"getByLabel": byLabel, "getByPlaceholder": byLabel, "getByAltText": byLabel, "getByTitle": byLabel,
}

func (l *locator) addStep(method string, args []*node) {
	first := len(l.constraints)
	switch {
	case method == "filter":
		l.addOptions(args, first)
	case method == "and" && len(args) == 1:
		l.addNested(args[0])
	case (method == "locator" || constraintByMethod[method] != "") && len(args) > 0:
		l.startElement(false)
		switch {
		case method != "locator":
			l.addConstraint(constraintByMethod[method], args[0])
		case locatorOf(args[0]) != nil:
			l.addNested(args[0])
		default:
			l.addSelector(l.read(args[0]))
		}
		l.addOptions(args[1:], first)
	case method == "contentFrame":
		l.add(byFrame, "")
	case method != "describe":
		l.add(byGuess, strings.Replace("."+method+"("+l.describe(args)+")", ".nth(0)", firstMatch, 1))
	}
}

func (l *locator) addConstraint(by string, n *node) {
	l.constraints = append(l.constraints, constraint{by: by, value: l.read(n), pattern: n.is(kRegex)})
}

func (l *locator) addNested(n *node) {
	if inner := locatorOf(n); inner != nil {
		l.constraints = append(l.constraints, inner.constraints...)
		l.inputs = append(l.inputs, inner.inputs...)
		return
	}
	l.addConstraint(byCSS, n)
}

// describe prints arguments that are only ever compared.
func (l *locator) describe(args []*node) string {
	inner := &locator{}
	for _, arg := range args {
		inner.addNested(arg)
	}
	l.inputs = append(l.inputs, inner.inputs...)
	return joinValues(inner.constraints)
}

// addInner marks what add appends as a description of something inside the element.
func (l *locator) addInner(add func()) {
	first := len(l.constraints)
	target := l.ownStart
	add()
	for i := range l.constraints[first:] {
		l.constraints[first+i].inner = true
	}
	l.ownStart = target
}

// addOptions adds a step's options; the step's constraints start at first.
func (l *locator) addOptions(args []*node, first int) {
	for _, options := range args {
		if !options.is(kObject) || slices.ContainsFunc(options.kids, isSpread) {
			l.inputs = append(l.inputs, options)
			l.add(byGuess, "options that are not spelled out")
			continue
		}
		exact := false
		for _, p := range options.kids {
			switch value := p.kids[0]; p.text {
			case "name":
				l.addConstraint(byName, value)
			case "hasText":
				l.addConstraint(byFilter, value)
			case "has":
				l.addInner(func() { l.addNested(value) })
			case "exact":
				exact = value.is(kKeyword, "true")
				if !exact {
					l.add(byGuess, "exact: "+l.describe(p.kids))
				}
			case "includeHidden", "hasNot", "hasNotText":
				l.add(byGuess, p.text+": "+l.describe(p.kids))
			default:
				l.add(byState, p.text+": "+l.describe(p.kids))
			}
		}
		for i := first; exact && i < len(l.constraints); i++ {
			c := &l.constraints[i]
			c.exact = c.by == byName || c.by == byText || c.by == byLabel
		}
	}
}

var plainPattern = lazy.Regexp(`^/\^?((?:[^\\^$.*+?()\[\]{}|]|\\[^\w])+)\$?/[iu]*$`)

// normalText is the text that a constraint looks for, as Playwright compares it.
func normalText(c constraint) string {
	text := c.value
	if m := plainPattern().FindStringSubmatch(text); c.pattern && m != nil {
		text = strings.ReplaceAll(m[1], `\`, "")
	}
	return strings.ToLower(strings.Join(strings.Fields(text), " "))
}

func (c constraint) isWhole() bool {
	return c.exact && !c.pattern || c.pattern && strings.HasPrefix(c.value, "/^") && strings.Contains(c.value, "$/")
}

// compilePattern reads the text of a kRegex node. It gives nil for a pattern that Go cannot compile.
func compilePattern(literal string) *regexp.Regexp {
	end := strings.LastIndex(literal, "/")
	source := literal[1:end]
	if strings.Contains(literal[end:], "i") {
		source = "(?i)" + source
	}
	pattern, _ := regexp.Compile(source)
	return pattern
}
