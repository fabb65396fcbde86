// Package variable finds and replaces $NAME and ${NAME} in a check's requests and expectations. $$ stands for a
// literal dollar sign, and so does a $ that no name follows. It also looks a variable up in an environment.
package variable

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// Value is what a variable holds.
type Value struct {
	Text string `json:"text"`
	// JSON means that Text is a number, a list or other JSON that is not a string.
	JSON bool `json:"json,omitempty"`
	// JSONString means that Text was a string in JSON. With neither, the value has no type.
	JSONString bool `json:"json_string,omitempty"`
	Secret     bool `json:"secret,omitempty"`
}

// cutVariable splits s around its first variable or $$. For $$, name is "$".
func cutVariable(s string) (before, name, after string, found bool) {
	for from := 0; ; {
		dollar := strings.IndexByte(s[from:], '$')
		if dollar < 0 {
			return s, "", "", false
		}
		before = s[:from+dollar]
		from += dollar + 1
		if after, doubled := strings.CutPrefix(s[from:], "$"); doubled {
			return before, "$", after, true
		}
		rest, braced := strings.CutPrefix(s[from:], "{")
		after = strings.TrimLeftFunc(rest, isInName)
		name = rest[:len(rest)-len(after)]
		closed := true
		if braced {
			after, closed = strings.CutPrefix(after, "}")
		}
		if closed && name != "" && !unicode.IsDigit(rune(name[0])) {
			return before, name, after, true
		}
	}
}

func isInName(r rune) bool {
	return r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// Names lists the variables that s refers to, in order.
func Names(s string) (names []string) {
	for {
		_, name, after, found := cutVariable(s)
		if !found {
			return names
		}
		if name != "$" {
			names = append(names, name)
		}
		s = after
	}
}

// Only reports whether s is exactly one variable, and returns its name.
func Only(s string) (name string, is bool) {
	before, name, after, found := cutVariable(s)
	return name, found && name != "$" && before+after == ""
}

// Replace replaces each variable in s with what value returns. value also gets the result so far, as before.
func Replace(s string, value func(name, before string) string) string {
	var out strings.Builder
	for {
		before, name, after, found := cutVariable(s)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if name == "$" {
			out.WriteString(name)
		} else {
			out.WriteString(value(name, out.String()))
		}
		s = after
	}
}

var maskPattern = lazy.Regexp(`\[masked:([\w.-]+)\](\w?)`)

// ForMasks replaces each mask in s with a variable, such as $API_TOKEN for [masked:API_TOKEN].
func ForMasks(s string) string {
	return maskPattern().ReplaceAllStringFunc(s, func(match string) string {
		parts := maskPattern().FindStringSubmatch(match)
		name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(parts[1]))
		if parts[2] != "" {
			return "${" + name + "}" + parts[2]
		}
		return "$" + name
	})
}
