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

// parseSelector breaks a CSS, XPath or text selector into constraints.
func parseSelector(selector string) (chain constraints) {
	for part := range strings.SplitSeq(selector, ">>") {
		part = strings.TrimSpace(part)
		engine, body := "css", part
		if m := selectorEngine().FindStringSubmatch(part); m != nil {
			engine, body = m[1], m[2]
		} else if strings.HasPrefix(part, `"`) || strings.HasPrefix(part, `'`) {
			engine = "text"
		}
		switch text := strings.Trim(body, `"'`); {
		case engine == "text":
			chain = append(chain, descendant,
				constraint{by: byText, value: text, exact: text != body, pattern: strings.HasPrefix(body, "/")})
		case engine == "css" || engine == "xpath":
			chain = append(chain, parseCSS(body)...)
		case engine == "role":
			// Here name is the accessible name, and not an attribute.
			chain = append(chain, parseCSS(strings.ReplaceAll(body, "[name=", "[value="))...)
		case engine == "id" || testIDName().MatchString(engine):
			chain = append(chain, descendant, attributeConstraint(engine, text))
		default:
			chain = append(chain, constraint{by: byGuess, value: part})
		}
	}
	return chain
}

// parseCSS reads XPath too, whose tokens are much the same.
func parseCSS(selector string) (chain constraints) {
	separator := " "
	for _, token := range selectorToken().FindAllString(selector, -1) {
		switch {
		case token == " " || token == ">" || token == "/":
			separator += token
			continue
		case strings.Contains(separator, ">"):
			chain = append(chain, child)
		case separator != "":
			chain = append(chain, descendant)
		}
		separator = ""
		chain = append(chain, parseToken(token)...)
	}
	return chain
}

func parseToken(token string) constraints {
	switch attribute := attributeTest().FindStringSubmatch(token); {
	case guessToken().MatchString(token):
		return constraints{{by: byGuess, value: token}}
	case stateToken().MatchString(token):
		return constraints{{by: byState, value: token}}
	case attribute != nil:
		return constraints{attributeConstraint(attribute[1], strings.Trim(attribute[2], `"'`))}
	case strings.HasPrefix(token, ":has("):
		return parseCSS(token[len(":has("):]).asInner()
	case quotedText().MatchString(token):
		return mapped(quotedText().FindAllString(token, -1), func(text string) constraint {
			return constraint{by: byText, value: text[1 : len(text)-1]}
		})
	case strings.ContainsAny(token[:1], "#.[:$"):
		return constraints{{by: byCSS, value: token}}
	}
	return constraints{{by: byTag, value: strings.ToLower(token)}}
}

func attributeConstraint(name, value string) constraint {
	switch {
	case testIDName().MatchString(name):
		return constraint{by: byTestID, value: value}
	case name == "id":
		return constraint{by: byCSS, value: "#" + value}
	case name == "role":
		return constraint{by: byRole, value: value}
	case name == "value":
		return constraint{by: byText, value: value}
	}
	return constraint{by: byCSS, value: "[" + name + "=" + value + "]"}
}
