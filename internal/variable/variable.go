// Package variable finds and replaces $NAME and ${NAME} in a check's requests and
// expectations. $$ is a dollar, and so is a $ that no name follows.
package variable

import (
	"regexp"
	"strings"
	"unicode"
)

const nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

// Value is what a variable holds.
type Value struct {
	Text string `json:"text"`
	// JSON means that Text is a number, a list or other JSON that is not a string.
	JSON   bool `json:"json,omitempty"`
	Secret bool `json:"secret,omitempty"`
}

// cut splits s around its first variable or $$. For $$, name is "$".
func cut(s string) (before, name, after string, found bool) {
	for from := 0; ; {
		dollar := strings.IndexByte(s[from:], '$')
		if dollar < 0 {
			return s, "", "", false
		}
		before, from = s[:from+dollar], from+dollar+1
		if after, doubled := strings.CutPrefix(s[from:], "$"); doubled {
			return before, "$", after, true
		}
		rest, braced := strings.CutPrefix(s[from:], "{")
		after = strings.TrimLeft(rest, nameCharacters)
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

// Names lists the variables that s refers to, in order.
func Names(s string) (names []string) {
	for {
		_, name, after, found := cut(s)
		if !found {
			return names
		}
		if name != "$" {
			names = append(names, name)
		}
		s = after
	}
}

// Only returns the variable that s is, if it is nothing else.
func Only(s string) (name string, is bool) {
	before, name, after, found := cut(s)
	return name, found && name != "$" && before+after == ""
}

// Replace puts value's answer in place of each variable. before is the result so far.
func Replace(s string, value func(name, before string) string) string {
	var out strings.Builder
	for {
		before, name, after, found := cut(s)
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

var mask = regexp.MustCompile(`\[masked:([\w.-]+)\](\w?)`)

// ForMasks puts a variable in place of each mask in s, such as $API_TOKEN for [masked:API_TOKEN].
func ForMasks(s string) string {
	return mask.ReplaceAllStringFunc(s, func(match string) string {
		parts := mask.FindStringSubmatch(match)
		name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(parts[1]))
		if parts[2] != "" {
			return "${" + name + "}" + parts[2]
		}
		return "$" + name
	})
}
