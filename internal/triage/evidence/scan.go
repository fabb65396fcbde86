package evidence

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
)

type tokenKind int

const (
	comment tokenKind = iota
	// literal is a string or a regular expression.
	literal
	// number has enough digits to be a PIN.
	number
)

// sourceToken is a comment or a value in JavaScript or TypeScript, with its delimiters.
type sourceToken struct {
	kind       tokenKind
	start, end int
	call       call
}

// call is the innermost call that a sourceToken is an argument of. A function's body is outside every call.
type call struct {
	receiver, name string
	argument       int
	// nested is true within an object or a list. inTyping is true within a value that an outer call types.
	nested, inTyping bool
}

func (p sourceToken) inner(source string) string {
	if p.kind == number {
		return source[p.start:p.end]
	}
	return strings.TrimSuffix(source[p.start+1:p.end], source[p.start:p.start+1])
}

// scanResult is the result of scanning some source.
type scanResult struct {
	tokens []sourceToken
	// names are all the identifiers, and typedNames are those within a value that is typed.
	names, typedNames map[string]bool
	// values is filled in by readValues.
	values []codeValue
}

// scan finds comments and values. Unlike a parser, it accepts any fragment, such as a report's code frame.
func scan(source string) *scanResult {
	s := &scanResult{names: map[string]bool{}, typedNames: map[string]bool{}}
	previous := byte('\n')
	calls := []call{{}}
	var receiver, name string
	for i := 0; i < len(source); {
		rest := source[i:]
		length := 1
		within := calls[len(calls)-1]
		add := func(kind tokenKind) { s.tokens = append(s.tokens, sourceToken{kind, i, i + length, within}) }
		switch c := rest[0]; {
		// A line that starts with a star means that the fragment began inside a block comment.
		case strings.HasPrefix(rest, "//"), c == '*' && previous == '\n':
			length = lengthBefore(rest, "\n")
			add(comment)
		case strings.HasPrefix(rest, "/*"):
			length = min(len(rest), 4+lengthBefore(rest[2:], "*/"))
			add(comment)
		case c == '\'' || c == '"' || c == '`' || c == '/' && strings.IndexByte("(,=:[!&|?\n", previous) >= 0:
			length = quotedLength(rest, 0)
			previous = c
			name = ""
			add(literal)
		case isNameByte(c):
			for length < len(rest) && isNameByte(rest[length]) {
				length++
			}
			receiver = ""
			if previous == '.' {
				receiver = name
			}
			name = rest[:length]
			previous = c
			s.names[name] = true
			if within.isTyping() {
				s.typedNames[name] = true
			}
			if length >= minPassword && '0' <= c && c <= '9' {
				add(number)
			}
		case c != ' ' && c != '\t' && c != '\r':
			calls = updateCallStack(calls, c, previous, call{receiver: receiver, name: name})
			previous = c
			if c != '.' {
				name = ""
			}
		}
		i += length
	}
	return s
}

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// updateCallStack returns the stack of open calls after a punctuation mark. A parenthesis opens a call of callee.
func updateCallStack(calls []call, mark, previous byte, callee call) []call {
	top := &calls[len(calls)-1]
	switch {
	case mark == '(':
		callee.inTyping = top.isTyping()
		return append(calls, callee)
	case mark == '[', mark == '{' && strings.IndexByte("(,:[?\n", previous) >= 0:
		inner := *top
		inner.nested = true
		return append(calls, inner)
	case mark == '{':
		return append(calls, call{})
	case strings.IndexByte(")]}", mark) >= 0 && len(calls) > 1:
		return calls[:len(calls)-1]
	case mark == ',' && !top.nested:
		top.argument++
	}
	return calls
}

// codeValue is a string or a number in test code, with the names that it is given.
type codeValue struct {
	text  string
	use   valueUse
	names []string
}

// scanValues scans source, and also works out the use of each value.
func scanValues(source string) *scanResult {
	s := scan(source)
	for _, p := range s.tokens {
		if p.kind == comment {
			continue
		}
		v := codeValue{use: p.use(source)}
		if v.use == unproven {
			v.names = assignedTo().FindStringSubmatch(p.textBefore(source))
		} else if p.call.name == "getByRole" && p.call.argument == 0 {
			s.names[p.inner(source)] = true
		}
		for _, part := range p.texts(source) {
			v.text = part
			s.values = append(s.values, v)
		}
	}
	return s
}

func lengthBefore(s, end string) int {
	before, _, _ := strings.Cut(s, end)
	return len(before)
}

// maxTemplateDepth bounds the templates within templates.
const maxTemplateDepth = 8

// quotedLength measures a string or a regular expression. Only a template goes on past its line.
func quotedLength(s string, depth int) int {
	inCode := false
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[0] == '`' && strings.HasPrefix(s[i:], "${"):
			inCode = depth < maxTemplateDepth
		case inCode && s[i] == '}':
			inCode = false
		case inCode && s[i] == '`':
			i += quotedLength(s[i:], depth+1) - 1
		case s[i] == s[0]:
			return i + 1
		case s[i] == '\n' && s[0] != '`':
			return i
		}
	}
	return len(s)
}

// lookBehind is how far before a string its name is looked for.
const lookBehind = 200

var (
	assignedTo   = lazy.Regexp(`([\w$-]+)['"\]]*\s*(?::\s*string\s*=|[:=]|\?\?|\|\|)\s*(?:([\w$.]+)\s*(?:\?\?|\|\|)\s*)?$`)
	typedInto    = lazy.Regexp(`(?:(.*)\s*\.(?:fill|type|pressSequentially)\(|\.(?:fill|type)\((.*),)\s*$`)
	selectorLike = lazy.Regexp(`^(?:[#.][a-zA-Z_-]+|\w*\[[^]]+\])$`)
	locatorCall  = lazy.Regexp(`(?:getBy\w+|[lL]ocator)\([^()]*$`)
	// statementHead is the line so far, with those before it that end in the middle of a value.
	statementHead = lazy.Regexp(`(?:[^\n;]*(?:[=\[(+?:]|['"],)\s*\n)*[^\n;]*$`)
	signInCall    = lazy.Regexp(`(?i)(?:log_?in|sign_?in|authenticate)\w*\([^()]*,\s*$`)
)

// isSecretLiteral reports whether a string is given a sensitive name, typed into a sensitive field or passed to
// a sign-in.
func isSecretLiteral(source string, p sourceToken) bool {
	if source[p.start] == '`' && strings.Contains(p.inner(source), "${") {
		return false
	}
	// A page object's password: '#password' is a selector.
	if inner := p.inner(source); selectorLike().MatchString(inner) && redact.MentionsSecret(inner) {
		return false
	}
	before := p.textBefore(source)
	names := assignedTo().FindStringSubmatch(before)
	return names != nil && slices.ContainsFunc(names[1:], redact.SensitiveName) ||
		redact.MentionsSecret(firstSubmatch(typedInto(), before)) || signInCall().MatchString(before) ||
		redact.KeyLike(p.inner(source)) && !locatorCall().MatchString(before) &&
			redact.LikelySecret(statementHead().FindString(before), p.inner(source))
}

// rewriteTokens replaces each comment, and the text between the quotes of each value, with the result of with. Every
// line keeps its number.
func rewriteTokens(source string, with func(p sourceToken) (replacement string, changed bool)) string {
	var out strings.Builder
	done := 0
	for _, p := range scan(source).tokens {
		replacement, changed := with(p)
		if !changed {
			continue
		}
		if quote := source[p.start : p.start+1]; p.kind == literal {
			replacement = quote + replacement + quote
		}
		lost := strings.Count(source[p.start:p.end], "\n") - strings.Count(replacement, "\n")
		out.WriteString(source[done:p.start] + replacement + strings.Repeat("\n", max(0, lost)))
		done = p.end
	}
	return out.String() + source[done:]
}

// withheldText returns the text that replaces p when it is withheld.
func (p sourceToken) withheldText() string {
	if p.kind == comment {
		return withheldComment
	}
	return withheld
}
