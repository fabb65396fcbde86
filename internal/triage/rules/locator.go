package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// locator is what a locator expression looks for, with constants and page
// objects resolved.
type locator struct {
	// root is the page that the chain starts from.
	root *node
	// indirect means that root lies behind a page object or a function.
	indirect bool
	criteria []criterion
	// target is the index of the first criterion about the element itself;
	// those before it describe what it lies in.
	target int
	// inputs are the parts that are only known when the test runs.
	inputs []*node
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

func (l *locator) key() string { return fmt.Sprint(l.criteria) }

func (l *locator) where(keep func(criterion) bool) []criterion {
	return slices.DeleteFunc(slices.Clone(l.criteria), func(c criterion) bool { return !keep(c) })
}

func (l *locator) by(way string) []criterion {
	return l.where(func(c criterion) bool { return c.by == way })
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

// locator describes n, or is nil if n is not known to be a locator.
func (s *suite) locator(n *node) *locator { return s.evaluator().locator(n) }

func (e *evaluator) locator(n *node) *locator {
	call := e.value(n)
	method := call.method()
	if !locatorSteps[method] || e.steps >= maxSteps || slices.ContainsFunc(call.args(), func(a *node) bool { return a.is(kSpread) }) {
		return nil
	}
	l := e.locator(call.receiver())
	if l == nil {
		if !locatorStarts[method] && !e.refinesUnknown(call) {
			return nil
		}
		l = &locator{root: call.receiver()}
	}
	if call != n && (call.enclosing(kClass) != n.enclosing(kClass) || call.file != n.file || !n.is(kIdent)) {
		l.indirect = true
	}
	e.addStep(l, method, call.args())
	return l
}

// refinesUnknown recognises row.first() and row.filter({...}) on a parameter.
func (e *evaluator) refinesUnknown(call *node) bool {
	if len(e.definitions(call.method())) > 0 || call.method() == "describe" {
		return false
	}
	return call.method() != "filter" || len(call.args()) == 1 && e.value(call.kids[1]).is(kObject)
}

// selector describes the older form, page.click(selector), which takes the first match.
func (e *evaluator) selector(call *node) *locator {
	l := &locator{root: call.receiver()}
	e.addStep(l, "locator", call.kids[1:2])
	l.add(byGuess, "a page method, which takes the first match")
	return l
}

var stepCriteria = map[string]string{
	"getByTestId": byTestID, "getByRole": byRole, "getByText": byText, "frameLocator": byFrame,
	"getByLabel": byLabel, "getByPlaceholder": byLabel, "getByAltText": byLabel, "getByTitle": byLabel,
}

func (e *evaluator) addStep(l *locator, method string, args []*node) {
	first := len(l.criteria)
	switch {
	case method == "filter":
		e.addOptions(l, args, first)
	case method == "and" && len(args) == 1:
		e.addNested(l, args[0])
	case locatorStarts[method] && len(args) > 0:
		l.target = first
		switch {
		case method != "locator":
			e.addCriterion(l, stepCriteria[method], args[0])
		case e.locator(args[0]) != nil:
			e.addNested(l, args[0])
		default:
			selector, inputs := e.text(args[0])
			l.inputs = append(l.inputs, inputs...)
			l.addSelector(selector)
		}
		e.addOptions(l, args[1:], first)
	default:
		described := e.describe(l, args)
		switch method {
		case "describe":
		case "contentFrame":
			l.add(byFrame, "")
		default:
			l.add(byGuess, "."+method+"("+described+")")
		}
	}
}

func (e *evaluator) addCriterion(l *locator, by string, n *node) {
	value, inputs := e.text(n)
	l.inputs = append(l.inputs, inputs...)
	l.criteria = append(l.criteria, criterion{by: by, value: value, pattern: e.value(n).is(kRegex)})
}

func (e *evaluator) addNested(l *locator, n *node) {
	if inner := e.locator(n); inner != nil {
		l.criteria = append(l.criteria, inner.criteria...)
		l.inputs = append(append(l.inputs, inner.inputs...), inner.root)
		return
	}
	e.addCriterion(l, byCSS, n)
}

// describe prints arguments that are only ever compared.
func (e *evaluator) describe(l *locator, args []*node) string {
	var parts []string
	for _, arg := range args {
		inner := &locator{}
		e.addNested(inner, arg)
		l.inputs = append(l.inputs, inner.inputs...)
		for _, c := range inner.criteria {
			parts = append(parts, c.value)
		}
	}
	return strings.Join(parts, " ")
}

// addOptions adds a step's options; the step's criteria start at first.
func (e *evaluator) addOptions(l *locator, args []*node, first int) {
	for _, arg := range args {
		options := e.value(arg)
		if !options.is(kObject) || !every(options.kids, func(p *node) bool { return p.is(kProp) && p.mark == "" }) {
			l.inputs = append(l.inputs, options)
			l.add(byGuess, "options that are not spelled out")
			continue
		}
		exact := false
		for _, p := range options.kids {
			switch value := p.kids[0]; p.text {
			case "name":
				e.addCriterion(l, byName, value)
			case "hasText":
				e.addCriterion(l, byFilter, value)
			case "has":
				start := len(l.criteria)
				e.addNested(l, value)
				for i := start; i < len(l.criteria); i++ {
					l.criteria[i].inner = true
				}
			case "exact":
				if exact = e.value(value).is(kKeyword, "true"); !exact {
					l.add(byGuess, "exact: "+e.describe(l, p.kids))
				}
			case "includeHidden", "hasNot", "hasNotText":
				l.add(byGuess, p.text+": "+e.describe(l, p.kids))
			default:
				l.add(byState, p.text+": "+e.describe(l, p.kids))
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
