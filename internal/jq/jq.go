// Package jq runs a check's jq expressions. The run's variables are passed as data, so a value cannot change the
// expression.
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

// maxResults stops an expression that would produce results for ever.
const maxResults = 100_000

// Expression is a parsed jq expression. It is safe for concurrent use.
type Expression struct {
	source  string
	query   *gojq.Query
	compile func() (*gojq.Code, error)
	// stringsWithDollar are the string literals that contain a dollar sign. $NAME is replaced in them too.
	stringsWithDollar []*gojq.String
	// freeVariables are the jq variables that the expression reads but does not bind itself.
	freeVariables []string
	// numberTexts are those of them that have no type and spell a number. Only Bind sets it, in a copy.
	numberTexts []string
}

// parseCache maps a source to its Expression. A flow's expressions are validated several times, and many repeat.
var parseCache sync.Map

// Parse reads an expression.
func Parse(source string) (*Expression, error) {
	if e, known := parseCache.Load(source); known {
		return e.(*Expression), nil
	}
	e, err := parse(source)
	if err == nil {
		parseCache.Store(source, e)
	}
	return e, err
}

func parse(source string) (*Expression, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expression{source: source, query: query}
	e.compile = sync.OnceValues(func() (*gojq.Code, error) { return e.compileQuery(query) })
	if !strings.Contains(source, "$") {
		return e, nil
	}
	isFree := map[string]bool{}
	read := func(name string) {
		if _, known := isFree[name]; !known && strings.HasPrefix(name, "$") && name != "$__loc__" {
			isFree[name] = true
		}
	}
	walk(reflect.ValueOf(query), func(node any) {
		switch node := node.(type) {
		case *gojq.String:
			if strings.Contains(node.Str, "$") {
				e.stringsWithDollar = append(e.stringsWithDollar, node)
			}
		case *gojq.Func:
			read(node.Name)
		case *gojq.ObjectKeyVal:
			read(node.Key)
		case *gojq.Pattern:
			isFree[node.Name] = false
		case *gojq.PatternObject:
			isFree[node.Key] = false
		case *gojq.FuncDef:
			for _, argument := range node.Args {
				isFree[argument] = false
			}
		}
	})
	maps.DeleteFunc(isFree, func(_ string, outside bool) bool { return !outside })
	e.freeVariables = slices.Sorted(maps.Keys(isFree))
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

// Validate returns the reason why source cannot be run, such as an unknown function, or nil.
func Validate(source string) error {
	e, err := Parse(source)
	if err == nil {
		_, err = e.compile()
	}
	return err
}

// Variables returns the names of the variables that the expression needs.
func (e *Expression) Variables() (names []string) {
	for _, name := range e.freeVariables {
		names = append(names, name[1:])
	}
	for _, text := range e.stringsWithDollar {
		names = append(names, variable.Names(text.Str)...)
	}
	return names
}

// Bound is an expression whose variables have their values.
type Bound struct {
	*Expression
	values []any
}

// Bind returns the expression with its variables set to what value returns.
func (e *Expression) Bind(value func(name string) variable.Value) Bound {
	numberTexts := slices.DeleteFunc(slices.Clone(e.freeVariables), func(name string) bool {
		v := value(name[1:])
		return v.JSON || v.JSONString || !numberText().MatchString(v.Text)
	})
	if len(e.stringsWithDollar)+len(numberTexts) > 0 {
		// A copy is changed, since the cached one is shared. The source has been parsed before, so this cannot fail.
		e, _ = parse(e.source)
		e.numberTexts = numberTexts
	}
	for _, text := range e.stringsWithDollar {
		text.Str = variable.Replace(text.Str, func(name, _ string) string { return value(name).Text })
	}
	b := Bound{Expression: e}
	for _, name := range e.freeVariables {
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
	encoded, _ := gojq.Marshal(value) // It fails only for types that jq never produces.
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
			results = append(results, result)
			if len(results) > maxResults {
				return nil, errors.New("it gives results without end")
			}
		}
	}
	return results, nil
}
