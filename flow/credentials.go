package flow

import (
	"slices"
	"strings"
	"unicode"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/variable"
)

var maskPattern = lazy.Regexp(`\[masked:([\w.-]+)\]`)

// maskCredentials hides whatever has the shape or the place of a credential.
func maskCredentials(s string) string { return redact.New(nil).Mask(s) }

// credentials returns the variables that the model says stand for a secret in source.
func credentials(declared []variableReply, source string) []variableReply {
	var found []variableReply
	for _, v := range declared {
		v.Name = strings.Trim(v.Name, "${} ")
		// A password such as "admin" is also a word, and cannot be told from one.
		distinctive := len(v.Replaces) >= 4 && strings.ContainsFunc(v.Replaces, func(r rune) bool { return !unicode.IsLower(r) })
		isValue := !strings.HasPrefix(v.Replaces, "$") && !strings.Contains(v.Replaces, v.Name) && !redact.HasMask(v.Replaces)
		if distinctive && isValue && variableName().MatchString(v.Name) && redact.SuggestsSecret(v.Name) && strings.Contains(source, v.Replaces) {
			found = append(found, v)
		}
	}
	return found
}

// withVariables puts a variable in place of each credential and each mask in s.
func withVariables(s string, known []variableReply) string {
	for _, v := range known {
		s = strings.ReplaceAll(s, v.Replaces, "[masked:"+v.Name+"]")
	}
	return variable.ForMasks(maskCredentials(s))
}

// unset returns the variables that f needs and the project does not provide.
func (c Context) unset(f Flow) []string {
	return slices.DeleteFunc(f.Variables(), func(name string) bool { return slices.Contains(c.Variables, name) })
}
