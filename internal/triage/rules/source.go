package rules

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// source is a piece of a file's syntax tree, with the links that the parser does not keep.
type source struct {
	syntax js.INode
	file   *file
	parent *source
	// start and end are the range of file.sources that holds it and all its parts.
	start, end int
	printed    string
}

// Enter lets js.Walk list the parts of a piece of code.
func (s *source) Enter(n js.INode) js.IVisitor {
	switch syntax := n.(type) {
	case *js.Args, *js.Arg, *js.Element:
		return s
	case *js.PropertyName:
		js.Walk(s, syntax.Computed)
		return nil
	case *js.ClassElementName:
		return s.Enter(&syntax.PropertyName)
	case js.LiteralExpr:
		n = &syntax
	}
	part := &source{syntax: n, file: s.file, parent: s, start: len(s.file.sources)}
	s.file.sources = append(s.file.sources, part)
	s.file.sourceOf[n] = part
	return part
}

// Exit is called once all the parts are listed.
func (s *source) Exit(js.INode) { s.end = len(s.file.sources) }

func (s *source) all() []*source { return s.file.sources[s.start:s.end] }

func (s *source) contains(matches func(*source) bool) bool {
	return slices.ContainsFunc(s.all(), matches)
}

// enclosing is the nearest code around s that matches, or else the whole file.
func (s *source) enclosing(matches func(*source) bool) *source {
	for s.parent != nil && !matches(s.parent) {
		s = s.parent
	}
	return cmp.Or(s.parent, s)
}

func isA[T js.INode](s *source) bool {
	_, ok := s.syntax.(T)
	return ok
}

func isFunction(s *source) bool { return functionOf(s.syntax) != nil }

// functionOf gives any kind of function in one form, or nil.
func functionOf(n js.INode) *js.FuncDecl {
	switch f := n.(type) {
	case *js.FuncDecl:
		return f
	case *js.ArrowFunc:
		return &js.FuncDecl{Async: f.Async, Params: f.Params, Body: f.Body}
	case *js.MethodDecl:
		return &js.FuncDecl{Async: f.Async, Generator: f.Generator, Params: f.Params, Body: f.Body}
	}
	return nil
}

var comparisons = wordSet("== === != !== <= >=")

func isAssignment(n js.INode) bool {
	e, ok := n.(*js.BinaryExpr)
	return ok && strings.HasSuffix(e.Op.String(), "=") && !comparisons[e.Op.String()]
}

// text prints the code in one form, without its comments.
func (s *source) text() string {
	if s.printed == "" {
		var b strings.Builder
		s.syntax.JS(&b)
		s.printed = strings.TrimSuffix(b.String(), ";")
	}
	return s.printed
}

func (s *source) equals(other *source) bool {
	return len(s.all()) == len(other.all()) && s.text() == other.text()
}

func (s *source) name() string { return nameOf(s.syntax) }

// label is the name that a function goes by.
func (s *source) label() string { return cmp.Or(s.name(), s.parent.name()) }

// nameOf is the name that a piece of code has, calls or gives to a value. Of a string it is the value.
func nameOf(syntax js.INode) string {
	switch n := syntax.(type) {
	case *js.Var:
		return string(n.Data)
	case *js.DotExpr:
		return n.Y.String()
	case *js.CallExpr:
		return nameOf(n.X)
	case *js.BindingElement:
		return nameOf(n.Binding)
	case *js.MethodDecl:
		return unquote([]byte(n.Name.String()))
	case *js.Property:
		return nameOf(&cmp.Or(n.Name, &js.PropertyName{}).Literal)
	case *js.FuncDecl:
		if n.Name != nil {
			return nameOf(n.Name)
		}
	case *js.BinaryExpr:
		if isAssignment(n) {
			return nameOf(n.X)
		}
	}
	return unquote(tokenOf(syntax))
}

// tokenOf is the slice of the compiled text that a literal, a property's name or a piece of a template stands in.
func tokenOf(syntax js.INode) []byte {
	switch n := syntax.(type) {
	case *js.LiteralExpr:
		return n.Data
	case *js.TemplatePart:
		return n.Value
	case *js.TemplateExpr:
		return n.Tail
	case *js.ImportStmt:
		return n.Module
	case *js.MethodDecl:
		return n.Name.Literal.Data
	case *js.Property:
		// A shorthand property has the token of its variable's first use.
		if n.Name != nil && nameOf(n) != nameOf(n.Value) {
			return n.Name.Literal.Data
		}
	}
	return nil
}

func (s *source) isString() bool { return isQuoted(tokenOf(s.syntax)) }

func isQuoted(token []byte) bool { return bytes.IndexAny(token, "\"'`}") == 0 }

// esbuild prints each character in one way, and escapes little else than these.
var escapes = strings.NewReplacer(
	`\\`, `\`, `\"`, `"`, `\'`, `'`, "\\`", "`",
	`\$`, `$`, `\/`, `/`, `\n`, "\n", `\r`, "\r",
)

// unquote gives the value of a string or of a piece of a template. Any other token stays as it is.
func unquote(token []byte) string {
	if !isQuoted(token) {
		return string(token)
	}
	inner, opensValue := bytes.CutSuffix(token[1:], []byte("${"))
	if !opensValue {
		inner = inner[:len(inner)-1]
	}
	if bytes.IndexByte(inner, '\\') < 0 {
		return string(inner)
	}
	return escapes.Replace(string(inner))
}
