package rules

import (
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
)

const withheld = "[withheld]"

// code prints source code, or the code that gave a value, on one line.
func (n *node) code() string {
	n = n.origin()
	if n == nil {
		return "nothing"
	}
	if n.isScalar() {
		return n.literal()
	}
	for n.source == nil && n.parent != nil {
		n = n.parent
	}
	var b strings.Builder
	if n.source != nil {
		n.source.JS(&b)
	}
	code := strings.TrimSuffix(b.String(), ";")
	for _, secret := range n.findAll((*node).isSecret) {
		quoted := strconv.Quote(secret.text)
		code = strings.NewReplacer(secret.text, withheld, quoted[1:len(quoted)-1], withheld).Replace(code)
	}
	return excerpt(code)
}

// literal prints a string or number as a person would write it.
func (n *node) literal() string {
	if n.isSecret() {
		return withheld
	}
	if n.is(kString) {
		return strconv.Quote(excerpt(n.text))
	}
	if value, ok := n.number(); ok {
		return numberValue(value).text
	}
	return excerpt(n.text)
}

// isSecret recognises a string that is stored under a sensitive name, or typed
// into a field that has one. Messages end up in CI logs.
func (n *node) isSecret() bool {
	if !n.is(kString) || len(n.text) < 4 {
		return false
	}
	value := n.text
	for n.parent.is(kTemplate) || n.parent.is(kBinary) || n.parent.is(kCond) || n.parent.is(kArray) {
		n = n.parent
	}
	if p := n.parent; actions[p.method()] && n == p.last() && selectorFirst[p.method()] != 1 {
		return p.contains(func(k *node) bool {
			return k != n && (redact.SensitiveName(k.text) || redact.LikelySecret(k.text, value))
		})
	}
	if redact.SensitiveName(n.parent.label()) && !n.parent.is(kCall) {
		return true
	}
	for p := n.parent; p != nil && !p.is(kBlock) && !locatorSteps[p.method()]; p = p.parent {
		if redact.HoldsSecrets(p.label()) || redact.LikelySecret(p.label(), value) {
			return true
		}
	}
	return false
}

// label is the name that n gives to its value, or that it calls.
func (n *node) label() string {
	switch {
	case n.is(kProp):
		return n.text
	case n.is(kDecl), n.is(kAssign), n.is(kCall):
		return n.kids[0].text
	}
	return ""
}

// excerpt fits a piece of code into a one-line message.
func excerpt(code string) string {
	code, _ = evidence.WithoutKeys(code)
	return text.Head(text.Line(code), 140)
}

func quote(title string) string { return strconv.Quote(excerpt(title)) }
