package report

import (
	"html"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

var (
	escapeOrEntity = lazy.Regexp(`\\[[:punct:]]|&#?\w+;`)
	colourCode     = lazy.Regexp(`\x1b\[[0-9;:]*m`)
)

// inlines draws the text in a node, in the style that it inherits.
func (r renderer) inlines(parent ast.Node, style string) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			written := string(node.Value(r.source))
			if !node.IsRaw() {
				written = escapeOrEntity().ReplaceAllStringFunc(written, unescape)
			}
			out.WriteString(colorize(style, written) + when(node.SoftLineBreak(), " ") + when(node.HardLineBreak(), "\n"))
		case *ast.CodeSpan:
			out.WriteString(r.inlines(node, join(";", style, r.code)))
		case *ast.Emphasis:
			out.WriteString(r.inlines(node, join(";", style, when(node.Level == 1, r.emphasis), when(node.Level > 1, r.strong))))
		case *ast.Link:
			out.WriteString(r.inlines(node, style) + " " + colorize(r.code, string(node.Destination)))
		case *ast.Image:
			out.WriteString(r.inlines(node, style) + " " + colorize(r.code, string(node.Destination)))
		case *ast.AutoLink:
			out.WriteString(colorize(r.code, string(node.Label(r.source))))
		case *ast.RawHTML:
			out.WriteString(colorize(style, string(node.Segments.Value(r.source))))
		}
	}
	return out.String()
}

func unescape(s string) string {
	if character, escaped := strings.CutPrefix(s, `\`); escaped {
		return character
	}
	return html.UnescapeString(s)
}

// colorize applies an SGR style. It cleans s first, because an HTML entity can spell a control character.
func colorize(style, s string) string {
	s = strings.ReplaceAll(strings.ReplaceAll(text.Clean(s), "\n", " "), "\t", " ")
	if style == "" || s == "" {
		return s
	}
	return "\x1b[" + style + "m" + s + ansi.ResetStyle
}

// wrap breaks painted text into rows, each of which sets and resets its own colours.
func wrap(painted string, width int) []string {
	rows := strings.Split(ansi.Hardwrap(ansi.Wrap(painted, width, ""), width, true), "\n")
	open := ""
	for i := range rows {
		rows[i] = open + rows[i]
		open = ""
		if codes := colourCode().FindAllString(rows[i], -1); codes != nil && codes[len(codes)-1] != ansi.ResetStyle {
			rows[i] += ansi.ResetStyle
			open = codes[len(codes)-1]
		}
	}
	return rows
}
