package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// locator is what a locator looks for.
type locator struct {
	// root is the page that the chain starts from.
	root     *node
	criteria []criterion
	// target is the index of the first criterion about the element itself;
	// those before it describe what it lies in.
	target int
	// inputs are the parts that are only known when the test runs.
	inputs []*node
	// data lists the test's own strings that a helper built into it, as in add("mug").
	data string
}

// criterion is one demand that a locator makes.
type criterion struct {
	by, value      string
	pattern, exact bool
	// inner means that it describes something inside the element.
	inner bool
}

// The ways to choose an element.
const (
	byTestID = "test id"
	byRole   = "role"
	byName   = "name"
	byText   = "text"
	byFilter = "text filter"
	byLabel  = "label"
	byTag    = "tag"
	byCSS    = "selector"
	byState  = "state"
	byFrame  = "frame"
	// byGuess makes a locator take one of several matches, or match more.
	byGuess = "guess"
)

func (c criterion) isText() bool { return c.by == byText || c.by == byName || c.by == byFilter }

// isWording is true for labels too, which a person reads but which are not the element's text.
func (c criterion) isWording() bool { return c.isText() || c.by == byLabel }

func (l *locator) add(by, value string) {
	l.criteria = append(l.criteria, criterion{by: by, value: value})
}

// key is equal for locators that look for the same, whether or not they take the first match.
func (l *locator) key() string {
	return fmt.Sprint(filter(l.criteria, func(c criterion) bool { return c.value != firstMatch }))
}

const firstMatch = ".first()"

func (l *locator) by(way string) []criterion {
	return filter(l.criteria, func(c criterion) bool { return c.by == way })
}

// minus lists what l demands and other does not.
func (l *locator) minus(other *locator) []criterion {
	rest := slices.Clone(l.criteria)
	for _, c := range other.criteria {
		if i := slices.Index(rest, c); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}

// locatorOf describes a term, or is nil if that is not a locator.
func locatorOf(call *node) *locator {
	if call == nil || !locatorSteps[call.method()] {
		return nil
	}
	l := locatorOf(call.receiver())
	if l == nil {
		if call.method() == "filter" && !at(call.kids, 1).is(kObject) {
			return nil
		}
		l = &locator{root: call.receiver()}
	}
	l.addStep(call.method(), call.args())
	return l
}

// textOf gives a string with a stand-in for each part that is not known, and those parts.
func textOf(n *node) (text string, unknown []*node) {
	switch {
	case n.isScalar():
		return n.text, nil
	case n.is(kTemplate):
		for _, part := range n.kids {
			piece, more := textOf(part)
			text, unknown = text+piece, append(unknown, more...)
		}
		return text, unknown
	}
	return unknownText, []*node{n}
}

const unknownText = "${…}"

func (l *locator) read(n *node) string {
	text, unknown := textOf(n)
	l.inputs, l.data = append(l.inputs, unknown...), l.data+n.data
	return text
}

var stepCriteria = map[string]string{
	"getByTestId": byTestID, "getByRole": byRole, "getByText": byText, "frameLocator": byFrame,
	"getByLabel": byLabel, "getByPlaceholder": byLabel, "getByAltText": byLabel, "getByTitle": byLabel,
}

func (l *locator) addStep(method string, args []*node) {
	first := len(l.criteria)
	switch {
	case method == "filter":
		l.addOptions(args, first)
	case method == "and" && len(args) == 1:
		l.addNested(args[0])
	case locatorStarts[method] && len(args) > 0:
		l.target = first
		switch {
		case method != "locator":
			l.addCriterion(stepCriteria[method], args[0])
		case locatorOf(args[0]) != nil:
			l.addNested(args[0])
		default:
			l.addSelector(l.read(args[0]))
		}
		l.addOptions(args[1:], first)
	default:
		described := l.describe(args)
		switch method {
		case "describe":
		case "contentFrame":
			l.add(byFrame, "")
		default:
			l.add(byGuess, strings.Replace("."+method+"("+described+")", ".nth(0)", firstMatch, 1))
		}
	}
}

func (l *locator) addCriterion(by string, n *node) {
	l.criteria = append(l.criteria, criterion{by: by, value: l.read(n), pattern: n.is(kRegex)})
}

func (l *locator) addNested(n *node) {
	if inner := locatorOf(n); inner != nil {
		l.criteria = append(l.criteria, inner.criteria...)
		l.inputs = append(l.inputs, inner.inputs...)
		return
	}
	l.addCriterion(byCSS, n)
}

// describe prints arguments that are only ever compared.
func (l *locator) describe(args []*node) string {
	var parts []string
	for _, arg := range args {
		inner := &locator{}
		inner.addNested(arg)
		l.inputs = append(l.inputs, inner.inputs...)
		for _, c := range inner.criteria {
			parts = append(parts, c.value)
		}
	}
	return strings.Join(parts, " ")
}

// addOptions adds a step's options; the step's criteria start at first.
func (l *locator) addOptions(args []*node, first int) {
	for _, options := range args {
		if !options.is(kObject) || slices.ContainsFunc(options.kids, isSpread) {
			l.inputs = append(l.inputs, options)
			l.add(byGuess, "options that are not spelled out")
			continue
		}
		exact := false
		for _, p := range options.kids {
			switch value := p.kids[0]; p.text {
			case "name":
				l.addCriterion(byName, value)
			case "hasText":
				l.addCriterion(byFilter, value)
			case "has":
				start := len(l.criteria)
				l.addNested(value)
				for i := start; i < len(l.criteria); i++ {
					l.criteria[i].inner = true
				}
			case "exact":
				if exact = value.is(kKeyword, "true"); !exact {
					l.add(byGuess, "exact: "+l.describe(p.kids))
				}
			case "includeHidden", "hasNot", "hasNotText":
				l.add(byGuess, p.text+": "+l.describe(p.kids))
			default:
				l.add(byState, p.text+": "+l.describe(p.kids))
			}
		}
		for i := first; exact && i < len(l.criteria); i++ {
			c := &l.criteria[i]
			c.exact = c.by == byName || c.by == byText || c.by == byLabel
		}
	}
}

const quoted = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	selectorToken = lazy.Regexp(`\$\{[^}]*\}|\[(?:` + quoted + `|[^\]])*\]|::?[\w-]+(?:\((?:` + quoted + `|[^)])*\))?|` +
		`[#.]?(?:[\pL\pN_-]|\\.|\$\{[^}]*\})+|\.\.|[*,|+~>/ ]`)
	selectorEngine = lazy.Regexp(`(?s)^([\w:-]+)\s*=\s*(.*)$`)
	quotedText     = lazy.Regexp(quoted)
	attributeTest  = lazy.Regexp(`^\[@?([\w-]+)\s*=\s*(` + quoted + `|[^\]\s]*)\s*\]$`)
	testIDName     = lazy.Regexp(`^data-test(-?id)?$`)
	// guessToken picks by position, joins alternatives, climbs, or matches a part.
	guessToken = lazy.Regexp(`^[,|+~]$|^\.\.$|^::?(nth-|first|last|only-|is\(|where\(|not\(|text-matches|near|above|below|left-of|right-of|parent|ancestor|following|preceding)` +
		`|^\[\s*(\d+|last\(\).*|position\(\).*)\s*\]$|^\[[\w-]+\s*[*^$~|]=|^\[.*(contains\(\s*@|starts-with\(|\sor\s|not\(|=\s*/)`)
	stateToken = lazy.Regexp(`^:(visible|checked|disabled|enabled|focus|empty|invalid|valid)$|^\[(aria-(checked|selected|expanded|pressed|invalid|disabled|current)|data-(state|status)|disabled|checked)\b`)
)

// addSelector breaks a CSS, XPath or text selector into criteria.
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
			l.target = len(l.criteria)
			text := strings.Trim(body, `"'`)
			l.criteria = append(l.criteria, criterion{by: byText, value: text, exact: text != body, pattern: strings.HasPrefix(body, "/")})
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
	next := true
	for _, token := range selectorToken().FindAllString(selector, -1) {
		if token == " " || token == ">" || token == "/" {
			next = true
			continue
		}
		if next {
			l.target, next = len(l.criteria), false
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
			inner := &locator{}
			inner.addTokens(token[len(":has("):])
			for _, c := range inner.criteria {
				c.inner = true
				l.criteria = append(l.criteria, c)
			}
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

var plainPattern = lazy.Regexp(`^/\^?((?:[^\\^$.*+?()\[\]{}|]|\\[^\w])+)\$?/[iu]*$`)

// plain is the text that a criterion looks for, as Playwright compares it.
func plain(c criterion) string {
	text := c.value
	if m := plainPattern().FindStringSubmatch(text); c.pattern && m != nil {
		text = strings.ReplaceAll(m[1], `\`, "")
	}
	return strings.ToLower(strings.Join(strings.Fields(text), " "))
}

func (c criterion) isWhole() bool {
	return c.exact && !c.pattern || c.pattern && strings.HasPrefix(c.value, "/^") && strings.Contains(c.value, "$/")
}

// compilePattern reads a JavaScript regular expression, or gives nil.
func compilePattern(literal string) *regexp.Regexp {
	end := strings.LastIndex(literal, "/")
	if end < 1 {
		return nil
	}
	source := literal[1:end]
	if strings.Contains(literal[end:], "i") {
		source = "(?i)" + source
	}
	pattern, _ := regexp.Compile(source)
	return pattern
}
