package evidence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

// Masking a shorter value wherever it occurs would wipe out ordinary words.
const (
	minPassword = 4
	minSecret   = 8
)

// secrets collects values that are known to be secret in one place, to mask them in every other.
type secrets map[string]bool

func (s secrets) add(value string, minLength int) {
	if value = strings.TrimSpace(value); len(value) >= minLength {
		s[value] = true
	}
}

// maxShared bounds the keys that are looked for in the evidence of other tests than their own.
// Each test of a large run has its own session, and such keys are masked by their shape as well.
const maxShared = 200

// merge moves secrets from other to s.
func (s secrets) merge(other secrets) {
	for _, value := range slices.Sorted(maps.Keys(other)) {
		if len(s) < maxShared || !slices.ContainsFunc(longWord().FindAllString(value, -1), opaque) {
			s[value] = true
			delete(other, value)
		}
	}
}

// addNamed takes a value if its name is sensitive, and the credential in it if it is like "Bearer x".
func (s secrets) addNamed(name, value string) {
	// In data, a plain "key" is an id.
	if !redact.SensitiveName(name) && (name == "key" || !redact.LikelySecret(name, value)) {
		s.addURL(value)
		return
	}
	if scheme, credential, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		value = credential
	}
	s.add(value, minSecret)
}

func (s secrets) addURL(address string) {
	if !strings.Contains(address, "://") || !strings.ContainsAny(address, "?#@") {
		return
	}
	parsed := parseURL(address)
	password, _ := parsed.User.Password()
	s.add(password, minSecret)
	s.addForm(parsed.RawQuery)
	s.addForm(parsed.Fragment)
}

func (s secrets) addForm(form string) {
	fields, _ := url.ParseQuery(form)
	for name, values := range fields {
		for _, value := range values {
			s.addNamed(name, value)
		}
	}
}

func (s secrets) addBody(body string) {
	var value any
	if json.Unmarshal([]byte(body), &value) == nil {
		s.addJSON("", value)
	} else {
		s.addForm(body)
	}
}

func (s secrets) addJSON(name string, value any) {
	switch v := value.(type) {
	case string:
		s.addNamed(name, v)
	case []any:
		for _, element := range v {
			s.addJSON(name, element)
		}
	case map[string]any:
		for key, element := range v {
			if content, ok := element.(string); ok && (name == "extraHTTPHeaders" && !plainHeader(key) || name == "cookies" && key == "value" || name == "env" && redact.KeyLike(content)) {
				s.add(content, minSecret)
			}
			s.addJSON(key, element)
		}
	}
}

// plainHeaders are the only ones whose values are shown.
var plainHeaders = []string{
	"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-length",
	"content-type", "date", "keep-alive", "retry-after", "transfer-encoding", "user-agent",
}

func plainHeader(name string) bool { return slices.Contains(plainHeaders, strings.ToLower(name)) }

// headerLine is a header in the call log of an API request.
var headerLine = lazy.Regexp(`(?m)^( +(?:- +)*)([\w-]+): (.+)$`)

func (s secrets) addAttempt(attempt *playwright.Attempt) {
	for _, e := range attempt.Errors {
		for _, header := range headerLine().FindAllStringSubmatch(e.Message, -1) {
			s.addNamed(header[2], header[3])
		}
	}
	for _, attachment := range attempt.Attachments {
		if strings.Contains(attachment.ContentType, "json") {
			s.addBody(string(attachment.Body))
		}
	}
}

func (s secrets) addTrace(trace *playwright.Trace) {
	for _, typed := range trace.Typed {
		if redact.MentionsSecret(typed.Name) {
			s.add(typed.Value, minPassword)
		}
	}
	for i := range trace.Requests {
		request := &trace.Requests[i]
		s.addURL(request.URL)
		s.addBody(request.Sent)
		s.addBody(request.Answer)
		for _, header := range request.Headers {
			s.addNamed(header.Name, header.Value)
		}
		for _, cookie := range request.Cookies {
			s.add(cookie.Value, minSecret)
		}
	}
	if trace.Page != nil {
		s.addPage(trace.Page, trace.TestID)
	}
}

func (s secrets) addPage(node *playwright.Node, testID string) {
	if a := node.Attributes; node.Tag == "input" {
		for _, value := range []string{a["value"], a["__playwright_value_"]} {
			if a["type"] == "password" {
				s.add(value, minPassword)
			} else if redact.SensitiveName(a["name"]) || redact.SensitiveName(a["id"]) || redact.LikelySecret(a["name"]+" "+a["id"], value) {
				s.add(value, minSecret)
			}
		}
	}
	for _, child := range node.Children {
		if shown := strings.TrimSpace(child.Text); child.Tag == "" && showsSecret(node, testID, shown) {
			s.add(shown, minSecret)
		}
		s.addPage(child, testID)
	}
}

// showsSecret recognises the one word in an element such as <code id="api-key">.
func showsSecret(node *playwright.Node, testID, shown string) bool {
	if len(shown) < minSecret || strings.Contains(shown, " ") || slices.Contains(controlTags, node.Tag) || node.Tag == "label" {
		return false
	}
	a := node.Attributes
	names := strings.Join([]string{a[testID], a["id"], a["aria-label"]}, " ")
	return redact.MentionsSecret(names) && !redact.MentionsSecret(shown) || redact.LikelySecret(names+" "+a["class"], shown)
}

func (s secrets) addSource(source string) {
	for _, piece := range scan(source).pieces {
		if piece.kind == literal && secretLiteral(source, piece) {
			s.add(piece.inner(source), minSecret)
		}
	}
}

// dotenvValue is the value at the start of the rest of a line, without its quotes or a comment.
var dotenvValue = lazy.Regexp(`^\s*(?:"([^"]*)"|'([^']*)'|(.*?))\s*(?:\s#.*)?$`)

// variable is from the environment or a .env file.
type variable struct{ name, value string }

// readVariables reads lines of NAME=value.
func readVariables(lines []string) (variables []variable) {
	for _, line := range lines {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		// Such variables as PWD and SSH_AUTH_SOCK hold paths.
		if value != "" && !strings.HasPrefix(value, "/") {
			variables = append(variables, variable{strings.TrimSpace(name), cmp.Or(firstGroup(dotenvValue(), value), value)})
		}
	}
	return variables
}

// masker masks the secrets, and the sensitive ones among variables.
// Variables are named apart, so that one more of them cannot renumber the rest and change a payload's hash.
func (s secrets) masker(variables []variable) *redact.Masker {
	named := map[string]string{}
	for i, value := range slices.Sorted(maps.Keys(s)) {
		named[fmt.Sprint("secret-", i+1)] = value
	}
	for _, v := range variables {
		name, found := v.name, secrets{}
		found.addNamed(name, v.value)
		for _, value := range slices.Sorted(maps.Keys(found)) {
			for named[name] != "" {
				name += "_"
			}
			if !s[value] {
				named[name] = value
			}
		}
	}
	return redact.New(named)
}

// addOdd takes the typed values that could be neither a word of a page nor a name in code.
func (s secrets) addOdd(typed secrets) {
	for value := range typed {
		if passwordLike(value) {
			s.add(value, minSecret)
		}
	}
}

var longWord = lazy.Regexp(`[\w+-]{16,}={0,2}`)

// longQueryValue is long enough to be a credential, whatever its name: ?code=, &sig=.
var longQueryValue = lazy.Regexp(`([?&#][\w.-]+=)[^&#\s"'<>\[\]{}()\x60]{8,}`)

// WithoutKeys withholds what is shaped like a key in any text, and counts it.
func WithoutKeys(s string) (string, int) {
	n := 0
	s = replace(longQueryValue(), s, func(m []string) string {
		n++
		return m[1] + withheld
	})
	return longWord().ReplaceAllStringFunc(s, func(word string) string {
		if !opaque(word) {
			return word
		}
		n++
		return withheld
	}), n
}

// opaque reports whether a long word looks like a key and not like a name.
func opaque(word string) bool {
	digits := len(word) - len(strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, word))
	if digits < 3 || !strings.ContainsFunc(word, unicode.IsLetter) {
		return false
	}
	if strings.ContainsFunc(word, unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower) {
		return true
	}
	return slices.ContainsFunc(strings.FieldsFunc(word, func(r rune) bool { return r == '-' || r == '_' }), func(part string) bool {
		return len(part) >= 12 && strings.ContainsFunc(part, unicode.IsDigit) && strings.ContainsFunc(part, unicode.IsLetter)
	})
}
