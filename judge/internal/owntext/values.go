package owntext

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var (
	// converters give their argument back as text.
	converters  = set("str repr String stringify dumps resolve")
	constants   = set("true false True False null None")
	formatField = lazy.Regexp(`\{[^{}]*\}`)
)

// value gives the text of an expression. Whatever comes from a call or a lookup is an
// outside value, so the strings that are only handed to one are not taken as printed.
func (p *program) value(nodes []node) string {
	p.budget--
	if len(nodes) == 0 || p.budget < 0 {
		return p.outside()
	}
	if alternatives := alternativesOf(nodes); alternatives != nil {
		return p.oneOf(p.values(alternatives)...)
	}
	if index(nodes, "==", "===", "!=", "!==", "<", ">", "<=", ">=", "in", "=>") >= 0 {
		return p.outside()
	}
	if index(nodes, "+") >= 0 {
		terms := p.values(split(nodes, "+"))
		if allNumeric(terms) {
			return string(ownNumber)
		}
		if text := strings.Join(terms, ""); len(text) < maxText {
			return text
		}
		return p.outside()
	}
	if index(nodes, "*", "/", "-") >= 0 && allNumeric(p.values(split(nodes, "*", "/", "-"))) {
		return string(ownNumber)
	}
	return p.operand(nodes)
}

func (p *program) values(expressions [][]node) []string {
	var values []string
	for _, expression := range expressions {
		values = append(values, p.value(expression))
	}
	return values
}

func allNumeric(values []string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return !numeric().MatchString(v) })
}

// alternativesOf lists the parts of an expression that may be its value, or gives nil for a plain one.
func alternativesOf(nodes []node) [][]node {
	if i := index(nodes, "|", "="); i >= 0 {
		return [][]node{nodes[i+1:]}
	}
	if i := index(nodes, "?", "then"); i >= 0 {
		return split(nodes[i+1:], ":", "else", "elif", "end")
	}
	if condition, other := index(nodes, "if"), index(nodes, "else"); 0 < condition && condition < other {
		return [][]node{nodes[:condition], nodes[other+1:]}
	}
	if separators := []string{",", "||", "&&", "??", "//", "or", "and"}; index(nodes, separators...) >= 0 {
		return split(nodes, separators...)
	}
	return nil
}

func (p *program) operand(nodes []node) string {
	first, last := nodes[0], nodes[len(nodes)-1]
	switch {
	case first.kind == quoted:
		return p.stringValue(first, nodes[1:])
	case last.isGroup("(") && converters[at(nodes, len(nodes)-2).text] && len(last.children) > 0:
		return p.value(upTo(last.children, ","))
	case len(nodes) > 1:
	case first.kind == number || constants[first.text]:
		return first.text
	case first.kind == name:
		return p.variable(first.text)
	case first.isGroup("("):
		return p.value(first.children)
	case first.kind == group:
		p.printMembers(first)
	}
	return p.outside()
}

// stringValue gives a string with its expressions filled in. Rest is what follows it, such as "% args".
func (p *program) stringValue(s node, rest []node) string {
	var text strings.Builder
	for _, part := range s.children {
		switch {
		case part.kind != group:
			text.WriteString(part.text)
		case part.text == "{" && index(part.children, ":") >= 0 && numeric().MatchString(p.value(upTo(part.children, ":"))):
			text.WriteRune(ownNumber) // As in f"{25:.2f}".
		case text.Len() < maxText:
			text.WriteString(p.value(part.children))
		}
	}
	switch {
	case len(rest) == 0:
		return text.String()
	case rest[0].is("%"):
		arguments := [][]node{rest[1:]}
		if len(rest) == 2 && rest[1].isGroup("(") {
			arguments = split(rest[1].children, ",")
		}
		filled, _ := fill(text.String(), p.values(arguments))
		return filled
	case len(rest) == 3 && rest[1].is("format"):
		filled, _ := fill(formatField().ReplaceAllString(text.String(), "%s"), p.values(split(rest[2].children, ",")))
		return filled
	case rest[0].kind != symbol:
		return text.String() + p.value(rest) // awk joins what stands side by side.
	}
	return p.outside()
}

// printMembers prints the members of an object or a list apart, since their layout is not known.
func (p *program) printMembers(container node) {
	for _, member := range split(container.children, ",", ";") {
		var text string
		switch key := member[0]; {
		case container.text == "[":
			text = p.value(member)
		case !at(member, 1).is(":"):
			text = key.text + ":" + p.value(member)
		case key.kind == quoted:
			text = p.value(member[:1]) + ":" + p.value(member[2:])
		default:
			text = key.text + ":" + p.value(member[2:])
		}
		p.printed = append(p.printed, piece{text: text, reshaped: true, repeats: p.loops > 0})
	}
}

func (p *program) variable(name string) string {
	b := p.bindings[name]
	if b == nil || b.mutated || b.evaluating {
		return p.outside()
	}
	// A list or an object that has a name may be filled or changed anywhere.
	if slices.ContainsFunc(b.expressions, func(e []node) bool { return at(e, 0).isGroup("[") || at(e, 0).isGroup("{") }) {
		return p.outside()
	}
	b.evaluating = true
	values := p.values(b.expressions)
	b.evaluating = false
	p.usedItem = p.usedItem || b.isItem
	// A count or a flag that is set in several places is a measurement.
	measured := func(v string) bool { return p.hasOutside(v) || v == "" || numeric().MatchString(v) || constants[v] }
	if len(values) > 1 && !b.isItem && !b.isParameter && slices.ContainsFunc(values, measured) {
		return p.outside()
	}
	return p.oneOf(values...)
}
