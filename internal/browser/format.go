package browser

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
)

// maxText is the most of one name, value or address that a line shows.
const maxText = 400

// item is one line of a snapshot, as page/elements.js makes it.
type item struct {
	Role, Name string
	States     []string
	Value      *string
	Link, ID   string
	Ref, Depth int
}

// shortLine turns text from a page into one short line.
func (b *Browser) shortLine(s string) string {
	if line := text.Line(s); line == s && len(s) <= maxText {
		return s
	}
	return text.Head(text.Line(b.options.Mask(s)), maxText)
}

// quote turns text from a page into one short quoted line, which cannot be mistaken for proctor's own output.
func (b *Browser) quote(s string) string {
	if len(s) > maxText || strings.ContainsAny(s, "\"\\\n\r\t") {
		s = text.Head(b.options.Mask(s), maxText)
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(s) + `"`
}

// itemText formats an item. The text starts with a target that matches it.
func (b *Browser) itemText(i item) string {
	words := []string{text.Line(i.Role)}
	if i.Name != "" {
		words = append(words, b.quote(i.Name))
	}
	if i.Name == "" && i.ID != "" {
		words = append(words, "id="+b.quote(i.ID))
	}
	for _, state := range i.States {
		words = append(words, "["+state+"]")
	}
	if i.Value != nil {
		words = append(words, "value="+b.quote(*i.Value))
	}
	if i.Link != "" {
		words = append(words, "to="+b.quote(i.Link))
	}
	return strings.Join(words, " ")
}

func (b *Browser) problemLine(p PageIssue) string {
	if p.Kind == PageError && p.URL != "" {
		return string(p.Kind) + ": " + b.shortLine(p.Text) + " (in " + b.shortLine(p.URL) + ")"
	}
	return string(p.Kind) + ": " + b.shortLine(p.Text)
}
