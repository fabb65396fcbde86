// Package jq runs a check's jq expressions, with the run's variables as data.
package jq

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/proctor-qa/proctor/internal/variable"
)

// maxResults bounds an expression that would give results for ever.
const maxResults = 100_000

// Expression is a parsed jq expression.
type Expression struct {
	query *gojq.Query
	// texts are its string literals, in which $NAME is replaced too.
	texts []*gojq.String
	// named are the jq variables that it reads and does not bind itself.
	named []string
}

// Parse reads an expression.
func Parse(source string) (*Expression, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expression{query: query}
	isRead := map[string]bool{}
	read := func(name string) {
		if _, known := isRead[name]; !known && strings.HasPrefix(name, "$") && name != "$__loc__" {
			isRead[name] = true
		}
	}
	walk(reflect.ValueOf(query), func(node any) {
		switch node := node.(type) {
		case *gojq.String:
			e.texts = append(e.texts, node)
		case *gojq.Func:
			read(node.Name)
		case *gojq.ObjectKeyVal:
			read(node.Key)
		case *gojq.Pattern:
			isRead[node.Name] = false
		case *gojq.PatternObject:
			isRead[node.Key] = false
		case *gojq.FuncDef:
			for _, argument := range node.Args {
				isRead[argument] = false
			}
		}
	})
	maps.DeleteFunc(isRead, func(_ string, outside bool) bool { return !outside })
	e.named = slices.Sorted(maps.Keys(isRead))
	return e, nil
}

// walk visits every node of a syntax tree; gojq has no walker of its own.
func walk(v reflect.Value, visit func(any)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			visit(v.Interface())
			walk(v.Elem(), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), visit)
		}
	default:
	}
}

// Validate says what keeps source from being run, such as an unknown function.
func Validate(source string) error {
	e, err := Parse(source)
	if err == nil {
		_, err = gojq.Compile(e.query, gojq.WithVariables(e.named))
	}
	return err
}

// Variables names those that the expression needs.
func (e *Expression) Variables() (names []string) {
	for _, name := range e.named {
		names = append(names, name[1:])
	}
	for _, text := range e.texts {
		names = append(names, variable.Names(text.Str)...)
	}
	return names
}

// Bound is an expression whose variables have their values.
type Bound struct {
	*Expression
	values []any
}

// Bind gives the variables their values. An expression is bound once.
func (e *Expression) Bind(value func(name string) variable.Value) Bound {
	for _, text := range e.texts {
		text.Str = variable.Replace(text.Str, func(name, _ string) string { return value(name).Text })
	}
	b := Bound{Expression: e}
	for _, name := range e.named {
		v := value(name[1:])
		var decoded any = v.Text
		if v.JSON {
			decoded, _ = Decode(v.Text)
		}
		b.values = append(b.values, decoded)
	}
	return b
}

// Decode reads one JSON document, and keeps the digits of its numbers.
func Decode(document string) (value any, err error) {
	values, err := DecodeAll(document)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// DecodeAll reads one or more JSON documents that follow each other, as jq does.
func DecodeAll(documents string) (values []any, err error) {
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(documents, "\uFEFF")))
	decoder.UseNumber()
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) && len(values) > 0 {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

// Encode gives a result as compact JSON.
func Encode(value any) string {
	encoded, _ := gojq.Marshal(value) // It fails only for types that jq never gives.
	return string(encoded)
}

// Run returns the results for each of inputs in turn.
func (b Bound) Run(ctx context.Context, inputs []any) ([]any, error) {
	return b.run(ctx, b.query, inputs)
}

func (b Bound) run(ctx context.Context, query *gojq.Query, inputs []any) (results []any, err error) {
	code, err := gojq.Compile(query, gojq.WithVariables(b.named))
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		for iterator := code.RunWithContext(ctx, input, b.values...); ; {
			result, more := iterator.Next()
			if !more {
				break
			}
			if err, failed := result.(error); failed {
				return nil, err
			}
			if results = append(results, result); len(results) > maxResults {
				return nil, errors.New("it gives results without end")
			}
		}
	}
	return results, nil
}
