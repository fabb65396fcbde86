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

// secretSet collects values that are known to be secret in one place, to mask them in every other.
type secretSet map[string]bool

func (s secretSet) add(value string, minLength int) {
	value = strings.TrimSpace(value)
	if len(value) >= minLength {
		s[value] = true
	}
}

// maxShared bounds how many key-like secrets are masked in the whole run. The rest are masked in their own group
// only. Each test of a large run has its own session key, and such keys are also withheld by their shape.
const maxShared = 200

// merge moves secrets from other to s. Key-like secrets beyond maxShared stay in other.
func (s secretSet) merge(other secretSet) {
	for _, value := range slices.Sorted(maps.Keys(other)) {
		if len(s) < maxShared || !slices.ContainsFunc(longWord().FindAllString(value, -1), looksLikeKey) {
			s[value] = true
			delete(other, value)
		}
	}
}

// addNamed adds a value if its name is sensitive. Of a value such as "Bearer x" it adds only the credential.
func (s secretSet) addNamed(name, value string) {
	// In data, a plain "key" is an id.
	if !redact.SensitiveName(name) && (name == "key" || !redact.LikelySecret(name, value)) {
		s.addURL(value)
		return
	}
	if scheme, credential, ok := strings.Cut(value, " "); ok &&
		slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		value = credential
	}
	s.add(value, minSecret)
}

func (s secretSet) addURL(address string) {
	if !strings.Contains(address, "://") || !strings.ContainsAny(address, "?#@") {
		return
	}
	parsed := parseURL(address)
	password, _ := parsed.User.Password()
	s.add(password, minSecret)
	s.addForm(parsed.RawQuery)
	s.addForm(parsed.Fragment)
}

func (s secretSet) addForm(form string) {
	fields, _ := url.ParseQuery(form)
	for name, values := range fields {
		for _, value := range values {
			s.addNamed(name, value)
		}
	}
}

func (s secretSet) addBody(body string) {
	var value any
	if json.Unmarshal([]byte(body), &value) == nil {
		s.addJSON("", value)
	} else {
		s.addForm(body)
	}
}

func (s secretSet) addJSON(name string, value any) {
	switch v := value.(type) {
	case string:
		s.addNamed(name, v)
	case []any:
		for _, element := range v {
			s.addJSON(name, element)
		}
	case map[string]any:
		for key, element := range v {
			if content, ok := element.(string); ok && isSecretSetting(name, key, content) {
				s.add(content, minSecret)
			}
			s.addJSON(key, element)
		}
	}
}

// isSecretSetting recognises the places in a Playwright config that hold secrets under any key.
func isSecretSetting(parent, key, value string) bool {
	switch parent {
	case "extraHTTPHeaders":
		return !isPlainHeader(key)
	case "cookies":
		return key == "value"
	case "env":
		return redact.KeyLike(value)
	}
	return false
}

// plainHeaders are the only ones whose values are shown.
var plainHeaders = []string{
	"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-length",
	"content-type", "date", "keep-alive", "retry-after", "transfer-encoding", "user-agent",
}

func isPlainHeader(name string) bool { return slices.Contains(plainHeaders, strings.ToLower(name)) }

// headerLine is a header in the call log of an API request.
var headerLine = lazy.Regexp(`(?m)^( +(?:- +)*)([\w-]+): (.+)$`)

func (s secretSet) addAttempt(attempt *playwright.Attempt) {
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

func (s secretSet) addTrace(trace *playwright.Trace) {
	for _, typed := range trace.Typed {
		if redact.MentionsSecret(typed.Name) {
			s.add(typed.Value, minPassword)
		}
	}
	for i := range trace.Requests {
		request := &trace.Requests[i]
		s.addURL(request.URL)
		s.addBody(request.RequestBody)
		s.addBody(request.ResponseBody)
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

func (s secretSet) addPage(node *playwright.Node, testID string) {
	if a := node.Attributes; node.Tag == "input" {
		for _, value := range []string{a["value"], a["__playwright_value_"]} {
			if a["type"] == "password" {
				s.add(value, minPassword)
			} else if redact.SensitiveName(a["name"]) || redact.SensitiveName(a["id"]) ||
				redact.LikelySecret(a["name"]+" "+a["id"], value) {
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
	if len(shown) < minSecret || strings.Contains(shown, " ") ||
		slices.Contains(controlTags, node.Tag) || node.Tag == "label" {
		return false
	}
	a := node.Attributes
	names := strings.Join([]string{a[testID], a["id"], a["aria-label"]}, " ")
	return redact.MentionsSecret(names) && !redact.MentionsSecret(shown) ||
		redact.LikelySecret(names+" "+a["class"], shown)
}

func (s secretSet) addSource(source string) {
	for _, piece := range scan(source).tokens {
		if piece.kind == literal && isSecretLiteral(source, piece) {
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
			variables = append(variables, variable{strings.TrimSpace(name), cmp.Or(firstSubmatch(dotenvValue(), value), value)})
		}
	}
	return variables
}

// masker returns a masker for the secrets and the sensitive variables. A variable's mask has its name and no
// number, so that one more variable cannot renumber the other masks and change a payload's hash.
func (s secretSet) masker(variables []variable) *redact.Masker {
	named := map[string]string{}
	for i, value := range slices.Sorted(maps.Keys(s)) {
		named[fmt.Sprint("secret-", i+1)] = value
	}
	for _, v := range variables {
		name, found := v.name, secretSet{}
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

// addPasswordLike adds the typed values that look like passwords, and so are unlikely to be a word on a page or
// a name in code.
func (s secretSet) addPasswordLike(typed secretSet) {
	for value := range typed {
		if looksLikePassword(value) {
			s.add(value, minSecret)
		}
	}
}

var longWord = lazy.Regexp(`[\w+-]{16,}={0,2}`)

// longQueryValue matches a query value that is long enough to be a credential, whatever its name, as in ?code= or
// &sig=.
var longQueryValue = lazy.Regexp(`([?&#][\w.-]+=)[^&#\s"'<>\[\]{}()\x60]{8,}`)

// WithoutKeys withholds what is shaped like a key in any text, and counts it.
func WithoutKeys(s string) (string, int) {
	n := 0
	s = replaceSubmatches(longQueryValue(), s, func(m []string) string {
		n++
		return m[1] + withheld
	})
	return longWord().ReplaceAllStringFunc(s, func(word string) string {
		if !looksLikeKey(word) {
			return word
		}
		n++
		return withheld
	}), n
}

// looksLikeKey reports whether a long word looks like a key and not like a name.
func looksLikeKey(word string) bool {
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
	return slices.ContainsFunc(strings.FieldsFunc(word, func(r rune) bool { return r == '-' || r == '_' }),
		func(part string) bool {
			return len(part) >= 12 && strings.ContainsFunc(part, unicode.IsDigit) && strings.ContainsFunc(part, unicode.IsLetter)
		})
}
