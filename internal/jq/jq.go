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
	"sync"

	"github.com/itchyny/gojq"

	"github.com/proctor-qa/proctor/internal/variable"
)

// maxResults bounds an expression that would give results for ever.
const maxResults = 100_000

// Expression is a parsed jq expression. It is safe for concurrent use.
type Expression struct {
	source  string
	query   *gojq.Query
	compile func() (*gojq.Code, error)
	// texts are its string literals with a dollar; $NAME is replaced in them too.
	texts []*gojq.String
	// named are the jq variables that it reads and does not bind itself.
	named []string
}

// parsed maps a source to its Expression. A flow's are validated several times, and many recur.
var parsed sync.Map

// Parse reads an expression.
func Parse(source string) (*Expression, error) {
	if e, known := parsed.Load(source); known {
		return e.(*Expression), nil
	}
	e, err := parse(source)
	if err == nil {
		parsed.Store(source, e)
	}
	return e, err
}

func parse(source string) (*Expression, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expression{source: source, query: query}
	e.compile = sync.OnceValues(func() (*gojq.Code, error) { return gojq.Compile(query, gojq.WithVariables(e.named)) })
	if !strings.Contains(source, "$") {
		return e, nil
	}
	isRead := map[string]bool{}
	read := func(name string) {
		if _, known := isRead[name]; !known && strings.HasPrefix(name, "$") && name != "$__loc__" {
			isRead[name] = true
		}
	}
	walk(reflect.ValueOf(query), func(node any) {
		switch node := node.(type) {
		case *gojq.String:
			if strings.Contains(node.Str, "$") {
				e.texts = append(e.texts, node)
			}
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
		_, err = e.compile()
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

// Bind gives the variables their values.
func (e *Expression) Bind(value func(name string) variable.Value) Bound {
	if len(e.texts) > 0 {
		// The literals are changed in a copy. The source has been parsed before, so this cannot fail.
		e, _ = parse(e.source)
	}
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
	code, err := b.compile()
	if err != nil {
		return nil, err
	}
	return b.run(ctx, code, inputs)
}

func (b Bound) run(ctx context.Context, code *gojq.Code, inputs []any) (results []any, err error) {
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
