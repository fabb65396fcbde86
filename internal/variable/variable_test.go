package variable

import (
	"fmt"
	"testing"
)

func TestReferences(t *testing.T) {
	for source, want := range map[string]string{
		"":                 "  []",
		"$A":               "A <A> [A]",
		"${a_1}":           "a_1 <a_1> [a_1]",
		"$A/${B}c$C.d":     " <A>/<B>c<C>.d [A B C]",
		"$$":               " $ []",
		"$$A $$$A":         " $A $<A> [A]",
		"$5 ${1} ^a$ $é $": " $5 ${1} ^a$ $é $ []",
		"${A ${} ${$B}":    " ${A ${} ${<B>} [B]",
	} {
		only, is := Only(source)
		if !is {
			only = ""
		}
		replaced := Replace(source, func(name, _ string) string { return "<" + name + ">" })
		if got := fmt.Sprintf("%s %s %v", only, replaced, Names(source)); got != want {
			t.Errorf("%q gave %q, want %q", source, got, want)
		}
	}
}
