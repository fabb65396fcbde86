package jq

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/proctor-qa/proctor/internal/redact"
)

var comparisons = []gojq.Operator{gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe}

// OnlyTrue reports whether there are results, and all are true.
func OnlyTrue(results []any) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(result any) bool { return result != true })
}

// Explain describes what a failed expression found, such as `.total is "12.50"`. The values are taken from shown,
// which is inputs with its secrets masked.
func (b Bound) Explain(ctx context.Context, inputs, shown []any) string {
	return explainer{b, inputs, shown}.explain(ctx, nil, b.query)
}

type explainer struct {
	Bound
	inputs, shown []any
}

// explain describes why query failed. before holds the earlier filters of the pipe, which produce query's input.
func (b explainer) explain(ctx context.Context, before []string, query *gojq.Query) string {
	results := func(q *gojq.Query, inputs []any) []any {
		whole, err := gojq.Parse(strings.Join(append(slices.Clone(before), "("+q.String()+")"), " | "))
		if err != nil {
			return nil
		}
		code, err := b.compileQuery(whole)
		if err != nil {
			return nil
		}
		found, _ := b.run(ctx, code, inputs)
		return found
	}
	describe := func(q *gojq.Query) string {
		name := strings.Join(append(slices.Clone(before), q.String()), " | ")
		found := results(q, b.shown)
		var shown []string
		for _, result := range found {
			shown = append(shown, Encode(result))
		}
		listed := strings.Join(shown, ", ")
		switch {
		// What was worked out from a mask, such as its length, is not true of the reply.
		case !redact.HasMask(listed) && Encode(found) != Encode(results(q, b.inputs)):
			return strings.TrimSuffix(name, " | .") + " is not shown, since it comes from a masked value"
		case len(shown) == 0:
			return name + " gives nothing"
		}
		return fmt.Sprintf("%s is %s", strings.TrimSuffix(name, " | ."), listed)
	}
	switch {
	case len(query.FuncDefs) > 0:
	case query.Term != nil && query.Term.Query != nil && len(query.Term.SuffixList) == 0:
		return b.explain(ctx, before, query.Term.Query)
	case query.Op == gojq.OpAnd && !OnlyTrue(results(query.Left, b.inputs)):
		return b.explain(ctx, before, query.Left)
	case query.Op == gojq.OpAnd:
		return b.explain(ctx, before, query.Right)
	case query.Op == gojq.OpOr:
		return strings.Join(slices.Compact([]string{b.explain(ctx, before, query.Left), b.explain(ctx, before, query.Right)}),
			", and ")
	case query.Op == gojq.OpPipe:
		filter := query.Left.String()
		if len(query.Patterns) > 0 {
			filter += " as " + query.Patterns[0].String()
		}
		return b.explain(ctx, append(slices.Clone(before), filter), query.Right)
	case slices.Contains(comparisons, query.Op):
		var sides []string
		for _, side := range []*gojq.Query{query.Left, query.Right} {
			if !isLiteral(side) {
				sides = append(sides, describe(side))
			}
		}
		if len(sides) > 0 {
			return strings.Join(sides, ", and ")
		}
	case query.Term != nil && query.Term.Func != nil && len(query.Term.SuffixList) == 0:
		// For a test such as any(...) or startswith(...), the input is what is worth showing.
		return describe(&gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}})
	}
	return describe(query)
}

// isLiteral reports whether the query is a constant, whose value does not need to be shown.
func isLiteral(query *gojq.Query) bool {
	literal := true
	walk(reflect.ValueOf(query), func(node any) {
		term, isTerm := node.(*gojq.Term)
		if !isTerm {
			return
		}
		if term.Func != nil || term.Index != nil || term.Type == gojq.TermTypeIdentity || term.Type == gojq.TermTypeRecurse {
			literal = false
		}
	})
	return literal
}
