package yamlfile

import (
	"errors"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// Aliases may make a file maxAliasGrowth times as large, plus aliasAllowance bytes.
const (
	maxAliasGrowth = 10
	aliasAllowance = 1 << 20
)

// parse returns the content of the one document in source, or nil if it is empty.
func parse(source string) (*yaml.Node, error) {
	roots, err := parseDocuments(source)
	switch {
	case err != nil:
		return nil, explainSyntax(source, err)
	case len(roots) == 0:
		return nil, nil
	case len(roots) > 1:
		return nil, Problems{
			{roots[1].Line, `a second document starts here; remove the "---" above, or move the rest to a file of its own`},
		}
	}
	return roots[0], nil
}

// parseDocuments returns the first two documents that are not empty.
func parseDocuments(source string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(source))
	for len(roots) < 2 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// pastedSpace is a no-break space where YAML needs a plain one: in the indentation, or after a key.
var pastedSpace = lazy.Regexp(`^[ -]*(\w+:)?\x{a0}`)

var libraryPrefix = lazy.Regexp(`^yaml: (line \d+: )?`)

var syntaxRemedies = []struct{ symptom, remedy string }{
	{"mapping values are not allowed", `check the indentation, and put text that holds ": " in quotes`},
	{"expected ',' or", `close the bracket, and put an item that holds any of , : ? [ ] { } in quotes`},
	{"unexpected end of stream", "close the quote that starts here"},
	{"unknown escape", "write text with backslashes in single quotes"},
	{"cannot start any token", "put the text in quotes"},
	{"unknown anchor", "put text that starts with * in quotes"},
	{"could not find expected ':'", `write "key: value", with a space after the colon`},
	{"control characters", "remove it from this line"},
	{"", "check the indentation and the quotes"},
}

// explainSyntax turns a syntax error into a message with a line and a remedy. The library gives only the enclosing
// block's line, or none, so the line is found as the end of the shortest prefix that fails in the same way.
func explainSyntax(source string, cause error) error {
	lines := strings.SplitAfter(source, "\n")
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == cause.Error()
	})
	if strings.HasPrefix(strings.TrimLeft(lines[at], " -"), "\t") {
		return Problems{{at + 1, "this line is indented with a tab; YAML needs spaces"}}
	}
	if strings.HasPrefix(lines[at], "```") {
		return Problems{{at + 1, "this line is a Markdown code fence; remove it, and its partner"}}
	}
	// The library fails on a line with a no-break space, or on the next.
	for i := max(0, at-1); i <= at; i++ {
		if pastedSpace().MatchString(lines[i]) {
			return Problems{
				{i + 1, "this line has a no-break space, as text copied from a web page does; type a plain space there"},
			}
		}
	}
	message := libraryPrefix().ReplaceAllString(cause.Error(), "")
	for _, known := range syntaxRemedies {
		if strings.Contains(message, known.symptom) {
			message += "; " + known.remedy
			break
		}
	}
	return Problems{{at + 1, "not valid YAML: " + message}}
}

// checkAliases refuses aliases that contain themselves, or that make the file many times larger.
func checkAliases(root *yaml.Node, sourceSize int) error {
	limit := maxAliasGrowth*sourceSize + aliasAllowance
	sizes := map[*yaml.Node]int{}
	total := 0
	var walk func(*yaml.Node) error
	walk = func(node *yaml.Node) error {
		before := total
		total += 1 + len(node.Value)
		if node.Kind == yaml.AliasNode {
			size, complete := sizes[node.Alias]
			if !complete {
				return Problems{{node.Line, "this alias refers to a value that holds it; write the value out"}}
			}
			total += size
			if total > limit {
				return Problems{{node.Line, "aliases make this file many times larger than it is; write the values out"}}
			}
		}
		for _, inner := range node.Content {
			if err := walk(inner); err != nil {
				return err
			}
		}
		if node.Anchor != "" {
			sizes[node] = total - before
		}
		return nil
	}
	return walk(root)
}
