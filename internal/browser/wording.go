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

// brief makes a page's text one short line.
func (b *Browser) brief(s string) string {
	if line := text.Line(s); line == s && len(s) <= maxText {
		return s
	}
	return text.Head(text.Line(b.options.Mask(s)), maxText)
}

// quote makes a page's text one short quoted line, which cannot pass for a line of proctor's own.
func (b *Browser) quote(s string) string {
	if len(s) > maxText || strings.ContainsAny(s, "\"\\\n\r\t") {
		s = text.Head(b.options.Mask(s), maxText)
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(s) + `"`
}

// itemText starts with a target for the item.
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

func (b *Browser) problemLine(p Problem) string {
	if p.Kind == PageError && p.URL != "" {
		return string(p.Kind) + ": " + b.brief(p.Text) + " (in " + b.brief(p.URL) + ")"
	}
	return string(p.Kind) + ": " + b.brief(p.Text)
}
