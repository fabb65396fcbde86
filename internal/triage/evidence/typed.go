package evidence

import (
	"cmp"
	"fmt"
	"html"
	"index/suffixarray"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

// A field's label does not show whether it takes a password, so every value that a test typed is masked
// wherever it occurs. A trace lists those values. Without a trace, every value that the test may have
// typed is masked.

// codeValues holds the values in a test's code, sorted by their use.
type codeValues struct {
	typed, unproven secretSet
	// unprovenPieces indexes the unproven values that are neither names nor paths.
	unprovenPieces func() *suffixarray.Index
	// names are the code's identifiers, and the roles in its locators.
	names map[string]bool
	// harmless is the harmless values, one to a line.
	harmless string
	// typesVariable is true if the code may type something other than a literal.
	typesVariable bool
	// unknownInput names a source of values that cannot be read here, if the code has one.
	unknownInput string
}

// classifyValues sorts the values of the files and variables. It follows one assignment: a value counts as typed if a
// typing call mentions the name that it is assigned to.
func classifyValues(contents []*scanResult, variables []variable) *codeValues {
	s := &codeValues{typed: secretSet{}, unproven: secretSet{}, names: map[string]bool{}}
	typedNames := map[string]bool{}
	for _, file := range contents {
		maps.Copy(s.names, file.names)
		maps.Copy(typedNames, file.typedNames)
	}
	var shown strings.Builder
	for _, file := range contents {
		for _, v := range file.values {
			switch {
			case v.use == harmless:
				shown.WriteString(v.text + "\n")
			case v.use == typed, slices.ContainsFunc(v.names, func(name string) bool { return typedNames[name] }):
				s.typed.add(v.text, minPassword)
			default:
				s.unproven.add(v.text, minPassword)
			}
		}
	}
	for _, v := range variables {
		if typedNames[v.name] || s.typed[v.name] {
			s.typed.add(v.value, minPassword)
		} else if (s.names[v.name] || s.unproven[v.name]) && !addressLike().MatchString(v.value) {
			s.unproven.add(v.value, minPassword)
		}
	}
	s.unprovenPieces = sync.OnceValue(func() *suffixarray.Index {
		values := maps.Clone(s.unproven)
		maps.DeleteFunc(values, func(value string, _ bool) bool { return s.names[value] || pathShape().MatchString(value) })
		return indexPieces(values)
	})
	s.harmless = shown.String()
	s.typesVariable = len(typedNames) > 0
	return s
}

// fieldContents and comparedValues match the ways in which an error quotes a field's value.
// Each alternative has three groups, and the middle one is the value.
var (
	fieldContents = lazy.Regexp(
		`(?m)(- (?:fill|type|pressSequentially|insertText|elementHandle\.\w+)\(")((?s:.*?))("\)$)|( value=")([^"]+)(")` +
			`|(<(?:textarea|\w+[^<>]* contenteditable)[^<>]*>)([^<]+)(<)|(- (?:textbox|searchbox|spinbutton|combobox)(?: "[^"]*")?(?: \[[^\]]*\])*: )(.+)()$`,
	)
	comparedValues = lazy.Regexp(
		`(?m)(^(?:Expected|Received)[\w ]*: +(?:not )?["/])(.+)(["/]\w*$)|(unexpected value ")((?s:.+?))("$)|(^(?:[-+] |  ))([^-\s].*)()$`,
	)
	diffHeading = lazy.Regexp(`^(?:Expected|Received) +[-+] \d+$`)
	readsField  = lazy.Regexp(`toHaveValues?\(|inputValue\(`)
)

func comparesField(e playwright.Error) bool {
	return readsField().MatchString(e.Message) || slices.ContainsFunc(e.Frame, readsField().MatchString)
}

// replaceFields returns an error's message with each field value replaced by the result of with.
func replaceFields(e playwright.Error, with func(value string) string) string {
	swap := func(m []string) string {
		for i := 1; i < len(m); i += 3 {
			if m[i] != "" && m[i+1] != "" && !diffHeading().MatchString(m[i+1]) {
				return m[i] + with(m[i+1]) + m[i+2]
			}
		}
		return m[0]
	}
	message := replaceSubmatches(fieldContents(), e.Message, swap)
	if comparesField(e) {
		message = replaceSubmatches(comparedValues(), message, swap)
	}
	return message
}

// collectTyped adds to f.typed the field values in the failure's errors, snapshot and trace.
func (f *failure) collectTyped(attempt *playwright.Attempt, snapshot string, trace *playwright.Trace) {
	learn := func(value string) string {
		if plain, err := strconv.Unquote(value); err == nil {
			value = plain
		}
		f.typed.add(value, minPassword)
		f.typed.add(unescape.Replace(value), minPassword)
		return ""
	}
	for _, e := range attempt.Errors {
		replaceFields(e, learn)
	}
	replaceValues(snapshot, learn)
	if trace != nil {
		for _, field := range trace.Typed {
			f.typed.add(field.Value, minPassword)
		}
	}
}

var passwordShape = lazy.Regexp(`\pL.*\d|\d.*\pL|\p{Ll}\p{Lu}|\pL[!#$%&*+=?@^~]+\pL|^\d+$`)

// looksLikePassword reports whether word is a single word that is neither natural language nor a short number.
func looksLikePassword(word string) bool {
	const shortest = 6
	return len(word) >= shortest && !strings.ContainsAny(word, " \n") && passwordShape().MatchString(word)
}

// escapedForms returns value as it stands, and as it is escaped in strings, URLs and HTML.
func escapedForms(value string) []string {
	quoted := strconv.Quote(value)
	return slices.Compact([]string{
		value, quoted[1 : len(quoted)-1], strings.ReplaceAll(value, "'", `\'`),
		url.QueryEscape(value), html.EscapeString(value),
	})
}

// replaceWord replaces word wherever it is not part of a longer run of ASCII letters and digits, nor inside a
// mask. It also returns the number of replacements.
func replaceWord(s, word, with string) (string, int) {
	alphanumeric := func(i int) bool {
		return i >= 0 && i < len(s) && ('a' <= s[i]|0x20 && s[i]|0x20 <= 'z' || '0' <= s[i] && s[i] <= '9')
	}
	var out strings.Builder
	done, n := 0, 0
	for from := 0; word != ""; {
		i := strings.Index(s[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		startsWord := !alphanumeric(start-1) || !alphanumeric(start)
		endsWord := !alphanumeric(end) || !alphanumeric(end-1)
		if !startsWord || !endsWord || insideMask(s, start) {
			from = start + 1
			continue
		}
		out.WriteString(s[done:start] + with)
		done, from = end, end
		n++
	}
	if n == 0 {
		return s, 0
	}
	return out.String() + s[done:], n
}

func insideMask(s string, i int) bool {
	open := strings.LastIndexAny(s[:i], "[] ")
	return open >= 0 && strings.HasPrefix(s[open:], "[masked:")
}

func hasWord(s, word string) bool {
	_, n := replaceWord(s, word, "")
	return n > 0
}

// longestFirst returns the values in the order for masking, so that a short value cannot break up a longer one
// that contains it.
func (s secretSet) longestFirst() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
}

// groupMasker hides the run's secrets and those of one group. One value has one label throughout the group.
type groupMasker struct {
	long *redact.Masker
	// short pairs each short value with its mask. These values are masked only as whole words.
	short  [][2]string
	pieces []pieceMasker
}

func newGroupMasker(shared *redact.Masker, members []*failure) groupMasker {
	sessions, values := secretSet{}, secretSet{}
	for _, f := range members {
		maps.Copy(sessions, f.secrets)
		maps.Copy(values, f.typed)
		maps.Copy(values, f.suspected)
	}
	var own redact.Learned
	m := groupMasker{long: new(*shared).With(&own), pieces: pieceMaskers(members)}
	for i, value := range sessions.longestFirst() {
		own.Add(fmt.Sprint("session-", i+1), value)
	}
	for i, value := range values.longestFirst() {
		label := fmt.Sprint("typed-", i+1)
		if len(value) >= minSecret {
			own.Add(label, value)
			continue
		}
		for _, spelling := range escapedForms(value) {
			m.short = append(m.short, [2]string{spelling, "[masked:" + label + "]"})
		}
	}
	return m
}

// maskAndCount masks text from the run, and says how many masks it made.
func (m groupMasker) maskAndCount(s string) (string, int) {
	// Colour codes are removed first, because one could split a value.
	masked, n := m.long.Count(text.Clean(s))
	for _, pair := range m.short {
		var more int
		masked, more = replaceWord(masked, pair[0], pair[1])
		n += more
	}
	masked, keys := WithoutKeys(masked)
	for _, pieces := range m.pieces {
		var more int
		masked, more = pieces.maskAndCount(masked)
		n += more
	}
	return masked, n + keys
}

func (m groupMasker) mask(s string) string {
	masked, _ := m.maskAndCount(s)
	return masked
}

const titleMask = "[masked:typed]"

// maskTitle masks typed values in a test's title. It keeps plain words that are only suspected, because the title
// must still tell the test from the others, unless they may come from an unknown input.
func (f *failure) maskTitle(title string) string {
	for _, value := range slices.Concat(f.typed.longestFirst(), f.suspected.longestFirst()) {
		fromData := f.masksUnknownWords && f.codeValues.unknownInput != missingSource &&
			!hasWord(f.codeValues.harmless, value)
		if f.typed[value] || fromData || looksLikePassword(value) {
			title, _ = replaceWord(title, value, titleMask)
		}
	}
	return title
}
