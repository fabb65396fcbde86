package rules

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2/js"

	"github.com/proctor-qa/proctor/internal/lazy"
)

func convertCall(k kind, callee js.IExpr, args *js.Args) *node {
	n := build(k, "", convert(callee))
	if args != nil {
		for _, a := range args.List {
			n.kids = append(n.kids, spreadIf(a.Rest, convert(a.Value)))
		}
	}
	return n
}

func spreadIf(spread bool, n *node) *node {
	if spread {
		return build(kSpread, "", n)
	}
	return n
}

func convert(e js.IExpr) *node {
	if e == nil {
		return build(kNone, "")
	}
	n := convertExpression(e)
	n.source = e
	return n
}

func convertExpression(expression js.IExpr) *node {
	switch e := expression.(type) {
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
		n := build(kOther, ",")
		for _, part := range e.List {
			n.kids = append(n.kids, convert(part))
		}
		return n
	case *js.ArrayExpr:
		n := build(kArray, "")
		for _, item := range e.List {
			n.kids = append(n.kids, spreadIf(item.Spread, convert(item.Value)))
		}
		return n
	case *js.ObjectExpr:
		return convertObject(e)
	case *js.ArrowFunc:
		return convertFunc(e.Params, &e.Body, e.Async, false).marked("=>", true)
	case *js.FuncDecl:
		return named(e.Name, convertFunc(e.Params, &e.Body, e.Async, e.Generator))
	case *js.ClassDecl:
		return named(e.Name, convertClass(e))
	case *js.VarDecl:
		return build(kOther, "declare", convertDeclaration(e)...)
	}
	return opaque(expression)
}

var comparisons = words("== === != !== <= >=")

// named gives a function or class expression the name by which it can call itself.
func named(name *js.Var, value *node) *node {
	if name != nil {
		value.text = string(name.Data)
	}
	return value
}

func convertObject(e *js.ObjectExpr) *node {
	n := build(kObject, "")
	for _, p := range e.List {
		method, isMethod := p.Value.(*js.MethodDecl)
		var kid *node
		switch {
		case isMethod:
			kid = convertMethod(method)
		case p.Spread:
			kid = build(kSpread, "", convert(p.Value))
		case p.Init != nil:
			kid = convertProperty(p.Name, build(kAssign, "=", convert(p.Value), convert(p.Init)))
		default:
			kid = convertProperty(p.Name, convert(p.Value))
		}
		kid.source = p
		n.kids = append(n.kids, kid)
	}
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

var (
	escapeSequence = lazy.Regexp(`(?s)\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|u\{[[:xdigit:]]+\}|.)`)
	shortEscapes   = map[string]string{"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\x00", "\n": ""}
)

func unescape(raw []byte) string {
	return escapeSequence().ReplaceAllStringFunc(string(raw), func(sequence string) string {
		body := sequence[1:]
		if s, ok := shortEscapes[body]; ok {
			return s
		}
		if utf8.RuneCountInString(body) == 1 {
			return body
		}
		code, err := strconv.ParseInt(strings.Trim(body[1:], "{}"), 16, 32)
		if err != nil || !utf8.ValidRune(rune(code)) {
			return sequence
		}
		return string(rune(code))
	})
}
