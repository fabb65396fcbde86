package yamlfile

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var (
	// textAsComment matches what follows the value in "Open order #41" or "Click #pay twice".
	textAsComment = lazy.Regexp(`^ #(\d|[^\s#])`)
	// splitNumber matches what follows the 1 in "[1,000]".
	splitNumber = lazy.Regexp(`^,\d`)
)

// checkText refuses a string that is written in such a way that YAML would keep only part of it.
func (d *decoder) checkText(node *yaml.Node, name string) {
	if node.Kind == yaml.MappingNode {
		d.fail(node, `%s must be text; put text that holds ": " or starts with { in quotes`, name)
		return
	}
	if node.Kind != yaml.ScalarNode {
		d.fail(node, "%s must be text, not a list; put text that starts with [ in quotes", name)
		return
	}
	if start := d.source.at(node, 0, len("!!str")); len(start) > 0 && start[0] == '!' && string(start) != "!!str" {
		d.fail(node, `%s starts with "!", which YAML would drop; put the text in quotes`, name)
		return
	}
	if node.Style != 0 || node.Anchor != "" || node.Value == "" {
		return
	}
	const enough = 80
	rest := d.source.at(node, utf8.RuneCountInString(node.Value), enough)
	if !slices.Contains(rest, '#') && !endsInDigit(node.Value) {
		return
	}
	after := string(rest)
	prose := strings.Contains(node.Value+strings.TrimSpace(after), " ")
	switch comment := textAsComment().FindStringSubmatch(after); {
	case comment != nil && (prose || d.requireValues || endsInDigit(comment[1])):
		d.fail(node, `YAML would drop %s from %s as a comment; put the text in quotes, or a space after "#"`,
			quote(after), name)
	case endsInDigit(node.Value) && splitNumber().MatchString(after):
		d.fail(node, "YAML would split %s at the comma; put the text in quotes, or a space after the comma",
			quote(node.Value+after))
	}
}

func endsInDigit(s string) bool { return s != "" && '0' <= s[len(s)-1] && s[len(s)-1] <= '9' }

// sourceText holds a file's lines.
type sourceText [][]rune

// splitLines counts lines and columns as the YAML library does.
func splitLines(source string) (lines sourceText) {
	all := []rune(strings.ReplaceAll(source, "\r\n", "\n"))
	start := 0
	for i, r := range all {
		if strings.ContainsRune(lineBreaks, r) {
			lines = append(lines, all[start:i])
			start = i + 1
		}
	}
	return append(lines, all[start:])
}

// at returns up to length characters of a line, from offset characters after node's start.
func (s sourceText) at(node *yaml.Node, offset, length int) []rune {
	line := s[min(node.Line, len(s))-1]
	start := min(node.Column-1+offset, len(line))
	return line[start:min(start+length, len(line))]
}
