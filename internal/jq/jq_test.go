package jq

import (
	"testing"

	"github.com/proctor-qa/proctor/internal/variable"
)

func TestAnExpressionTakesNewValuesEachTimeItIsBound(t *testing.T) {
	for _, source := range []string{`"id-$ID"`, `"id-" + $ID`} {
		for _, id := range []string{"a", "b"} {
			e, err := Parse(source)
			if err != nil {
				t.Fatal(err)
			}
			got, err := e.Bind(func(string) variable.Value { return variable.Value{Text: id} }).Run(t.Context(), []any{nil})
			if err != nil || len(got) != 1 || got[0] != "id-"+id {
				t.Errorf("%s with %s gave %v, %v", source, id, got, err)
			}
		}
	}
}
