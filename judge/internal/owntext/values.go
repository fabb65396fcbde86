package owntext

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

var (
	// converters are the functions that return their argument as text.
	converters  = text.WordSet("str repr String stringify dumps resolve")
	constants   = text.WordSet("true false True False null None")
	formatField = lazy.Regexp(`\{[^{}]*\}`)
)

// value returns the text of an expression. The result of a call or a lookup is external, so a string that is only
// passed to one does not count as printed.
func (p *program) value(nodes []node) string {
	p.budget--
	if len(nodes) == 0 || p.budget < 0 {
		return p.newExternal()
	}
	if alternatives := alternativesOf(nodes); alternatives != nil {
		return p.oneOf(p.values(alternatives)...)
	}
	if indexOf(nodes, "==", "===", "!=", "!==", "<", ">", "<=", ">=", "in", "=>") >= 0 {
		return p.newExternal()
	}
	if indexOf(nodes, "+") >= 0 {
		terms := p.values(splitNodes(nodes, "+"))
		if allNumeric(terms) {
			return string(ownNumber)
		}
		if text := strings.Join(terms, ""); len(text) < maxText {
			return text
		}
		return p.newExternal()
	}
	if indexOf(nodes, "*", "/", "-") >= 0 && allNumeric(p.values(splitNodes(nodes, "*", "/", "-"))) {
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
	if i := indexOf(nodes, "|", "="); i >= 0 {
		return [][]node{nodes[i+1:]}
	}
	if i := indexOf(nodes, "?", "then"); i >= 0 {
		return splitNodes(nodes[i+1:], ":", "else", "elif", "end")
	}
	if condition, other := indexOf(nodes, "if"), indexOf(nodes, "else"); 0 < condition && condition < other {
		return [][]node{nodes[:condition], nodes[other+1:]}
	}
	if separators := []string{",", "||", "&&", "??", "//", "or", "and"}; indexOf(nodes, separators...) >= 0 {
		return splitNodes(nodes, separators...)
	}
	return nil
}

func (p *program) operand(nodes []node) string {
	first, last := nodes[0], nodes[len(nodes)-1]
	switch {
	case first.kind == stringNode:
		return p.stringValue(first, nodes[1:])
	case last.isGroup("(") && converters[nodeAt(nodes, len(nodes)-2).text] && len(last.children) > 0:
		return p.value(upTo(last.children, ","))
	case len(nodes) > 1:
	case first.kind == numberNode || constants[first.text]:
		return first.text
	case first.kind == nameNode:
		return p.variable(first.text)
	case first.isGroup("("):
		return p.value(first.children)
	case first.kind == groupNode:
		p.printMembers(first)
	}
	return p.newExternal()
}

// stringValue returns a string with its expressions filled in. rest is what follows it, such as "% args".
func (p *program) stringValue(s node, rest []node) string {
	var text strings.Builder
	for _, part := range s.children {
		switch {
		case part.kind != groupNode:
			text.WriteString(part.text)
		case part.text == "{" && indexOf(part.children, ":") >= 0 && numeric().MatchString(p.value(upTo(part.children, ":"))):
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
			arguments = splitNodes(rest[1].children, ",")
		}
		filled, _ := fillFormat(text.String(), p.values(arguments))
		return filled
	case len(rest) == 3 && rest[1].is("format"):
		filled, _ := fillFormat(formatField().ReplaceAllString(text.String(), "%s"),
			p.values(splitNodes(rest[2].children, ",")))
		return filled
	case rest[0].kind != symbolNode:
		return text.String() + p.value(rest) // awk joins what stands side by side.
	}
	return p.newExternal()
}

// printMembers prints each member of an object or a list as a piece of its own, since their layout is not known.
func (p *program) printMembers(container node) {
	for _, member := range splitNodes(container.children, ",", ";") {
		var text string
		switch key := member[0]; {
		case container.text == "[":
			text = p.value(member)
		case !nodeAt(member, 1).is(":"):
			text = key.text + ":" + p.value(member)
		case key.kind == stringNode:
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
		return p.newExternal()
	}
	// A list or an object that has a name may be filled or changed anywhere.
	if slices.ContainsFunc(b.expressions, func(e []node) bool {
		return nodeAt(e, 0).isGroup("[") || nodeAt(e, 0).isGroup("{")
	}) {
		return p.newExternal()
	}
	b.evaluating = true
	values := p.values(b.expressions)
	b.evaluating = false
	p.usedLoopVariable = p.usedLoopVariable || b.isLoopVariable
	// A count or a flag that is set in several places measures the system, so it is external.
	measured := func(v string) bool { return p.hasExternal(v) || v == "" || numeric().MatchString(v) || constants[v] }
	if len(values) > 1 && !b.isLoopVariable && !b.isParameter && slices.ContainsFunc(values, measured) {
		return p.newExternal()
	}
	return p.oneOf(values...)
}
