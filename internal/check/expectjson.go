package check

import (
	"context"
	"fmt"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/jq"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// decodeJSON returns the JSON documents in a subject. The body is decoded once, and then cached.
func (r *evaluation) decodeJSON(header, raw string) ([]any, error) {
	if header != "" {
		return jq.DecodeAll(raw)
	}
	if r.documents == nil {
		documents, err := jq.DecodeAll(raw)
		if err != nil && raw != text.Clean(raw) {
			documents, err = jq.DecodeAll(text.Clean(raw))
		}
		r.documents, r.notJSON = &documents, err
	}
	return *r.documents, r.notJSON
}

func (r *evaluation) bindJQ(source string) (jq.Bound, error) {
	expression, err := jq.Parse(source)
	if err != nil {
		return jq.Bound{}, err
	}
	return expression.Bind(func(name string) variable.Value { return r.values[name] }), nil
}

func (r *evaluation) evaluateJSON(ctx context.Context, e flow.Expectation, name, raw string) Outcome {
	o := Outcome{Ruling: store.NotMet, Expected: *e.JSON}
	expression, err := r.bindJQ(*e.JSON)
	inputs, notJSON := r.decodeJSON(e.Header, raw)
	var results []any
	if err == nil && notJSON == nil {
		results, err = expression.Run(ctx, inputs)
	}
	if jq.OnlyTrue(results) {
		return Outcome{Ruling: store.Met, Quote: *e.JSON}
	}
	o.Manner = fmt.Sprintf("JSON: %t, applied: %t", notJSON == nil, err == nil)
	shown, _ := jq.DecodeAll(r.masked(e.Header, raw))
	switch {
	case notJSON != nil:
		o.Actual = fmt.Sprintf("%s is not JSON: %s", name, r.excerpt(e.Header, raw))
	case r.withholdOutput:
		o.Actual = withheldBriefly
	case err != nil:
		// jq's message quotes the start of a value, and half a secret would not be masked.
		_, err = expression.Run(ctx, shown)
		o.Actual = fmt.Sprintf("jq cannot apply it to %s", r.excerpt(e.Header, raw))
		if err != nil {
			o.Actual += ": " + err.Error()
		}
	default:
		o.Actual = text.Head(r.mask(expression.Explain(ctx, inputs, shown)), 2*excerptSize)
		if len(results) == 1 && results[0] != false {
			o.Actual += ", not true"
		}
	}
	o.Reason = fmt.Sprintf("expected %s, but %s", o.Expected, o.Actual)
	return o
}
