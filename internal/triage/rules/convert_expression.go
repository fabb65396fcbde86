package rules

import (
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

func convert(e js.IExpr) *node {
	n := convertExpression(e)
	n.source = e
	return n
}

var comparisons = wordSet("== === != !== <= >=")

func convertExpression(expression js.IExpr) *node {
	switch e := expression.(type) {
	case nil:
		return build(kNone, "")
	case *js.Var:
		return build(kIdent, string(e.Data))
	case *js.LiteralExpr:
		return &node{kind: literalKind(e.TokenType), text: unquote(e.Data), token: e.Data}
	case *js.GroupExpr:
		return convert(e.X)
	case *js.TemplateExpr:
		return convertTemplate(e)
	case *js.DotExpr:
		name, _ := e.Y.(js.LiteralExpr)
		return &node{kind: kMember, text: e.Y.String(), kids: []*node{convert(e.X)}, token: name.Data}
	case *js.IndexExpr:
		return build(kIndex, "", convert(e.X), convert(e.Y))
	case *js.CallExpr:
		return convertCall(kCall, e.X, &e.Args)
	case *js.NewExpr:
		return convertCall(kNew, e.X, e.Args)
	case *js.UnaryExpr:
		if e.Op == js.AwaitToken {
			return build(kAwait, "", convert(e.X))
		}
		return build(kUnary, e.Op.String(), convert(e.X))
	case *js.BinaryExpr:
		op := e.Op.String()
		if strings.HasSuffix(op, "=") && !comparisons[op] {
			return build(kAssign, op, convert(e.X), convert(e.Y))
		}
		return build(kBinary, op, convert(e.X), convert(e.Y))
	case *js.CondExpr:
		return build(kCond, "", convert(e.Cond), convert(e.X), convert(e.Y))
	case *js.YieldExpr:
		return build(kOther, "yield", convert(e.X)).marked("*", e.Generator)
	case *js.CommaExpr:
		return build(kOther, ",", mapped(e.List, convert)...)
	case *js.ArrayExpr:
		return build(kArray, "", mapped(e.List, func(item js.Element) *node {
			return convertItem(item.Value, item.Spread)
		})...)
	case *js.ObjectExpr:
		return build(kObject, "", mapped(e.List, convertEntry)...)
	case *js.ArrowFunc:
		return convertFunc(nil, e.Params, &e.Body, e.Async, false).marked("=>", true)
	case *js.FuncDecl:
		return convertFunc(e.Name, e.Params, &e.Body, e.Async, e.Generator)
	case *js.ClassDecl:
		return convertClass(e)
	case *js.VarDecl:
		return build(kDeclList, "", mapped(e.List, func(item js.BindingElement) *node {
			return build(kDecl, e.TokenType.String(), convertPattern(item.Binding), convert(item.Default))
		})...)
	}
	return opaque(expression)
}

func convertCall(k kind, callee js.IExpr, args *js.Args) *node {
	n := build(k, "", convert(callee))
	if args != nil {
		n.kids = append(n.kids, mapped(args.List, func(a js.Arg) *node { return convertItem(a.Value, a.Rest) })...)
	}
	return n
}

func convertItem(e js.IExpr, isSpread bool) *node {
	if isSpread {
		return build(kSpread, "", convert(e))
	}
	return convert(e)
}

func convertEntry(p js.Property) *node {
	if method, ok := p.Value.(*js.MethodDecl); ok {
		return convertMethod(method)
	}
	n := convertItem(p.Value, p.Spread)
	if !p.Spread {
		n = convertProperty(p.Name, withDefault(n, p.Init))
	}
	n.source = p
	return n
}

func literalKind(token js.TokenType) kind {
	switch {
	case token == js.StringToken:
		return kString
	case token == js.RegExpToken:
		return kRegex
	case js.IsNumeric(token):
		return kNumber
	}
	return kKeyword
}

func convertTemplate(e *js.TemplateExpr) *node {
	n := &node{kind: kTemplate, token: e.Tail}
	for _, part := range e.List {
		n.kids = append(n.kids, build(kString, unescape(part.Value[1:len(part.Value)-2])), convert(part.Expr))
	}
	n.kids = append(n.kids, build(kString, unescape(e.Tail[1:len(e.Tail)-1])))
	if e.Tag != nil {
		return build(kCall, "", convert(e.Tag), n)
	}
	if len(n.kids) == 1 {
		return &node{kind: kString, text: n.kids[0].text, token: e.Tail}
	}
	return n
}

func unquote(raw []byte) string {
	if len(raw) >= 2 && (raw[0] == '"' || raw[0] == '\'') {
		return unescape(raw[1 : len(raw)-1])
	}
	return string(raw)
}

// esbuild prints each character in one way, and escapes little else than these.
var escapes = strings.NewReplacer(
	`\\`, `\`, `\"`, `"`, `\'`, `'`, "\\`", "`",
	`\$`, `$`, `\/`, `/`, `\n`, "\n", `\r`, "\r",
)

func unescape(raw []byte) string { return escapes.Replace(string(raw)) }
