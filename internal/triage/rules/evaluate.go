package rules

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// evaluate gives the value of an expression, and records its steps.
func (s *scope) evaluate(e js.IExpr) *node {
	s.evaluations++
	value := s.compute(e)
	if inner := unwrap(value); inner.origin == nil && inner != undefined {
		inner.origin = s.sourceOf(e)
	}
	return value
}

func (s *scope) compute(expression js.IExpr) *node {
	switch e := expression.(type) {
	case nil:
		return undefined
	case *js.Var:
		return s.read(nameOf(e))
	case *js.LiteralExpr:
		return s.literal(e)
	case *js.TemplateExpr:
		return s.template(e)
	case *js.GroupExpr:
		return s.evaluate(e.X)
	case *js.CommaExpr:
		return last(mapped(e.List, s.evaluate))
	case *js.DotExpr:
		return s.member(s.evaluate(e.X), nameOf(e))
	case *js.IndexExpr:
		return s.index(s.evaluate(e.X), s.evaluate(e.Y))
	case *js.CallExpr:
		return s.call(s.sourceOf(e), e.X, e.Args.List)
	case *js.NewExpr:
		return s.call(s.sourceOf(e), e.X, cmp.Or(e.Args, &js.Args{}).List)
	case *js.UnaryExpr:
		return s.unary(e)
	case *js.BinaryExpr:
		return s.binary(e)
	case *js.CondExpr:
		test := s.asCondition(s.evaluate(e.Cond))
		return s.choose(test, s.evaluateIf(test, e.Cond, e.X), s.evaluateIf(not(test), e.Cond, e.Y))
	case *js.ArrayExpr:
		items := mapped(e.List, func(item js.Element) js.Arg { return js.Arg{Value: item.Value, Rest: item.Spread} })
		return s.mutable(kArray, s.list(items)...)
	case *js.ObjectExpr:
		return s.object(e)
	case *js.ClassDecl:
		return s.defineClass(e)
	case *js.FuncDecl, *js.ArrowFunc, *js.MethodDecl:
		return s.defineFunction(e)
	case *js.VarDecl:
		s.declareAll(e)
		return undefined
	case *js.YieldExpr:
		return s.term(kOther, "yield", s.evaluate(e.X))
	}
	return term(kOther, expression.String())
}

func (s *scope) literal(e *js.LiteralExpr) *node {
	text := nameOf(e)
	switch e.TokenType {
	case js.StringToken:
		return term(kString, text)
	case js.RegExpToken:
		return term(kRegex, text)
	case js.TrueToken, js.FalseToken, js.NullToken:
		return term(kKeyword, text)
	case js.ThisToken, js.SuperToken, js.ImportToken:
		return s.read(text)
	default:
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			return numberValue(value)
		}
		return term(kNumber, text)
	}
}

func (s *scope) template(e *js.TemplateExpr) *node {
	var parts []*node
	for _, part := range e.List {
		parts = append(parts, term(kString, unquote(part.Value)), s.freeze(s.evaluate(part.Expr)))
	}
	text := concatenate(append(parts, term(kString, unquote(e.Tail)))...)
	if e.Tag == nil {
		return text
	}
	text.origin = s.sourceOf(e)
	return s.apply(s.evaluate(e.Tag), undefined, []*node{text}, text.origin)
}

// evaluateIf evaluates an expression that only runs if a test holds.
func (s *scope) evaluateIf(test *node, testCode, e js.IExpr) (value *node) {
	s.withCondition(inBranch, test, s.sourceOf(testCode), func() { value = s.evaluate(e) })
	return value
}

func (s *scope) unary(e *js.UnaryExpr) *node {
	value := s.evaluate(e.X)
	operator := e.Op.String()
	number, isNumber := value.number()
	switch {
	case operator == "await":
		return await(value)
	case operator == "!":
		return not(s.asCondition(value))
	case operator == "void":
		return undefined
	case operator == "-" && isNumber:
		return numberValue(-number)
	case operator == "++", operator == "--", operator == "delete":
		s.assign(e.X, s.term(kOperation, operator, value), s.sourceOf(e))
	}
	return s.term(kOperation, operator, value)
}

func (s *scope) binary(e *js.BinaryExpr) *node {
	if !isAssignment(e) {
		return s.combine(e.Op.String(), e.X, e.Y)
	}
	value := s.combine(strings.TrimSuffix(e.Op.String(), "="), e.X, e.Y)
	s.assign(e.X, value, s.sourceOf(e))
	return value
}

// combine applies an operator. That of a plain assignment is empty.
func (s *scope) combine(operator string, left, right js.IExpr) *node {
	if operator == "" {
		return s.evaluate(right)
	}
	a := s.evaluate(left)
	var keepsLeft *node
	switch {
	case operator == "&&":
		keepsLeft = not(s.asCondition(a))
	case operator == "||":
		keepsLeft = s.asCondition(a)
	case operator == "??" && a.isKnown():
		keepsLeft = boolValue(!a.is(kNone) && !a.is(kKeyword, "null"))
	case operator == "??":
		keepsLeft = s.term(kOther, "defined", a)
	default:
		return operate(operator, s.freeze(a), s.freeze(s.evaluate(right)))
	}
	b := s.evaluateIf(not(keepsLeft), left, right)
	switch {
	case keepsLeft.isKnown():
		return s.choose(keepsLeft, a, b)
	case operator == "&&" && b.isFalse():
		return b
	}
	return s.oneOf(kOperation, operator, a, b)
}

// list evaluates arguments or items, and opens the spreads that it can.
func (s *scope) list(items []js.Arg) (values []*node) {
	for _, item := range items {
		switch value := s.evaluate(item.Value); {
		case !item.Rest:
			values = append(values, value)
		case value.is(kArray) && len(values) < maxTermSize:
			values = append(values, value.kids...)
		default:
			values = append(values, s.term(kSpread, "", value))
		}
	}
	return values
}
