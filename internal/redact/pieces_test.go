package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAPieceOfARandomSecretIsMasked(t *testing.T) {
	const token = "Zk7Hs93KqLm2Xv5Pd81BnQw45ErTy6"
	for _, value := range []string{token, "Bearer " + token, "sk-ant-api03-" + token, "redis://:" + token + "@cache"} {
		learned := &Learned{}
		learned.Add("TOK", value)
		for _, m := range []*Masker{New(map[string]string{"TOK": value}), New(nil).With(learned)} {
			for input, want := range map[string]string{
				"'Zk7Hs93KqLm2...81BnQw45ErTy6'": "'#...#'",
				"| Zk7Hs93KqL… |":                "| #… |",
				token[:17] + "\n  " + token[17:]: "#\n  #",
				`{"start":"Zk7Hs93K","n":"Ty6"}`: `{"start":"#","n":"Ty6"}`,
				"sk-ant-api03-Zk7Hs93K":          "sk-ant-api03-#",
				"ends in 45ErTy6":                "ends in 45ErTy6",
			} {
				want = strings.ReplaceAll(want, "#", "[masked:credential]")
				if got := m.Mask(input); got != want {
					t.Errorf("of %q, %q became %q", value, input, got)
				}
			}
			for start := range len(token) - minPiece + 1 {
				before := strings.Repeat(" ", start)
				if got := m.Mask(before + token[start:start+minPiece]); got != before+"[masked:credential]" {
					t.Errorf("of %q, the piece at %d gave %q", value, start, got)
				}
			}
		}
	}
}

// A random key may read as words by chance, so the rule cannot catch every piece.
func TestNearlyAllPiecesAreMaskedInEveryAlphabet(t *testing.T) {
	const lower, digits, tries = "abcdefghijklmnopqrstuvwxyz", "0123456789", 1000
	upper := strings.ToUpper(lower)
	r := rand.New(rand.NewPCG(5, 6))
	for _, alphabet := range []string{
		lower + upper + digits, lower + upper + digits + "+/", lower + upper + digits + "-_", lower + upper,
		lower + digits, upper + "234567", "abcdef" + digits, lower + digits + "!@#$%^&*(-_=+)",
	} {
		missed := 0
		for range tries {
			value := randomText(r, alphabet, 32)
			if !HasMask(New(map[string]string{"K": value}).MaskKnown(value[:12] + "...")) {
				missed++
			}
		}
		t.Log(alphabet, missed)
		if missed > tries*3/100 {
			t.Errorf("%d of %d pieces were left in %s", missed, tries, alphabet)
		}
	}
}

func TestAPieceThatIsOrdinaryTextIsLeft(t *testing.T) {
	const header = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9"
	for value, ordinary := range map[string]string{
		"postgres://app:" + key + "@c9akciq32xyz.rds.test/shop": "postgres://app at c9akciq32xyz.rds.test/shop",
		"Server=c9akciq32xyz;Pwd=" + key:                        "Server=c9akciq32xyz;",
		"https://hooks.test/services/" + key:                    "https://hooks.test/services/",
		"sk-ant-api03-" + key:                                   "keys start with sk-ant-api03-",
		"github_pat_" + key:                                     "github_pat_...",
		"django-insecure-k3#v9$x!2m(q8z":                        "django-insecure-",
		"webhook-key-" + key:                                    "webhook-key-name",
		header + ".eyJzdWIiOiIxIn0." + key:                      header,
		"MyProductionPassword2024":                              "ProductionPassword, Password2024",
		"supersecretpassword123":                                "secretpassword",
		"testpassword9f8e7d6c5b4a":                              "testpassword",
		"correct-horse-battery-staple":                          "horse-battery",
		"2026-01-02-1767348000123-" + key:                       "2026-01-02 1767348000123",
		"ghp_" + strings.Repeat("x", 36):                        strings.Repeat("x", 20),
	} {
		if got := New(map[string]string{"K": value}).Mask(ordinary); got != ordinary {
			t.Errorf("%q turned %q into %q", value, ordinary, got)
		}
	}
}
