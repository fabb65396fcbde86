package rules

import (
	"cmp"
	"fmt"

	"github.com/tdewolff/parse/v2/js"
)

func build(k kind, text string, kids ...*node) *node { return &node{kind: k, text: text, kids: kids} }

func (n *node) marked(mark string, on bool) *node {
	if on {
		n.mark += mark
	}
	return n
}

func convertBlock(list ...js.IStmt) *node {
	if len(list) == 1 {
		if only, ok := list[0].(*js.BlockStmt); ok {
			return convertBlock(only.List...)
		}
	}
	block := build(kBlock, "")
	for _, s := range list {
		for _, n := range convertStatement(s) {
			n.source = cmp.Or(n.source, js.INode(s))
			block.kids = append(block.kids, n)
		}
	}
	return block
}

func optionalBlock(b *js.BlockStmt) *node {
	if b == nil {
		return build(kNone, "")
	}
	return convertBlock(b)
}

// convertStatement gives one node for each thing that a statement does. Plain
// blocks are kept, because they scope names.
func convertStatement(statement js.IStmt) []*node {
	one := func(k kind, text string, kids ...*node) []*node { return []*node{build(k, text, kids...)} }
	switch s := statement.(type) {
	case nil, *js.EmptyStmt, *js.Comment, *js.DirectivePrologueStmt:
		return nil
	case *js.BlockStmt:
		return []*node{convertBlock(s.List...)}
	case *js.ExprStmt:
		return []*node{convert(s.Value)}
	case *js.VarDecl, *js.FuncDecl, *js.ClassDecl:
		return convertDeclaration(s)
	case *js.IfStmt:
		return one(kIf, "", convert(s.Cond), convertBlock(s.Body), convertBlock(s.Else))
	case *js.DoWhileStmt:
		return one(kLoop, "while", convert(s.Cond), convertBlock(s.Body))
	case *js.WhileStmt:
		return one(kLoop, "while", convert(s.Cond), convertBlock(s.Body))
	case *js.ForStmt:
		return one(kLoop, "for", convert(s.Init), convert(s.Cond), convert(s.Post), convertBlock(s.Body))
	case *js.ForInStmt:
		return one(kLoop, "in", convert(s.Init), convert(s.Value), convertBlock(s.Body))
	case *js.ForOfStmt:
		return one(kLoop, "of", convert(s.Init), convert(s.Value), convertBlock(s.Body))
	case *js.SwitchStmt:
		parts := []*node{convert(s.Init)}
		for _, c := range s.List {
			parts = append(parts, convert(c.Cond), convertBlock(c.List...))
		}
		return one(kOther, "switch", parts...)
	case *js.BranchStmt:
		return one(kOther, s.Type.String())
	case *js.ReturnStmt:
		return one(kReturn, "", convert(s.Value))
	case *js.LabelledStmt:
		return one(kOther, "label", convertBlock(s.Value))
	case *js.ThrowStmt:
		return one(kOther, "throw", convert(s.Value))
	case *js.TryStmt:
		return one(kTry, "", convertBlock(s.Body), convertPattern(s.Binding), optionalBlock(s.Catch), optionalBlock(s.Finally))
	case *js.ImportStmt:
		n := build(kImport, unquote(s.Module))
		n.token = s.Module
		if s.Default != nil {
			n.kids = append(n.kids, importName(string(s.Default), "default"))
		}
		for _, a := range s.List {
			if a.Binding != nil {
				from, to := aliasNames(a)
				n.kids = append(n.kids, importName(to, from))
			}
		}
		return []*node{n}
	case *js.ExportStmt:
		return convertExport(s)
	}
	return []*node{opaque(statement)}
}

// opaque keeps a construct as its text, so that any change to it shows.
func opaque(n js.INode) *node { return build(kOther, fmt.Sprintf("%T %s", n, n)) }

func importName(local, imported string) *node { return build(kIdent, local).marked(imported, true) }

func aliasNames(a js.Alias) (from, to string) {
	if a.Name == nil {
		return unquote(a.Binding), unquote(a.Binding)
	}
	return unquote(a.Name), unquote(a.Binding)
}

func convertExport(s *js.ExportStmt) []*node {
	if s.Decl != nil {
		declared := convertDeclaration(s.Decl)
		if declared == nil {
			return []*node{build(kExport, "default", convert(s.Decl))}
		}
		out := declared
		for _, d := range declared {
			for _, name := range patternNames(d.kids[0]) {
				as := name.text
				if s.Default {
					as = "default"
				}
				out = append(out, build(kExport, as, build(kIdent, name.text)))
			}
		}
		return out
	}
	var out []*node
	for _, a := range s.List {
		from, to := aliasNames(a)
		switch {
		case a.Binding == nil:
		case to == "*":
			out = append(out, build(kExportAll, unquote(s.Module)))
		case s.Module != nil:
			hidden := "export " + to
			out = append(out, build(kImport, unquote(s.Module), importName(hidden, from)), build(kExport, to, build(kIdent, hidden)))
		default:
			out = append(out, build(kExport, to, build(kIdent, from)))
		}
	}
	return out
}

func convertDeclaration(declaration js.INode) []*node {
	switch d := declaration.(type) {
	case *js.VarDecl:
		var out []*node
		for _, e := range d.List {
			out = append(out, build(kDecl, d.TokenType.String(), convertPattern(e.Binding), convert(e.Default)))
		}
		return out
	case *js.FuncDecl:
		if d.Name != nil {
			return []*node{build(kDecl, "function", convert(d.Name), convertFunc(d.Params, &d.Body, d.Async, d.Generator))}
		}
	case *js.ClassDecl:
		if d.Name != nil {
			return []*node{build(kDecl, "class", convert(d.Name), convertClass(d))}
		}
	}
	return nil
}

// patternNames lists the identifiers that a pattern declares.
func patternNames(pattern *node) (names []*node) {
	switch pattern.kind {
	case kIdent:
		return []*node{pattern}
	case kAssign:
		return patternNames(pattern.kids[0])
	case kComputed:
		return patternNames(pattern.kids[1])
	default:
		for _, k := range pattern.kids {
			names = append(names, patternNames(k)...)
		}
		return names
	}
}

func convertPattern(pattern js.IBinding) *node {
	switch p := pattern.(type) {
	case *js.Var:
		return convert(p)
	case *js.BindingArray:
		return convertElements(p.List, p.Rest)
	case *js.BindingObject:
		n := build(kObject, "")
		for _, item := range p.List {
			n.kids = append(n.kids, convertProperty(item.Key, convertElement(item.Value)))
		}
		if p.Rest != nil {
			n.kids = append(n.kids, build(kSpread, "", convert(p.Rest)))
		}
		return n
	}
	return build(kNone, "")
}

func convertElement(e js.BindingElement) *node {
	if e.Default != nil {
		return build(kAssign, "=", convertPattern(e.Binding), convert(e.Default))
	}
	return convertPattern(e.Binding)
}

func convertElements(list []js.BindingElement, rest js.IBinding) *node {
	n := build(kArray, "")
	for _, e := range list {
		n.kids = append(n.kids, convertElement(e))
	}
	if rest != nil {
		n.kids = append(n.kids, build(kSpread, "", convertPattern(rest)))
	}
	return n
}

func convertFunc(params js.Params, body *js.BlockStmt, async, generator bool) *node {
	return build(kFunc, "", convertElements(params.List, params.Rest), convertBlock(body.List...)).marked("async", async).marked("*", generator)
}

func convertProperty(name *js.PropertyName, value *node) *node {
	if name == nil {
		return build(kProp, value.text, value)
	}
	if name.Computed == nil {
		return &node{kind: kProp, text: unquote(name.Literal.Data), kids: []*node{value}, token: name.Literal.Data}
	}
	return build(kComputed, "", convert(name.Computed), value)
}

func convertMember(name js.ClassElementName, value *node) *node {
	if name.Private != nil {
		return build(kProp, string(name.Private.Data), value)
	}
	return convertProperty(&name.PropertyName, value)
}

func convertMethod(m *js.MethodDecl) *node {
	n := convertMember(m.Name, convertFunc(m.Params, &m.Body, m.Async, m.Generator))
	n.source = m
	return n.marked("static", m.Static).marked("get", m.Get).marked("set", m.Set)
}

func convertClass(c *js.ClassDecl) *node {
	n := build(kClass, "", convert(c.Extends))
	for _, e := range c.List {
		switch {
		case e.StaticBlock != nil:
			n.kids = append(n.kids, build(kOther, "static", convertBlock(e.StaticBlock)))
		case e.Method != nil:
			n.kids = append(n.kids, convertMethod(e.Method))
		case e.Init != nil:
			field := convertMember(e.Name, convert(e.Init)).marked("static", e.Static)
			field.source = e.Init
			n.kids = append(n.kids, field)
		}
	}
	return n
}
