package owntext

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// node is a token of a program, or a pair of brackets with what is between them.
type node struct {
	kind nodeKind
	// text is the opening bracket of a group.
	text string
	// children of a string are its literal parts and, as groups, the expressions within it.
	children []node
}

type nodeKind int

const (
	symbolNode nodeKind = iota
	nameNode
	numberNode
	stringNode
	groupNode
)

var (
	stringStart = lazy.Regexp("^([fFrRbBu]{0,2})(\"\"\"|'''|[\"'`])")
	plainToken  = lazy.Regexp(
		`^(?:([\pL_$][\pL\d_$]*)|(\d[\d_]*(?:\.\d+)?)|=>|[=!]==?|[-+*/<>|&]=|\+\+|--|\|\||&&|\?[?.]|//|(?s:.))`,
	)
)

// tokenizer reads just enough of Python, JavaScript and their like to find strings, names and brackets.
type tokenizer struct {
	*language
	rest  string
	depth int
}

// readUntil reads nodes up to a closing bracket. Line ends are kept, as ";", only where they may end a statement.
func (z *tokenizer) readUntil(closer byte) []node {
	z.depth++
	defer func() { z.depth-- }()
	var nodes []node
	for z.rest != "" && z.depth <= maxDepth {
		c := z.rest[0]
		bracket := strings.IndexByte("([{", c)
		switch {
		case c == closer:
			z.rest = z.rest[1:]
			return nodes
		case strings.HasPrefix(z.rest, z.comment):
			z.rest = z.rest[len(z.comment):]
			z.rest = strings.TrimLeftFunc(z.rest, func(r rune) bool { return r != '\n' })
		case strings.HasPrefix(z.rest, "/*"):
			_, z.rest, _ = strings.Cut(z.rest, "*/")
		case c == '\n' && closer != ')' && closer != ']' && !z.continues(nodes):
			z.rest = z.rest[1:]
			nodes = append(nodes, node{text: ";"})
		case strings.IndexByte(" \t\r\n", c) >= 0:
			z.rest = z.rest[1:]
		case bracket >= 0:
			z.rest = z.rest[1:]
			nodes = append(nodes, node{groupNode, string(c), z.readUntil(")]}"[bracket])})
		default:
			nodes = append(nodes, z.readToken())
		}
	}
	return nodes
}

// continues reports whether the statement goes on past this line's end.
func (z *tokenizer) continues(nodes []node) bool {
	next := strings.TrimLeft(z.rest, " \t\r\n")
	return len(nodes) == 0 || nodes[len(nodes)-1].is(",", "+", "=", "?", "=>") ||
		strings.IndexAny(next[:min(1, len(next))], ".?:}") == 0
}

func (z *tokenizer) readToken() node {
	if start := stringStart().FindStringSubmatch(z.rest); start != nil {
		z.rest = z.rest[len(start[0]):]
		return z.readString(start[1], start[2])
	}
	match := plainToken().FindStringSubmatch(z.rest)
	z.rest = z.rest[len(match[0]):]
	switch {
	case match[1] != "":
		return node{kind: nameNode, text: match[0]}
	case match[2] != "":
		return node{kind: numberNode, text: match[0]}
	}
	return node{text: match[0]}
}

func (z *tokenizer) readString(prefix, mark string) node {
	opener, closer := z.interpolation, byte('}')
	switch {
	case strings.ContainsAny(prefix, "fF"):
		opener = "{"
	case mark == "`":
		opener = "${"
	case opener == `\(`:
		closer = ')'
	}
	s := node{kind: stringNode}
	var literal strings.Builder
	flush := func() {
		s.children = append(s.children, node{text: unescape(literal.String())})
		literal.Reset()
	}
	// An unclosed string ends with its line, which limits the harm of a quote mark in a regular expression.
	for z.rest != "" && !strings.HasPrefix(z.rest, mark) && (z.rest[0] != '\n' || len(mark) == 3 || mark == "`") {
		if opener != "" && strings.HasPrefix(z.rest, opener) && z.depth < maxDepth {
			flush()
			z.rest = z.rest[len(opener):]
			s.children = append(s.children, node{groupNode, opener, z.readUntil(closer)})
			continue
		}
		size := 1
		if z.rest[0] == '\\' {
			size = min(2, len(z.rest))
		}
		literal.WriteString(z.rest[:size])
		z.rest = z.rest[size:]
	}
	flush()
	z.rest = strings.TrimPrefix(z.rest, mark)
	return s
}

// is reports whether the node is one of these symbols or names.
func (n node) is(texts ...string) bool {
	return (n.kind == symbolNode || n.kind == nameNode) && slices.Contains(texts, n.text)
}

func (n node) isGroup(bracket string) bool { return n.kind == groupNode && n.text == bracket }

// nodeAt returns the node at i, or the zero node if i is out of range.
func nodeAt(nodes []node, i int) node {
	if i < 0 || i >= len(nodes) {
		return node{}
	}
	return nodes[i]
}

func indexOf(nodes []node, texts ...string) int {
	return slices.IndexFunc(nodes, func(n node) bool { return n.is(texts...) })
}

// splitNodes cuts nodes at the separators, and drops the empty parts.
func splitNodes(nodes []node, separators ...string) [][]node {
	var parts [][]node
	for len(nodes) > 0 {
		part := upTo(nodes, separators...)
		if len(part) > 0 {
			parts = append(parts, part)
		}
		nodes = nodes[min(len(part)+1, len(nodes)):]
	}
	return parts
}

func upTo(nodes []node, separators ...string) []node {
	if i := indexOf(nodes, separators...); i >= 0 {
		return nodes[:i]
	}
	return nodes
}

// walk visits each node with its siblings, in the order of the source.
func walk(nodes []node, visit func(siblings []node, i int)) {
	for i, n := range nodes {
		visit(nodes, i)
		walk(n.children, visit)
	}
}
