package evidence

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// valueUse says what a value in test code is for, judged by the call or property that it is in.
type valueUse int

const (
	// unproven is any value that is not shown to be one of the others. It may end up in a field.
	unproven valueUse = iota
	// harmless values name elements, addresses, files and tests, or are what a page is expected to show.
	harmless
	// typed values are arguments of a call that types into a field, or that compares a field's value.
	typed
)

// These are Playwright's own names, so they are the same in a suite of any language.
var (
	typingCall = lazy.Regexp(`^(?:fill|type|pressSequentially|insertText|toHaveValues?)$`)
	namingCall = lazy.Regexp(
		`^(?:getBy\w+|locator|frameLocator|waitFor\w+|querySelector(?:All)?|\$\$?|getAttribute|nth|setTimeout|to(?:Be|Have|Contain|Equal|StrictEqual|Match)\w*)$`,
	)
	titledCall = lazy.Regexp(
		`^(?:test|it|setup|describe|step|only|skip|fixme|fail|slow|serial|parallel|(?:before|after)(?:Each|All)|require|import|Error|goto|route|on|once)$`,
	)
	selectorCall = lazy.Regexp(
		`^(?:click|dblclick|tap|hover|focus|check|uncheck|fill|type|press|selectOption|setInputFiles|textContent|innerText|innerHTML|inputValue|is[A-Z]\w+|\$\$?eval)$`,
	)
	plainOption = lazy.Regexp(
		`(?:\b(?:from|import)|\b(?:hasText|hasNotText|state|waitUntil|method|mode|tag|contentType)\s*:)\s*$`,
	)
	measureOption = lazy.Regexp(`(?i)(?:timeout|delay|width|height|port)\w*\s*[:=]\s*$`)
	addressLike   = lazy.Regexp(`^(?:(?:https?://|\.{0,2}/)[a-z0-9./:_*-]*|[\w./-]+\.(?:json|csv|txt|pdf|png|jpg|zip))$`)
	keyName       = lazy.Regexp(`^[A-Z][\w+]+$`)
	nextIsValue   = lazy.Regexp(`^\s*,\s*[^\s{)]`)
	nextIsColon   = lazy.Regexp(`^\s*:`)
	placeholder   = lazy.Regexp(`\$\{[^}]*\}`)
	anyWord       = lazy.Regexp(`[\pL\pN]`)
	unescape      = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, "\\`", "`", `\n`, "\n")
)

// isSelectorArgument reports whether the current argument is the selector of a call such as page.fill(selector, value).
func (c call) isSelectorArgument() bool {
	return (c.receiver == "page" || c.receiver == "frame") && c.argument == 0 && selectorCall().MatchString(c.name)
}

// isTyping reports whether the current argument is typed into a field.
func (c call) isTyping() bool {
	return c.inTyping || typingCall().MatchString(c.name) && !c.isSelectorArgument()
}

// texts returns the value as it is at run time. For a template, it returns the literal parts.
func (p sourceToken) texts(source string) []string {
	if source[p.start] == '`' {
		return placeholder().Split(unescape.Replace(p.inner(source)), -1)
	}
	return []string{unescape.Replace(p.inner(source))}
}

func (p sourceToken) textBefore(source string) string {
	return source[max(0, p.start-lookBehind):p.start]
}

func (p sourceToken) use(source string) valueUse {
	c := p.call
	before := strings.TrimSpace(p.textBefore(source))
	after := source[p.end:min(len(source), p.end+lookBehind)]
	first := c.argument == 0 && !c.nested
	isKey := (strings.HasSuffix(before, "{") || strings.HasSuffix(before, ",")) && nextIsColon().MatchString(after)
	switch {
	case p.inner(source) == "", isKey, p.kind == number && measureOption().MatchString(before):
		return harmless
	case c.isTyping() && first && !c.inTyping && nextIsValue().MatchString(after):
		// In tab.fill(a, b), a may be a selector: the page variable can have any name.
		return unproven
	case c.isTyping():
		return typed
	case namingCall().MatchString(c.name), first && titledCall().MatchString(c.name),
		c.isSelectorArgument(), plainOption().MatchString(before),
		c.name == "expect" && c.argument == 1, c.name == "press" && keyName().MatchString(p.inner(source)),
		addressLike().MatchString(strings.Join(p.texts(source), "")),
		!slices.ContainsFunc(p.texts(source), anyWord().MatchString):
		return harmless
	}
	return unproven
}
