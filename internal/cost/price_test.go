package cost

import (
	"math"
	"testing"
)

func TestLookup(t *testing.T) {
	overrides := map[string]Price{"Mine": {Input: 7, Output: 9}, "gpt-5": {}}
	for _, c := range []struct {
		model string
		input float64
		known bool
	}{
		{"gpt-4o", 2.5, true},
		{"GPT-4o-2024-08-06", 2.5, true},
		{"claude-haiku-4-5-20251001", 1, true},
		{"models/gemini-2.5-flash", 0.3, true},
		{"mine", 7, true},
		{"gpt-5", 0, true},
		{"gpt-4o-audio", 0, false},
		{"", 0, false},
	} {
		if price, known := Lookup(c.model, overrides); price.Input != c.input || known != c.known {
			t.Errorf("Lookup(%q) = %v, %v", c.model, price, known)
		}
	}
}

func TestCall(t *testing.T) {
	overrides := map[string]Price{"cached": {Input: 2, Output: 10, Cached: 1}, "plain": {Input: 2, Output: 10}}
	for model, want := range map[string]float64{"cached": 2.5, "plain": 3} {
		if u := Call(model, overrides, 1e6, 5e5, 1e5); math.Abs(u.Dollars-want) > 1e-9 || u.Unpriced {
			t.Errorf("%s: %+v, want $%v", model, u, want)
		}
	}
	if got := Call("unheard-of", nil, 10, 0, 10).Money(); got != "cost unknown" {
		t.Errorf("an unknown model costs %q", got)
	}
}

func TestTableIsWhole(t *testing.T) {
	if table().Date == "" || len(table().Models) == 0 {
		t.Fatal("the table has no date or no models")
	}
	for name, e := range table().Models {
		if e.Input <= 0 || e.Output <= 0 || e.Cached > e.Input || e.Context <= 0 || e.MaxOutput <= 0 {
			t.Errorf("%s: %+v", name, e)
		}
	}
}
