package quote

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestARespelledQuoteIsFoundAsTheTextSpellsIt(t *testing.T) {
	for _, c := range []struct{ text, quote, want string }{
		{"{\n  \"total\": \"25.00\"\n}", `"total":"25.00"`, `"total": "25.00"`},
		{"a parcel ‘7’ isn’t late.", "parcel '7' isn't late", "parcel ‘7’ isn’t late"},
		{`say "hi" now`, "say “hi”", `say "hi"`},
		{`{"m":"say \"hi\"\nnow"}`, `say "hi" now`, `say \"hi\"\nnow`},
		{`{"name":"Mug"}`, `\"name\":\"Mug\"`, `"name":"Mug"`},
		{`"caf\u00e9 \ud83d\ude00 \u003cb\u003e" x`, "café 😀 <b>", `caf\u00e9 \ud83d\ude00 \u003cb\u003e`},
		{`"http:\/\/a\/b"`, "http://a/b", `http:\/\/a\/b`},
		{`"C:\\new"`, `C:\new`, `C:\\new`},
		{`C:\new\table`, "table", "table"},
		{`one\ntwo`, "two", "two"},
		{"<p>Tom &amp; Jo isn&#39;t in</p>", "Tom & Jo isn't in", "Tom &amp; Jo isn&#39;t in"},
		{"a cafe\u0301 b", "café", "cafe\u0301"},
		{"€ 25,00\u00a0EUR", "25,00 EUR", "25,00\u00a0EUR"},
		{"is −40… or so", "-40...", "−40…"},
		{"bad \xff byte", "bad \ufffd byte", "bad \xff byte"},
		{"合計は二十五円です", "二十五円", "二十五円"},
		{"It costs 25. Pay now", "costs 25", "costs 25"},
		{`{"id":7,"n":2}`, `"id":7`, `"id":7`},
		{"HTTP 404 Not Found", "HTTP 404", "HTTP 404"},
		{"- 40 mugs", "40 mugs", "40 mugs"},
		{"---40 mugs", "40 mugs", "40 mugs"},
		{"cached: no\nvalid", "valid", "valid"},
		{"b'first'", "first", "first"},
		{"invalid, then valid", "valid", "valid"},
	} {
		spans, err := Find(c.text, c.quote)
		if err != nil || len(spans) != 1 || spans[0].In(c.text) != c.want {
			t.Errorf("%q in %q: %v, %v", c.quote, c.text, spans, err)
		}
	}
}

func TestAQuoteMayNotCut(t *testing.T) {
	for _, c := range []struct{ text, quote string }{
		{"total: 25.99", "total: 25"}, {"total: 25.99", "total: 25."}, {"25.99", "99"}, {"1,250", "250"}, {"1,250", "1"},
		{"the total of the whole order is 250", "the total of the whole order is 25"},
		{"-40.00 EUR", "40.00 EUR"}, {"−40", "40"}, {"-$40", "$40"}, {"-$40", "40"}, {"rate .5", "5"}, {"1e+9", "9"},
		{"at 10:30", "at 10"}, {"1.2.3-beta", "1.2.3"}, {"1\u202f000", "1"},
		{"non-compliant", "compliant"}, {"non‑compliant", "compliant"}, {"error-free", "error"}, {"not_found", "found"},
		{"invalid", "valid"}, {"ungültig", "gültig"}, {"недоступен", "доступен"}, {"未完成", "完成"},
		{"unauthorized to read any of the orders", "authorized to read any of the orders"},
		{"is not compliant", "compliant"}, {"No errors found", "errors found"}, {"not ok 3", "ok 3"},
		{"isn’t valid", "valid"}, {"has not yet been sent", "sent"},
		{"no longer valid", "valid"}, {"failed to connect", "connect"},
		{"you can't", "you can"}, {"you cannot", "you can"}, {"a != b", "= b"}, {`"x\nnot valid"`, "valid"},
	} {
		if _, err := Find(c.text, c.quote); !errors.As(err, new(*CutError)) {
			t.Errorf("%q in %q: %v", c.quote, c.text, err)
		}
	}
	if _, err := Find("it is not compliant today", "compliant"); !strings.Contains(err.Error(), `"not compliant"`) {
		t.Errorf("the error does not show what was cut: %v", err)
	}
}

func TestOtherWordsAreAbsent(t *testing.T) {
	for text, quote := range map[string]string{
		"1\n2": "12", "not able": "notable", "12": "1 2", "Paid": "paid", "isn’t late": "is late", "x": " \n",
	} {
		if _, err := Find(text, quote); !errors.Is(err, ErrAbsent) {
			t.Errorf("%q in %q: %v", quote, text, err)
		}
	}
}

func TestLocate(t *testing.T) {
	const text = "HTTP 2000\nHTTP 200\nHTTP 200\n"
	for occurrence, want := range map[int]int{0: 10, 1: 10, 2: 19, 3: 19} {
		if span, ok := Locate(text, "HTTP 200", occurrence); !ok || span.Start != want {
			t.Errorf("occurrence %d: %v", occurrence, span)
		}
	}
	if span, ok := Locate("a shortened line", "a short", 0); !ok || span != (Span{0, 7}) {
		t.Errorf("a shortened quote: %v", span)
	}
}

func TestWhatWasFoundIsLocatedAgain(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	parts := []string{"ok", " ", "\n", `\n`, "é", "’", "'", `\"`, `"`, "25", ".", "&amp;", "&", "…", "\xff", "\u200b", `\`}
	random := func(n int) (s string) {
		for range 1 + r.IntN(n) {
			s += parts[r.IntN(len(parts))]
		}
		return s
	}
	for range 5000 {
		text, quote := random(12), random(2)
		spans, _ := Find(text, quote)
		for _, span := range spans {
			if again, ok := Locate(text, span.In(text), Occurrence(text, span)); !ok || again.In(text) == "" {
				t.Fatalf("%q in %q: %v, then %v", quote, text, span, again)
			}
		}
	}
}
