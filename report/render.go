package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extensionast "github.com/yuin/goldmark/extension/ast"
	goldmarktext "github.com/yuin/goldmark/text"

	"github.com/proctor-qa/proctor/internal/text"
)

// Style says what the terminal can show. It is never guessed by asking the terminal.
type Style string

// NoColor and ASCII write no escape sequences. ASCII also draws no character
// outside ASCII, though the report's own text keeps its script.
const (
	Dark    Style = "dark"
	Light   Style = "light"
	NoColor Style = "no-color"
	ASCII   Style = "ascii"
)

// RenderOptions says how to draw. The zero value is 80 columns in the dark style.
type RenderOptions struct {
	Width int
	Style Style
}

const (
	defaultWidth = 80
	// minColumn is the least that text is wrapped to, however deep it is nested.
	minColumn = 4
)

// palette holds SGR parameters. They are the terminal's own colours, so they suit its scheme.
type palette struct{ title, heading, strong, emphasis, code, faint string }

var palettes = map[Style]palette{
	Dark:  {title: "1;7;35", heading: "1;35", strong: "1", emphasis: "3", code: "36", faint: "2"},
	Light: {title: "1;7;35", heading: "1;35", strong: "1", emphasis: "3", code: "34", faint: "2"},
}

// asciiPunctuation replaces the marks that proctor's own messages use.
var asciiPunctuation = strings.NewReplacer("…", "...", "“", `"`, "”", `"`, "›", ">", "·", "-")

// renderer draws the nodes of one Markdown source as rows.
type renderer struct {
	palette
	source            []byte
	bullet, rule, bar string
}

// Render draws Markdown for a terminal. No line is wider than the width, and
// the only escape sequences in the result set colours.
func Render(markdown string, o RenderOptions) (string, error) {
	width := cmp.Or(max(o.Width, 0), defaultWidth)
	r := renderer{palette: palettes[cmp.Or(o.Style, Dark)], bullet: "• ", rule: "─", bar: "│ "}
	if o.Style == NoColor || o.Style == ASCII {
		r.bullet = "- "
		r.rule = "-"
		r.bar = "| "
	}
	if o.Style == ASCII {
		markdown = asciiPunctuation.Replace(markdown)
	}
	r.source = []byte(strings.ReplaceAll(text.Clean(markdown), "\t", "    "))
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(goldmarktext.NewReader(r.source))
	var out strings.Builder
	for _, row := range r.blocks(root, width-2) {
		out.WriteString(ansi.Hardwrap(strings.TrimRight(" "+row, " "), width, true) + "\n")
	}
	return cmp.Or(out.String(), "\n"), nil
}

// blocks draws a node's children, with an empty row between those that stand apart.
func (r renderer) blocks(parent ast.Node, width int) (rows []string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if rows != nil && node.PreviousSibling().Kind() != ast.KindTextBlock {
			rows = append(rows, "")
		}
		rows = append(rows, r.block(node, max(width, minColumn))...)
	}
	return rows
}

func (r renderer) block(node ast.Node, width int) []string {
	switch node := node.(type) {
	case *ast.Heading:
		return wrap(r.headline(node), width)
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(r.inlines(node, ""), width)
	case *ast.List:
		return r.list(node, width)
	case *ast.Blockquote:
		return indent(colorize(r.faint, r.bar), colorize(r.faint, r.bar), r.blocks(node, width-2))
	case *ast.ThematicBreak:
		return []string{colorize(r.faint, strings.Repeat(r.rule, width))}
	case *extensionast.Table:
		return r.table(node, width)
	}
	// Code and HTML are shown as written.
	written := strings.TrimSuffix(string(node.Lines().Value(r.source)), "\n")
	return indent("  ", "  ", strings.Split(ansi.Hardwrap(written, width-2, true), "\n"))
}

func (r renderer) headline(node *ast.Heading) string {
	switch {
	case r.heading == "":
		return strings.Repeat("#", node.Level) + " " + r.inlines(node, "")
	case node.Level == 1:
		return colorize(r.title, " ") + r.inlines(node, r.title) + colorize(r.title, " ")
	case node.Level == 2:
		return r.inlines(node, r.heading)
	}
	return r.inlines(node, r.strong+";4")
}

func (r renderer) list(list *ast.List, width int) (rows []string) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := r.bullet
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", number)
		}
		size := ansi.StringWidth(marker)
		rows = append(rows, indent(marker, strings.Repeat(" ", size), r.blocks(item, width-size))...)
		number++
	}
	return rows
}

// table narrows its widest column until it fits, and wraps the cells.
func (r renderer) table(table *extensionast.Table, width int) (rows []string) {
	const gap = "  "
	widths := make([]int, len(table.Alignments))
	var cells [][]string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var drawn []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			content := r.inlines(cell, when(cells == nil, r.strong))
			widths[len(drawn)] = min(max(widths[len(drawn)], ansi.StringWidth(content)), width)
			drawn = append(drawn, content)
		}
		cells = append(cells, drawn)
	}
	total := len(gap) * (len(widths) - 1)
	for _, size := range widths {
		total += size
	}
	for ; total > width && slices.Max(widths) > minColumn; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for i, row := range cells {
		var lines []string
		start := 0
		for column, cell := range row {
			for n, part := range wrap(cell, widths[column]) {
				if n == len(lines) {
					lines = append(lines, "")
				}
				lines[n] += strings.Repeat(" ", max(0, start-ansi.StringWidth(lines[n]))) + part
			}
			start += widths[column] + len(gap)
		}
		rows = append(rows, lines...)
		if i == 0 {
			rows = append(rows, colorize(r.faint, strings.Repeat(r.rule, min(total, width))))
		}
	}
	return rows
}

func indent(first, others string, rows []string) []string {
	for i := range rows {
		rows[i] = first + rows[i]
		first = others
	}
	return rows
}
