package tui

import (
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

func FuzzTextKeepsToItsWidth(f *testing.F) {
	for _, seed := range []string{
		"plain words that need wrapping", "購入手続きの合計を確認する", "👩‍👩‍👧 ❤️ 🇯🇵 e\u0301", "a\tb\r\nc\n\n  d",
		"\x1b]52;c;eA==\x07\x1b[31mred\u009b2J\u202e",
		"\x1b[1;38;5;2mstyled\x1b[m \xff", strings.Repeat("x", 50), "aaaaaa 購入手続き",
	} {
		f.Add(seed, uint8(7))
	}
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		width := 2 + int(size)%40
		ink := func(s string) string { return strings.Join(strings.Fields(s), "") }
		var all string
		for _, row := range plain.wrap(s, width) {
			all += row.String()
			if row.width() > width {
				t.Fatalf("the row %q is wider than %d", row, width)
			}
		}
		if ink(all) != ink(displayable(s)) {
			t.Fatalf("wrapping changed %q to %q", displayable(s), all)
		}
		for _, l := range []line{plain.of(s), parseStyledLine(s)} {
			fitted := l.mark(1, 4).fit(width)
			if got := textWidth(fitted.String()); got != width || strings.ContainsFunc(fitted.String(), unicode.IsControl) {
				t.Fatalf("%q is %d wide, want %d and no control character", fitted, got, width)
			}
			if frame, _ := (theme{ascii: true, asciiText: true}).paint([]line{fitted}); len(ansi.Strip(frame)) != width {
				t.Fatalf("in ASCII it is %q, want %d bytes", frame, width)
			}
		}
	})
}

func TestEverySymbolHasAnASCIIStandIn(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil || strings.HasSuffix(file, "_test.go") {
			continue
		}
		var tokens scanner.Scanner
		tokens.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
		for _, kind, literal := tokens.Scan(); kind != token.EOF; _, kind, literal = tokens.Scan() {
			for _, r := range literal {
				if _, known := asciiSymbols[r]; r > unicode.MaxASCII && !known {
					t.Errorf("%s uses %q, which standIns lacks", file, r)
				}
			}
		}
	}
}

func TestLocaleDecidesOnASCII(t *testing.T) {
	for env, ascii := range map[[2]string]bool{
		{"", "en_US.UTF-8"}: false, {"", "de_DE.utf8"}: false, {"C", "en_US.UTF-8"}: true, {"", ""}: true,
	} {
		values := map[string]string{"LC_ALL": env[0], "LANG": env[1]}
		if got := newTheme(func(name string) string { return values[name] }).ascii; got != ascii {
			t.Errorf("with %v, ascii is %t", values, got)
		}
	}
}

func TestATitleIsWorthMoreThanItsTime(t *testing.T) {
	for wrap, want := range map[bool]string{
		true: "1 Search finds  1 bug 0:31|  every mug", false: "1 Search finds ever… 1 bug",
	} {
		rows := titleRows(plain.of("1 "), nil, plain, "Search finds every mug", plain.of("1 bug"), plain.of("0:31"), 26, wrap)
		if got := strings.Join(texts(rows), "|"); got != want {
			t.Errorf("the rows are %q, want %q", got, want)
		}
	}
}
