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

// maskCredentials masks whatever looks like a credential, by its format or by the text around it.
func maskCredentials(s string) string { return redact.New(nil).Mask(s) }

// secretVariables returns the variables that the model declared and that really stand for a secret in source.
func secretVariables(declared []variableReply, source string) []variableReply {
	var found []variableReply
	for _, v := range declared {
		v.Name = strings.Trim(v.Name, "${} ")
		// A password such as "admin" is also an ordinary word, so replacing it everywhere would damage the text.
		distinctive := len(v.Replaces) >= 4 &&
			strings.ContainsFunc(v.Replaces, func(r rune) bool { return !unicode.IsLower(r) })
		isValue := !strings.HasPrefix(v.Replaces, "$") && !strings.Contains(v.Replaces, v.Name) && !redact.HasMask(v.Replaces)
		isSecretName := variableName().MatchString(v.Name) && redact.SuggestsSecret(v.Name)
		if distinctive && isValue && isSecretName && strings.Contains(source, v.Replaces) {
			found = append(found, v)
		}
	}
	return found
}

// replaceSecrets replaces each credential and each mask in s with a variable.
func replaceSecrets(s string, known []variableReply) string {
	for _, v := range known {
		s = strings.ReplaceAll(s, v.Replaces, "[masked:"+v.Name+"]")
	}
	return variable.ForMasks(maskCredentials(s))
}

// unsetVariables returns the variables that f needs and the project does not provide.
func (c Context) unsetVariables(f Flow) []string {
	return slices.DeleteFunc(f.Variables(), func(name string) bool { return slices.Contains(c.Variables, name) })
}
