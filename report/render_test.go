package report

import (
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/proctor-qa/proctor/internal/text"
)

var allStyles = []Style{Dark, Light, NoColor, ASCII}

func render(t testing.TB, markdown string, width int, style Style) string {
	t.Helper()
	drawn, err := Render(markdown, RenderOptions{Width: width, Style: style})
	if err != nil {
		t.Fatal(err)
	}
	return drawn
}

func TestRenderShowsTextAsWritten(t *testing.T) {
	for _, s := range append(awkwardTexts, `C:\new\\dir \* \. &lt; a&region=1`) {
		s = text.Line(s)
		var d document
		d.fenced(s)
		sources := []string{d.String(), code(s)}
		if !strings.Contains(s, "`") && !strings.Contains(s, "<https") {
			sources = append(sources, inline(s))
		}
		for _, source := range sources {
			for _, style := range []Style{Dark, NoColor} {
				if got := ansi.Strip(render(t, source, 200, style)); strings.TrimSpace(got) != s {
					t.Errorf("%q in %s is drawn as %q, want %q", source, style, got, s)
				}
			}
		}
	}
	wantAll(t, render(t, "expected <button> here\n\n<div>\nblock\n</div>", 80, NoColor), "expected <button> here", "<div>")
}

func FuzzRenderLetsNoControlThrough(f *testing.F) {
	f.Add("&#27;[31m `&#x1b;[8m` &#27]0;x&#7; &#13; &#155; &rlm; ~~&#27;[5m~~")
	f.Add(
		"\x1b]52;c;aGk=\a [a&#27;[2J](https://b.test/&#27;) ![&#7;](x)\n\n```\n&#27;\x1b[2J\n```\n<p>&#27;[5m</p>\n\n|a|\n|-|\n|`&#27;[8m`|",
	)
	f.Fuzz(func(t *testing.T, markdown string) {
		for _, style := range allStyles {
			drawn := render(t, markdown, 60, style)
			if strings.Contains(drawn, "\x1b[8m") || strings.Contains(drawn, "\x1b[5m") || strings.Contains(drawn, "\x1b[31m") {
				t.Errorf("the text set its own colours: %q", drawn)
			}
			if style == Dark || style == Light {
				drawn = colourCode().ReplaceAllString(drawn, "")
			}
			if text.Clean(drawn) != drawn {
				t.Errorf("%s: %q", style, drawn)
			}
		}
	})
}

func TestNothingOverflowsOrIsLost(t *testing.T) {
	for _, long := range []string{
		"https://a.test/" + strings.Repeat("Ж", 150), strings.Repeat("価格Ж", 50), strings.Repeat("👩‍💻Ж\t", 30),
	} {
		markdown := Markdown(sampleRun(func(s string) string { return s + " " + long }))
		for i, width := range []int{12, 40, 80, 133} {
			drawn := render(t, markdown, width, allStyles[i])
			for line := range strings.Lines(drawn) {
				if ansi.StringWidth(line) > width {
					t.Fatalf("wider than %d: %q", width, line)
				}
			}
			if got, want := strings.Count(drawn, "Ж"), strings.Count(markdown, "Ж"); got != want && width >= 40 {
				t.Errorf("at %d columns, %d of %d marks are drawn", width, got, want)
			}
		}
	}
}

func TestRenderLaysOutBlocks(t *testing.T) {
	const markdown = "## Steps\n\n| Step | Result |\n|---|---|\n| a rather long name | `ok` |\n\n- one **two** three four five\n  1. six\n\n```\n0123456789012345678901\n```\n"
	const want = ` ## Steps

 Step          Result
 --------------------
 a rather      ok
 long name

 - one two three four
   five
   1. six

   012345678901234567
   8901
`
	if got := render(t, markdown, 22, NoColor); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := render(t, "`aaaa bbbb`", 8, Dark); got != " \x1b[36maaaa\x1b[m\n \x1b[36mbbbb\x1b[m\n" {
		t.Errorf("a colour does not go on in the next row: %q", got)
	}
}

func TestASCIIStyleDrawsOnlyASCII(t *testing.T) {
	drawn := render(t, Markdown(sampleRun(asWritten))+"\n> quote\n\n---\n", 30, ASCII)
	if strings.ContainsFunc(drawn, func(r rune) bool { return r > unicode.MaxASCII }) || strings.Contains(drawn, " \n") {
		t.Errorf("got\n%s", drawn)
	}
}

func BenchmarkRenderLargestReport(b *testing.B) {
	markdown := Markdown(hugeRun())
	b.SetBytes(int64(len(markdown)))
	for b.Loop() {
		render(b, markdown, 120, Dark)
	}
}
