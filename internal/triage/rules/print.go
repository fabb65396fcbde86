package rules

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
)

const withheld = "[withheld]"

// code prints the code that gave a value.
func (n *node) code() string {
	if originOf(n) == nil {
		return "nothing"
	}
	return n.origin.code()
}

func originOf(n *node) *source { return cmp.Or(n, undefined).origin }

// code prints a piece of code on one line, without its secrets.
func (s *source) code() string {
	code := s.text()
	if number, err := strconv.ParseFloat(code, 64); err == nil && isA[*js.LiteralExpr](s) {
		// esbuild writes 30000 as 3e4.
		return numberValue(number).text
	}
	for _, secret := range filter(s.all(), (*source).isSecret) {
		token := tokenOf(secret.syntax)
		code = strings.NewReplacer(secret.name(), withheld, string(token[1:len(token)-1]), withheld).Replace(code)
	}
	return excerpt(code)
}

// isSecret recognises a string that is stored under a sensitive name, or typed
// into a field that has one. Messages end up in CI logs.
func (s *source) isSecret() bool {
	value := s.name()
	if !s.isString() || len(value) < 4 {
		return false
	}
	for p := s.parent; !isA[*js.BlockStmt](p) && (!isA[*js.CallExpr](p) || !locatorSteps[p.name()]); p = p.parent {
		name := p.name()
		if actions[name] && selectorFirst[name] != 1 {
			field := strings.Replace(p.text(), string(tokenOf(s.syntax)), "", 1)
			if redact.MentionsSecret(field) || redact.LikelySecret(field, value) {
				return true
			}
		}
		if redact.SensitiveName(name) && !isA[*js.CallExpr](p) ||
			redact.HoldsSecrets(name) || redact.LikelySecret(name, value) {
			return true
		}
	}
	return false
}

// excerpt fits a piece of code into a one-line message.
func excerpt(code string) string {
	code, _ = evidence.WithoutKeys(code)
	return text.Head(text.Line(code), 140)
}

func quote(title string) string { return strconv.Quote(excerpt(title)) }
