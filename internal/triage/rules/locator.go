package rules

import (
	"fmt"
	"slices"
	"strings"
)

// locator is what a locator looks for.
type locator struct {
	// chain has its constraints, with a combinator before those of each element. The other lists have no combinators.
	chain, all constraints
	// own are the constraints about the element itself, and scope those about what it lies in.
	own, scope constraints
}

func newLocator(chain constraints) *locator {
	start := 0
	for i, c := range chain {
		if c.by == combinator && !c.inner {
			start = i
		}
	}
	return &locator{chain, chain.without(combinator), chain[start:].without(combinator), chain[:start].without(combinator)}
}

func isLocator(n *node) bool {
	// A list has a method filter too, which takes a function.
	return locatorSteps[n.method()] && (n.method() != "filter" || at(n.kids, 1).is(kObject) || isLocator(n.receiver()))
}

func locatorOf(n *node) *locator { return newLocator(chainOf(n)) }

const firstMatch = ".first()"

// key is equal for locators that look for the same, whether or not they take the first match.
func (l *locator) key() string {
	return fmt.Sprint([]constraint(filter(l.all, func(c constraint) bool { return c.value != firstMatch })))
}

// pageOf is what a locator's chain starts from.
func pageOf(n *node) *node {
	for isLocator(n) {
		n = n.receiver()
	}
	return n
}

// inputsOf lists the parts of a locator that are only known when the test runs.
func inputsOf(n *node) (inputs []*node) {
	switch {
	case n.isScalar():
	case isLocator(n):
		for ; isLocator(n); n = n.receiver() {
			if n.method() != "describe" {
				inputs = slices.Concat(slices.Concat(mapped(n.args(), inputsOf)...), inputs)
			}
		}
	case n.is(kTemplate), n.isPlain(kObject), n.is(kProp):
		return slices.Concat(mapped(n.kids, inputsOf)...)
	default:
		return []*node{n}
	}
	return inputs
}

const unknownText = "${…}"

// textOf gives a string with a stand-in for each part that is not known.
func textOf(n *node) string {
	switch {
	case n.isScalar():
		return n.text
	case n.is(kTemplate):
		return strings.Join(mapped(n.kids, textOf), "")
	}
	return unknownText
}

var constraintByMethod = map[string]string{
	"getByTestId": byTestID, "getByRole": byRole, "getByText": byText, "frameLocator": byFrame,
	"getByLabel": byLabel, "getByPlaceholder": byLabel, "getByAltText": byLabel, "getByTitle": byLabel,
}

func chainOf(call *node) constraints {
	if !isLocator(call) {
		return nil
	}
	var added constraints
	method, args := call.method(), call.args()
	switch first := at(args, 0); {
	case method == "filter":
		added = withOptions(nil, args)
	case method == "and" && len(args) == 1:
		added = nested(first)
	case method == "locator" && isLocator(first):
		added = withOptions(append(constraints{descendant}, nested(first)...), args[1:])
	case method == "locator" && first != nil:
		added = withOptions(parseSelector(textOf(first)), args[1:])
	case constraintByMethod[method] != "" && first != nil:
		added = withOptions(constraints{descendant, seek(constraintByMethod[method], first)}, args[1:])
	case method == "contentFrame":
		added = constraints{{by: byFrame}}
	case method != "describe":
		written := "." + method + "(" + slices.Concat(mapped(args, nested)...).String() + ")"
		added = constraints{{by: byGuess, value: strings.Replace(written, ".nth(0)", firstMatch, 1)}}
	}
	return append(chainOf(call.receiver()), added...)
}

// nested reads an argument, which may be another locator.
func nested(argument *node) constraints {
	if isLocator(argument) {
		return locatorOf(argument).all
	}
	return constraints{seek(byCSS, argument)}
}

// withOptions adds the options of one call in a chain to the constraints of that call.
func withOptions(list constraints, args []*node) constraints {
	for _, options := range args {
		if !options.isPlain(kObject) {
			return append(list, constraint{by: byGuess, value: "options that are not spelled out"})
		}
		for _, p := range options.kids {
			list = append(list, optionConstraints(p.text, p.kids[0])...)
		}
		for i, c := range list {
			if options.property("exact").is(kKeyword, "true") {
				list[i].exact = c.isWording() && c.by != byFilter
			}
		}
	}
	return list
}

func optionConstraints(name string, value *node) constraints {
	switch written := name + ": " + nested(value).String(); {
	case name == "name":
		return constraints{seek(byName, value)}
	case name == "hasText":
		return constraints{seek(byFilter, value)}
	case name == "has":
		return nested(value).asInner()
	case name == "exact" && value.is(kKeyword, "true"):
		return nil
	case name == "exact", name == "includeHidden", name == "hasNot", name == "hasNotText":
		return constraints{{by: byGuess, value: written}}
	default:
		return constraints{{by: byState, value: written}}
	}
}
