package report

import (
	"cmp"
	"regexp"
	"strings"

	"charm.land/glamour/v2"
	glamouransi "charm.land/glamour/v2/ansi"
	"charm.land/glamour/v2/styles"
	"github.com/charmbracelet/x/ansi"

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
	// minWidth is the least in which glamour can lay out a table.
	minWidth = 20
	// codeMargins is the page's margin on both sides, and a code block's on the left.
	codeMargins = 4
)

// Render draws Markdown for a terminal. No line is wider than the width, and
// the only escape sequences in the result set colours.
func Render(markdown string, o RenderOptions) (string, error) {
	width := cmp.Or(max(o.Width, 0), defaultWidth)
	renderer, err := glamour.NewTermRenderer(glamour.WithStyles(styleConfig(o.Style)), glamour.WithWordWrap(max(width, minWidth)))
	if err != nil {
		return "", err
	}
	if o.Style == ASCII {
		markdown = asciiPunctuation.Replace(markdown)
	}
	drawn, err := renderer.Render(literal(text.Clean(markdown), max(width, minWidth)-codeMargins))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for line := range strings.Lines(drawn) {
		line = trimPadding(onlyColours(strings.TrimSuffix(line, "\n")))
		if o.Style == NoColor || o.Style == ASCII {
			line = ansi.Strip(line)
		}
		if o.Style == ASCII {
			line = strings.ReplaceAll(line, "…", ".") // Glamour's mark for a clipped cell.
		}
		out.WriteString(ansi.Hardwrap(line, width, true) + "\n")
	}
	return strings.Trim(out.String(), "\n") + "\n", nil
}

// asciiPunctuation replaces the marks that proctor's own messages use.
var asciiPunctuation = strings.NewReplacer("…", "...", "“", `"`, "”", `"`, "›", ">", "·", "-")

func styleConfig(style Style) glamouransi.StyleConfig {
	var config glamouransi.StyleConfig
	switch style {
	case Light:
		config = styles.LightStyleConfig
	case NoColor, ASCII:
		config = styles.ASCIIStyleConfig
		config.Strong = glamouransi.StylePrimitive{}
		config.Item.BlockPrefix = "- "
		config.ImageText.Format = "Image: {{.text}}"
	default:
		config = styles.DarkStyleConfig
	}
	if style != NoColor && style != ASCII {
		config.H2.Prefix, config.H3.Prefix = "", "" // Their colour marks them.
	}
	// Output is not source code, and guessing its language is most of glamour's time.
	config.CodeBlock.Chroma = nil
	// The terminal's own colour for text can be read on any background.
	config.Document.Color, config.CodeBlock.Color = nil, nil
	config.Code.Prefix, config.Code.Suffix = "", ""
	config.Document.Margin = new(uint(1))
	return config
}

var (
	colourCode = regexp.MustCompile(`\x1b\[[0-9;:]*m`)
	padding    = regexp.MustCompile(`(?: |\x1b\[[0-9;:]*m)+$`)
)

// onlyColours drops every other sequence, such as glamour's hyperlinks.
func onlyColours(line string) string {
	var out strings.Builder
	done := 0
	for _, at := range colourCode.FindAllStringIndex(line, -1) {
		out.WriteString(text.Clean(line[done:at[0]]) + line[at[0]:at[1]])
		done = at[1]
	}
	return out.String() + text.Clean(line[done:])
}

// trimPadding removes the coloured spaces with which glamour fills each line:
// they are most of its output, and leave debris when a terminal is resized.
func trimPadding(line string) string {
	line = padding.ReplaceAllString(line, "")
	if strings.Contains(line, "\x1b") {
		line += ansi.ResetStyle
	}
	return line
}
