package jq

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// jq compares values of any two types without complaint: null is less than every number, and every text is greater.
// A check would then pass whatever the reply held, so some comparisons are replaced with calls of compare.

const compareFunction = "_proctor_compare"

var numberText = lazy.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)

// compileQuery compiles the expression's query, or a part of it.
func (e *Expression) compileQuery(query *gojq.Query) (*gojq.Code, error) {
	if len(e.numberTexts) == 0 && !strings.ContainsAny(e.source, "<>") {
		return gojq.Compile(query, gojq.WithVariables(e.freeVariables))
	}
	// A copy is changed, since messages quote the original.
	query, err := gojq.Parse(query.String())
	if err != nil {
		return nil, err
	}
	claims := claimsOf(query)
	var found []*gojq.Query
	walk(reflect.ValueOf(query), func(node any) {
		if q, is := node.(*gojq.Query); is && slices.Contains(comparisons, q.Op) {
			found = append(found, q)
		}
	})
	var replaced []comparison
	for _, q := range found {
		// "index(x) < 0" is a way to say that x is missing, and holds by null.
		isClaim := slices.Contains(claims, q) && !strings.Contains(q.Left.String(), "index(")
		c := comparison{q.Op, isClaim, e.isNumberText(q.Left), e.isNumberText(q.Right)}
		index := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeNumber, Number: fmt.Sprint(len(replaced))}}
		call := &gojq.Func{Name: compareFunction, Args: []*gojq.Query{index, q.Left, q.Right}}
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: call}}
		replaced = append(replaced, c)
	}
	compare := func(_ any, args []any) any {
		index, is := args[0].(int)
		if !is || index < 0 || index >= len(replaced) {
			return fmt.Errorf("%s is not for use in a check", compareFunction)
		}
		return replaced[index].apply(args[1], args[2])
	}
	return gojq.Compile(query, gojq.WithVariables(e.freeVariables), gojq.WithFunction(compareFunction, 3, 3, compare))
}

// claimsOf returns the parts of a query that must each be true for it to be true.
func claimsOf(q *gojq.Query) []*gojq.Query {
	switch {
	case q.Op == gojq.OpAnd:
		return append(claimsOf(q.Left), claimsOf(q.Right)...)
	case q.Op == gojq.OpPipe && q.Right.String() == "all" && itemsOf(q.Left.Term) != nil:
		return claimsOf(itemsOf(q.Left.Term))
	case q.Op == gojq.OpPipe:
		return claimsOf(q.Right)
	case q.Term == nil || len(q.Term.SuffixList) > 0:
	case q.Term.Query != nil:
		return claimsOf(q.Term.Query)
	case q.Term.If != nil && q.Term.If.Else != nil:
		return append(claimsOf(q.Term.If.Then), claimsOf(q.Term.If.Else)...)
	case q.Term.Func != nil && q.Term.Func.Name == "all" && len(q.Term.Func.Args) > 0:
		return claimsOf(q.Term.Func.Args[len(q.Term.Func.Args)-1])
	}
	return []*gojq.Query{q}
}

// itemsOf returns f for map(f) and [f], and otherwise nil.
func itemsOf(term *gojq.Term) *gojq.Query {
	switch {
	case term == nil || len(term.SuffixList) > 0:
	case term.Array != nil:
		return term.Array.Query
	case term.Func != nil && term.Func.Name == "map" && len(term.Func.Args) == 1:
		return term.Func.Args[0]
	}
	return nil
}

func (e *Expression) isNumberText(q *gojq.Query) bool {
	return slices.Contains(e.numberTexts, strings.Trim(q.String(), "()"))
}

// comparison is one use of an operator such as < in an expression.
type comparison struct {
	op gojq.Operator
	// isClaim is false for a comparison that only chooses, as in select.
	isClaim bool
	// leftIsNumberText and rightIsNumberText mark a side that is a variable with no type, which spells a number.
	leftIsNumberText, rightIsNumberText bool
}

// apply returns a bool, or an error if a claim would hold only by jq's order of types.
func (c comparison) apply(left, right any) any {
	isEquality := c.op == gojq.OpEq || c.op == gojq.OpNe
	// A reply's "1" is not equal to 1, since its type may be what is tested. But it is less than 2.
	if !isEquality && (c.leftIsNumberText || c.rightIsNumberText) && spellsNumber(left) && spellsNumber(right) {
		left = json.Number(left.(string))
	}
	if !isEquality || c.leftIsNumberText {
		left = asNumberBeside(left, right)
	}
	if !isEquality || c.rightIsNumberText {
		right = asNumberBeside(right, left)
	}
	order := gojq.Compare(left, right)
	if isEquality {
		return (order == 0) == (c.op == gojq.OpEq)
	}
	holds := order == 0 && (c.op == gojq.OpLe || c.op == gojq.OpGe) ||
		order < 0 && (c.op == gojq.OpLe || c.op == gojq.OpLt) ||
		order > 0 && (c.op == gojq.OpGe || c.op == gojq.OpGt)
	if holds && c.isClaim && gojq.TypeOf(left) != gojq.TypeOf(right) {
		return fmt.Errorf("%s compares %s with %s; check the field's name and type",
			c.op, gojq.TypeOf(left), gojq.TypeOf(right))
	}
	return holds
}

// asNumberBeside returns the number that value spells, if it is text and other is a number. Otherwise it returns value.
func asNumberBeside(value, other any) any {
	if spellsNumber(value) && gojq.TypeOf(other) == "number" {
		return json.Number(value.(string))
	}
	return value
}

func spellsNumber(value any) bool {
	digits, is := value.(string)
	return is && numberText().MatchString(digits)
}
