package rules

import (
	"cmp"
	"fmt"

	"github.com/tdewolff/parse/v2/js"
)

// This file and convert_expression.go turn the parser's many node types into the one that this package uses.

func convertBlock(list ...js.IStmt) *node {
	if len(list) == 1 {
		if only, ok := list[0].(*js.BlockStmt); ok && only != nil {
			return convertBlock(only.List...)
		}
	}
	block := build(kBlock, "")
	for _, statement := range list {
		if n := convertStatement(statement); !n.is(kNone) {
			n.source = cmp.Or(n.source, js.INode(statement))
			block.kids = append(block.kids, n)
		}
	}
	return block
}

func convertStatement(statement js.IStmt) *node {
	switch s := statement.(type) {
	case nil, *js.EmptyStmt, *js.Comment, *js.DirectivePrologueStmt:
		return build(kNone, "")
	case *js.BlockStmt:
		if s == nil {
			return build(kNone, "")
		}
		return convertBlock(s.List...)
	case *js.ExprStmt:
		return convert(s.Value)
	case *js.VarDecl:
		return convert(s)
	case *js.FuncDecl:
		return build(kDecl, "function", convert(s.Name), convert(s))
	case *js.ClassDecl:
		return build(kDecl, "class", convert(s.Name), convert(s))
	case *js.IfStmt:
		return build(kIf, "", convert(s.Cond), convertBlock(s.Body), convertBlock(s.Else))
	case *js.DoWhileStmt:
		return build(kFor, "", convert(nil), convert(s.Cond), convert(nil), convertBlock(s.Body))
	case *js.WhileStmt:
		return build(kFor, "", convert(nil), convert(s.Cond), convert(nil), convertBlock(s.Body))
	case *js.ForStmt:
		return build(kFor, "", convert(s.Init), convert(s.Cond), convert(s.Post), convertBlock(s.Body))
	case *js.ForInStmt:
		return build(kForOf, "", convert(s.Init), build(kOther, "keys", convert(s.Value)), convertBlock(s.Body))
	case *js.ForOfStmt:
		return build(kForOf, "", convert(s.Init), convert(s.Value), convertBlock(s.Body))
	case *js.SwitchStmt:
		// Every case counts as possible, so that falling through needs no handling.
		cases := build(kLabel, "")
		for _, c := range s.List {
			test := build(kOther, "case", convert(s.Init), convert(c.Cond))
			test.source = s
			cases.kids = append(cases.kids, build(kIf, "", test, convertBlock(c.List...), convertBlock()))
		}
		return cases
	case *js.LabelledStmt:
		return build(kLabel, "", convertBlock(s.Value))
	case *js.BranchStmt:
		return build(kBreak, s.Type.String())
	case *js.ReturnStmt:
		return build(kReturn, "", convert(s.Value))
	case *js.ThrowStmt:
		return build(kThrow, "", convert(s.Value))
	case *js.TryStmt:
		return build(kTry, "", convertBlock(s.Body), convertPattern(s.Binding),
			convertStatement(s.Catch), convertStatement(s.Finally))
	case *js.ImportStmt:
		return convertImport(s)
	case *js.ExportStmt:
		return convertExport(s)
	}
	return opaque(statement)
}

// opaque keeps a construct as its text, so that any change to it shows.
func opaque(n js.INode) *node { return build(kOther, fmt.Sprintf("%T %s", n, n)) }

func convertImport(s *js.ImportStmt) *node {
	n := &node{kind: kImport, text: unquote(s.Module), token: s.Module}
	for _, alias := range append(s.List, js.Alias{Name: []byte("default"), Binding: s.Default}) {
		if alias.Binding != nil {
			imported := cmp.Or(unquote(alias.Name), string(alias.Binding))
			n.kids = append(n.kids, &node{kind: kIdent, text: string(alias.Binding), mark: imported})
		}
	}
	return n
}

// convertExport reads the two forms that esbuild leaves: a list of names, and export * from a module.
func convertExport(s *js.ExportStmt) *node {
	if s.Module != nil {
		load := build(kCall, "", build(kIdent, "require"), build(kString, unquote(s.Module)))
		return build(kExport, "", build(kSpread, "", load))
	}
	n := build(kExport, "")
	for _, alias := range s.List {
		// An export is a getter, because its variable can change later.
		variable := build(kIdent, cmp.Or(string(alias.Name), string(alias.Binding)))
		getter := build(kFunc, "", build(kArray, ""), build(kBlock, "", build(kReturn, "", variable)))
		n.kids = append(n.kids, build(kProp, unquote(alias.Binding), getter).marked("get", true))
	}
	return n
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
			n.kids = append(n.kids,
				convertProperty(item.Key, withDefault(convertPattern(item.Value.Binding), item.Value.Default)))
		}
		if p.Rest != nil {
			n.kids = append(n.kids, build(kSpread, "", convert(p.Rest)))
		}
		return n
	}
	return build(kNone, "")
}

func withDefault(pattern *node, value js.IExpr) *node {
	if value == nil {
		return pattern
	}
	return build(kAssign, "=", pattern, convert(value))
}

func convertElements(list []js.BindingElement, rest js.IBinding) *node {
	n := build(kArray, "")
	for _, e := range list {
		n.kids = append(n.kids, withDefault(convertPattern(e.Binding), e.Default))
	}
	if rest != nil {
		n.kids = append(n.kids, build(kSpread, "", convertPattern(rest)))
	}
	return n
}

// convertFunc keeps the name by which a function can call itself, if it has one.
func convertFunc(name *js.Var, params js.Params, body *js.BlockStmt, async, generator bool) *node {
	n := build(kFunc, "", convertElements(params.List, params.Rest), convertBlock(body.List...))
	if name != nil {
		n.text = string(name.Data)
	}
	return n.marked("async", async).marked("*", generator)
}

func convertProperty(name *js.PropertyName, value *node) *node {
	switch {
	case name == nil:
		return build(kProp, value.text, value)
	case name.Computed != nil:
		return build(kComputed, "", convert(name.Computed), value)
	}
	return &node{kind: kProp, text: unquote(name.Literal.Data), kids: []*node{value}, token: name.Literal.Data}
}

func convertMember(name js.ClassElementName, value *node) *node {
	if name.Private != nil {
		return build(kProp, string(name.Private.Data), value)
	}
	return convertProperty(&name.PropertyName, value)
}

func convertMethod(m *js.MethodDecl) *node {
	n := convertMember(m.Name, convertFunc(nil, m.Params, &m.Body, m.Async, m.Generator))
	n.source = m
	return n.marked("get", m.Get).marked("set", m.Set)
}

// convertClass sees few fields: esbuild has moved them into the constructor and into static blocks.
func convertClass(c *js.ClassDecl) *node {
	n := build(kClass, "", convert(c.Extends))
	if c.Name != nil {
		n.text = string(c.Name.Data)
	}
	for _, e := range c.List {
		switch {
		case e.StaticBlock != nil:
			n.kids = append(n.kids, convertBlock(e.StaticBlock))
		case e.Method != nil:
			n.kids = append(n.kids, convertMethod(e.Method))
		case e.Init != nil:
			n.kids = append(n.kids, convertMember(e.Name, convert(e.Init)))
		}
	}
	return n
}
