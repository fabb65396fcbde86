// Package variable finds and replaces $NAME and ${NAME} in a check's requests and
// expectations. $$ is a dollar, and so is a $ that no name follows.
package variable

import (
	"regexp"
	"strings"
)

var reference = regexp.MustCompile(`\$(?:\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

// Value is what a variable holds.
type Value struct {
	Text string `json:"text"`
	// JSON means that Text is a number, a list or other JSON that is not a string.
	JSON   bool `json:"json,omitempty"`
	Secret bool `json:"secret,omitempty"`
}

func nameOf(match string) string { return strings.Trim(match, "${}") }

// Names lists the variables that s refers to, in order.
func Names(s string) (names []string) {
	for _, match := range reference.FindAllString(s, -1) {
		if match != "$$" {
			names = append(names, nameOf(match))
		}
	}
	return names
}

// Only returns the variable that s is, if it is nothing else.
func Only(s string) (name string, is bool) {
	return nameOf(s), s != "" && s != "$$" && reference.FindString(s) == s
}

// Replace puts value's answer in place of each variable. before is the result so far.
func Replace(s string, value func(name, before string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range reference.FindAllStringIndex(s, -1) {
		out.WriteString(s[done:at[0]])
		if match := s[at[0]:at[1]]; match == "$$" {
			out.WriteByte('$')
		} else {
			out.WriteString(value(nameOf(match), out.String()))
		}
		done = at[1]
	}
	return out.String() + s[done:]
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
