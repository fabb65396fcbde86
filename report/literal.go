package report

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// region is a kind of stretch in Markdown source; glamour treats each differently.
type region byte

const (
	inProse region = iota
	inCodeSpan
	inCodeBlock
	// inWrappableCodeBlock is one where a new line needs no indentation or quote mark.
	inWrappableCodeBlock
)

// glamourEscapes are the characters whose backslash glamour removes.
const glamourEscapes = "\\`*_{}[]<>()#+-.!|"

var proseSpecial = regexp.MustCompile(`\\[[:punct:]]|&(?:#?\w+;)?|<`)

// literal rewrites Markdown so that glamour shows it as written. Left alone,
// glamour drops what looks like HTML, decodes entities even in code and into
// control bytes, and takes backslashes out of code blocks, whose long lines it
// wraps as prose; here they are cut at codeWidth instead.
func literal(markdown string, codeWidth int) string {
	markdown = strings.ReplaceAll(markdown, "\t", "    ")
	regions := findRegions([]byte(markdown))
	var out strings.Builder
	for start, end := 0, 0; start < len(markdown); start = end {
		for end < len(markdown) && regions[end] == regions[start] {
			end++
		}
		switch stretch := markdown[start:end]; regions[start] {
		case inCodeSpan:
			out.WriteString(strings.ReplaceAll(stretch, "&", "&amp;"))
		case inWrappableCodeBlock:
			stretch = ansi.Hardwrap(stretch, codeWidth, true)
			fallthrough
		case inCodeBlock:
			out.WriteString(strings.ReplaceAll(stretch, `\`, `\\`))
		default:
			out.WriteString(proseSpecial.ReplaceAllStringFunc(stretch, literalProse))
		}
	}
	return out.String()
}

func literalProse(special string) string {
	switch {
	case special == "<":
		return `\<`
	case special[0] == '\\' && !strings.Contains(glamourEscapes, special[1:]):
		return fmt.Sprintf("&#%d;", special[1])
	case special[0] == '&' && (special == "&" || !harmlessEntity(special)):
		return "&amp;" + special[1:]
	}
	return special
}

// findRegions gives the region of each byte, as glamour's own parser sees it.
func findRegions(source []byte) []region {
	regions := make([]region, len(source))
	mark := func(segment text.Segment, r region) {
		for i := segment.Start; i < segment.Stop; i++ {
			regions[i] = r
		}
	}
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			block := inCodeBlock
			if node.Kind() == ast.KindFencedCodeBlock && node.Parent() == root {
				block = inWrappableCodeBlock
			}
			for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
				mark(line, block)
			}
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				mark(node.Segment, inCodeSpan)
			}
		}
		return ast.WalkContinue, nil
	})
	return regions
}

// harmlessEntity reports whether an entity such as &lt; stands for one visible character.
func harmlessEntity(entity string) bool {
	decoded := html.UnescapeString(entity)
	return len([]rune(decoded)) == 1 && unicode.IsGraphic([]rune(decoded)[0])
}
