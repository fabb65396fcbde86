package rules

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

const quoted = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	selectorToken = lazy.Regexp(`\$\{[^}]*\}|\[(?:` + quoted + `|[^\]])*\]|::?[\w-]+(?:\((?:` + quoted + `|[^)])*\))?|` +
		`[#.]?(?:[\pL\pN_-]|\\.|\$\{[^}]*\})+|\.\.|[*,|+~>/ ]`)
	selectorEngine = lazy.Regexp(`(?s)^([\w:-]+)\s*=\s*(.*)$`)
	quotedText     = lazy.Regexp(quoted)
	attributeTest  = lazy.Regexp(`^\[@?([\w-]+)\s*=\s*(` + quoted + `|[^\]\s]*)\s*\]$`)
	testIDName     = lazy.Regexp(`^data-test(-?id)?$`)
	// guessToken picks by position, joins alternatives, climbs, or matches a part.
	guessToken = lazy.Regexp(
		`^[,|+~]$|^\.\.$|^::?(nth-|first|last|only-|is\(|where\(|not\(|text-matches|` +
			`near|above|below|left-of|right-of|parent|ancestor|following|preceding)` +
			`|^\[\s*(\d+|last\(\).*|position\(\).*)\s*\]$|^\[[\w-]+\s*[*^$~|]=|` +
			`^\[.*(contains\(\s*@|starts-with\(|\sor\s|not\(|=\s*/)`,
	)
	stateToken = lazy.Regexp(
		`^:(visible|checked|disabled|enabled|focus|empty|invalid|valid)$|` +
			`^\[(aria-(checked|selected|expanded|pressed|invalid|disabled|current)|data-(state|status)|disabled|checked)\b`,
	)
)

// addSelector breaks a CSS, XPath or text selector into constraints.
func (l *locator) addSelector(selector string) {
	for part := range strings.SplitSeq(selector, ">>") {
		part = strings.TrimSpace(part)
		engine, body := "css", part
		if m := selectorEngine().FindStringSubmatch(part); m != nil {
			engine, body = m[1], m[2]
		} else if strings.HasPrefix(part, `"`) || strings.HasPrefix(part, `'`) {
			engine = "text"
		}
		switch {
		case engine == "text":
			l.startElement(false)
			text := strings.Trim(body, `"'`)
			l.constraints = append(l.constraints,
				constraint{by: byText, value: text, exact: text != body, pattern: strings.HasPrefix(body, "/")})
		case engine == "css" || engine == "xpath":
			l.addTokens(body)
		case engine == "role":
			// Here name is the accessible name, and not an attribute.
			l.addTokens(strings.ReplaceAll(body, "[name=", "[value="))
		case engine == "id" || testIDName().MatchString(engine):
			l.addTokens("[" + part + "]")
		default:
			l.add(byGuess, part)
		}
	}
}

func (l *locator) addTokens(selector string) {
	combinator := " "
	for _, token := range selectorToken().FindAllString(selector, -1) {
		if token == " " || token == ">" || token == "/" {
			combinator += token
			continue
		}
		if combinator != "" {
			l.startElement(strings.Contains(combinator, ">"))
			combinator = ""
		}
		attribute := attributeTest().FindStringSubmatch(token)
		switch {
		case guessToken().MatchString(token):
			l.add(byGuess, token)
		case stateToken().MatchString(token):
			l.add(byState, token)
		case attribute != nil:
			l.addAttribute(attribute[1], strings.Trim(attribute[2], `"'`))
		case strings.HasPrefix(token, ":has("):
			l.addInner(func() { l.addTokens(token[len(":has("):]) })
		case quotedText().MatchString(token):
			for _, text := range quotedText().FindAllString(token, -1) {
				l.add(byText, text[1:len(text)-1])
			}
		case strings.ContainsAny(token[:1], "#.[:$"):
			l.add(byCSS, token)
		default:
			l.add(byTag, strings.ToLower(token))
		}
	}
}

func (l *locator) addAttribute(name, value string) {
	switch {
	case testIDName().MatchString(name):
		l.add(byTestID, value)
	case name == "id":
		l.add(byCSS, "#"+value)
	case name == "role":
		l.add(byRole, value)
	case name == "value":
		l.add(byText, value)
	default:
		l.add(byCSS, "["+name+"="+value+"]")
	}
}
