package evidence

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// use is what a value in test code is for, going by the place where it stands.
type use int

const (
	// unproven is any value that is not shown to be one of the others. It may end up in a field.
	unproven use = iota
	// harmless values name elements, addresses, files and tests, or are what a page is expected to show.
	harmless
	typed
)

// These are Playwright's own names, so they are the same in a suite of any language.
var (
	typingCall   = lazy.Regexp(`^(?:fill|type|pressSequentially|insertText|toHaveValues?)$`)
	namingCall   = lazy.Regexp(`^(?:getBy\w+|locator|frameLocator|waitFor\w+|querySelector(?:All)?|\$\$?|getAttribute|nth|setTimeout|to(?:Be|Have|Contain|Equal|StrictEqual|Match)\w*)$`)
	titledCall   = lazy.Regexp(`^(?:test|it|setup|describe|step|only|skip|fixme|fail|slow|serial|parallel|(?:before|after)(?:Each|All)|require|import|Error|goto|route|on|once)$`)
	selectorCall = lazy.Regexp(`^(?:click|dblclick|tap|hover|focus|check|uncheck|fill|type|press|selectOption|setInputFiles|textContent|innerText|innerHTML|inputValue|is[A-Z]\w+|\$\$?eval)$`)
	plainOption  = lazy.Regexp(`(?:\b(?:from|import)|\b(?:hasText|hasNotText|state|waitUntil|method|mode|tag|contentType)\s*:)\s*$`)
	measure      = lazy.Regexp(`(?i)(?:timeout|delay|width|height|port)\w*\s*[:=]\s*$`)
	addressLike  = lazy.Regexp(`^(?:(?:https?://|\.{0,2}/)[a-z0-9./:_*-]*|[\w./-]+\.(?:json|csv|txt|pdf|png|jpg|zip))$`)
	keyName      = lazy.Regexp(`^[A-Z][\w+]+$`)
	nextIsValue  = lazy.Regexp(`^\s*,\s*[^\s{)]`)
	nextIsColon  = lazy.Regexp(`^\s*:`)
	placeholder  = lazy.Regexp(`\$\{[^}]*\}`)
	anyWord      = lazy.Regexp(`[\pL\pN]`)
	unescape     = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, "\\`", "`", `\n`, "\n")
)

// takesSelector is true of page.fill(selector, value) and its kin.
func (c call) takesSelector() bool {
	return (c.receiver == "page" || c.receiver == "frame") && c.argument == 0 && selectorCall().MatchString(c.name)
}

func (c call) types() bool {
	return c.inTyping || typingCall().MatchString(c.name) && !c.takesSelector()
}

// texts gives the value as it is at run time; of a template, the parts that are spelled out.
func (p piece) texts(source string) []string {
	if source[p.start] == '`' {
		return placeholder().Split(unescape.Replace(p.inner(source)), -1)
	}
	return []string{unescape.Replace(p.inner(source))}
}

func (p piece) before(source string) string { return source[max(0, p.start-lookBehind):p.start] }

func (p piece) use(source string) use {
	c, before, after := p.call, strings.TrimSpace(p.before(source)), source[p.end:min(len(source), p.end+lookBehind)]
	first := c.argument == 0 && !c.nested
	isKey := (strings.HasSuffix(before, "{") || strings.HasSuffix(before, ",")) && nextIsColon().MatchString(after)
	switch {
	case p.inner(source) == "", isKey, p.kind == number && measure().MatchString(before):
		return harmless
	case c.types() && first && !c.inTyping && nextIsValue().MatchString(after):
		// It may be the selector of a page under another name.
		return unproven
	case c.types():
		return typed
	case namingCall().MatchString(c.name), first && titledCall().MatchString(c.name), c.takesSelector(), plainOption().MatchString(before),
		c.name == "expect" && c.argument == 1, c.name == "press" && keyName().MatchString(p.inner(source)),
		addressLike().MatchString(strings.Join(p.texts(source), "")), !slices.ContainsFunc(p.texts(source), anyWord().MatchString):
		return harmless
	}
	return unproven
}
