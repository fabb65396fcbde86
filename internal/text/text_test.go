package text

import (
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestClean(t *testing.T) {
	for raw, want := range map[string]string{
		"plain\ttext\n価格 👩‍💻":        "plain\ttext\n価格 👩‍💻",
		"$\x1b[7m12.5\x1b[27m0":      "$12.50",
		"a\x1b]52;c;aGk=\ab":         "ab",
		"a\r\nb\rc":                  "a\nb\nc",
		"x\x1b]0;never ends\nFAILED": "x\nFAILED",
		"a\b\x00\u009b\u202eb":       "ab",
		"caf\xe9":                    "caf\uFFFD",
		"\x1b\x1b[0m[31mstill inert": "[31mstill inert",
	} {
		if got := Clean(raw); got != want {
			t.Errorf("Clean(%q) = %q, want %q", raw, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add("a\x1b[1mb\x1bP\xff\r\n\u0085")
	f.Fuzz(func(t *testing.T, raw string) {
		if clean := Clean(raw); !utf8.ValidString(clean) || strings.ContainsFunc(clean, unsafeRune) {
			t.Errorf("Clean(%q) = %q", raw, clean)
		}
	})
}

func TestShellWordSurvivesTheShell(t *testing.T) {
	for _, word := range []string{"", "plain", "two words", "it's", "$HOME `id` \\ \"\n*;x", "~"} {
		got, err := exec.Command("sh", "-c", "printf %s "+ShellWord(word)).Output()
		if string(got) != word || err != nil {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}

func TestReadTakesWhatEditorsSave(t *testing.T) {
	for _, saved := range []string{"é\n", "\ufeffé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := Read(strings.NewReader(saved), "f", 100); got != "é\n" || err != nil {
			t.Errorf("%q was read as %q, %v", saved, got, err)
		}
	}
	for saved, cause := range map[string]string{
		"\xe9\n": "UTF-8", "a\x00b\x00": "UTF-16", strings.Repeat("a", 101): "limit of 100 bytes",
	} {
		if _, err := Read(strings.NewReader(saved), "f", 100); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q", saved, err, cause)
		}
	}
}

func TestCaptureNeverEndsInHalfAWord(t *testing.T) {
	c := LimitedBuffer{Limit: 12}
	_, _ = c.Write([]byte("token: "))
	_, _ = c.Write([]byte("secretvalue"))
	if c.String() != "token: " || !c.Cut {
		t.Errorf("kept %q, cut %v", c.String(), c.Cut)
	}
}

func TestInertLog(t *testing.T) {
	for given, want := range map[string]string{
		"::error::a":                    ": :error::a",
		"a\n \u00a0::Add-Mask x=1::b\n": "a\n \u00a0: :Add-Mask x=1::b\n",
		"| a ###[error]b ##[x]":         "| a ### [error]b ## [x]",
		"::1 localhost, a::b::c":        "::1 localhost, a::b::c",
	} {
		if got := InertLog(given); got != want {
			t.Errorf("%q gave %q, want %q", given, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 120400 * time.Microsecond: "120ms",
		4240 * time.Millisecond: "4.2s", 185400 * time.Millisecond: "3m5s",
	} {
		if got := Duration(d); got != want {
			t.Errorf("%v is written %q, want %q", d, got, want)
		}
	}
}
