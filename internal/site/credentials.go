package site

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/store"
)

// variableReference matches $NAME and ${NAME}. Only the braced form takes small
// letters, so that a password such as $ecret is not taken for a reference.
var variableReference = lazy.Regexp(`\$(?:\{[A-Za-z_]\w*\}|[A-Z_][A-Z0-9_]*\b)`)

func variableName(reference string) string { return strings.Trim(reference, "${}") }

// isLiteralSecretHeader reports whether a header is a credential that is written out.
func isLiteralSecretHeader(name, value string) bool {
	if variableReference().MatchString(value) {
		return false
	}
	line := name + ": " + value
	return redact.SuggestsSecret("header-"+name) || redact.New(nil).Mask(line) != line
}

var (
	shellVariable = lazy.Regexp(`\$[A-Za-z_]\w*`)
	// literalFill is the quoted target of a `browser fill` whose text is written out.
	literalFill = lazy.Regexp(`fill\s+('[^'\n]*'|"(?:[^"\\\n]|\\.)*")\s+["']?[^\s"'$]`)
)

// hasLiteralSecret reports whether a command, an address or a body has a credential that is written out.
func hasLiteralSecret(s string) bool {
	for _, fill := range literalFill().FindAllStringSubmatch(s, -1) {
		if redact.MentionsSecret(fill[1]) || redact.SuggestsSecret(fill[1]) {
			return true
		}
	}
	// The masker would take a variable such as $site_pw2 for a password.
	s = shellVariable().ReplaceAllLiteralString(s, "$NAME")
	return redact.New(nil).Mask(s) != s
}

// credentials fills in the variables. It returns the headers to send, and the
// names of the variables that are secret.
func credentials(
	s store.SiteSettings, lookup func(name string) string,
) (header http.Header, secrets []string, err error) {
	var missing []string
	expand := func(value string) string {
		return variableReference().ReplaceAllStringFunc(value, func(reference string) string {
			name := variableName(reference)
			secrets = append(secrets, name)
			if lookup(name) == "" {
				missing = append(missing, name)
			}
			return lookup(name)
		})
	}
	header = http.Header{}
	if auth := s.BasicAuth; auth != nil {
		user := expand(auth.User)
		secrets = nil // A user name such as "admin" would be masked in every URL.
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+expand(auth.Password))))
	}
	for name, value := range s.Headers {
		value = strings.TrimSpace(expand(value))
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, nil, fmt.Errorf("the variable in the header %s holds a line break or a control character", name)
		}
		header.Set(name, value)
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		return nil, nil, fmt.Errorf("the site settings need %s in the environment; export it and start again",
			strings.Join(slices.Compact(missing), " and "))
	}
	return header, secrets, nil
}
