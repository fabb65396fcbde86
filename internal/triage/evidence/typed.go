package evidence

import (
	"cmp"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

// No label tells a password from a street, so whatever a test typed is masked wherever it shows.
// A trace lists those values. Without one, so is whatever the test may have typed.

// spelled is what some test code holds, by what may become of it.
type spelled struct {
	typed, unproven secrets
	// names are the code's own words: identifiers, and the roles in its locators.
	names map[string]bool
	// shown joins its harmless values.
	shown string
}

// readSpelled follows values one step, by name: a string or a variable is typed if a typing call mentions its name.
func readSpelled(contents []*scanned, variables []variable) *spelled {
	s := &spelled{typed: secrets{}, unproven: secrets{}, names: map[string]bool{}}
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
	s.shown = shown.String()
	return s
}

// fieldContents are the ways in which an error quotes what a field holds. The middle group is the value.
var (
	fieldContents = lazy.Regexp(`(?m)(- (?:fill|type|pressSequentially|insertText|elementHandle\.\w+)\(")((?s:.*?))("\)$)|( value=")([^"]+)(")` +
		`|(<(?:textarea|\w+[^<>]* contenteditable)[^<>]*>)([^<]+)(<)|(- (?:textbox|searchbox|spinbutton|combobox)(?: "[^"]*")?(?: \[[^\]]*\])*: )(.+)()$`)
	comparedValues = lazy.Regexp(`(?m)(^(?:Expected|Received)[\w ]*: +(?:not )?["/])(.+)(["/]\w*$)|(unexpected value ")((?s:.+?))("$)|(^(?:[-+] |  ))([^-\s].*)()$`)
	diffHeading    = lazy.Regexp(`^(?:Expected|Received) +[-+] \d+$`)
	readsField     = lazy.Regexp(`toHaveValues?\(|inputValue\(`)
)

func comparesField(e playwright.Error) bool {
	return readsField().MatchString(e.Message) || slices.ContainsFunc(e.Frame, readsField().MatchString)
}

// replaceFields gives an error's message with something else for what fields hold.
func replaceFields(e playwright.Error, with func(value string) string) string {
	swap := func(m []string) string {
		for i := 1; i < len(m); i += 3 {
			if m[i] != "" && m[i+1] != "" && !diffHeading().MatchString(m[i+1]) {
				return m[i] + with(m[i+1]) + m[i+2]
			}
		}
		return m[0]
	}
	message := replace(fieldContents(), e.Message, swap)
	if comparesField(e) {
		message = replace(comparedValues(), message, swap)
	}
	return message
}

// learnTyped notes what the failure's own errors, snapshot and trace show to have been in a field.
func (f *failure) learnTyped(attempt *playwright.Attempt, snapshot string, trace *playwright.Trace) {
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

// textSought is the part of a locator that looks for text, which may well be text that the test typed.
var textSought = lazy.Regexp(`(?:getByText\(|[hH]as(?:Not)?-?[tT]ext|text=).*`)

// suspect stands in for a missing trace. It takes the code's typed values, those of its
// unproven ones that the run repeats, and any word of the run's that looks like a password.
func (f *failure) suspect(attempt *playwright.Attempt, snapshot string) {
	code := f.code
	maps.Copy(f.typed, code.typed)
	var run strings.Builder
	for _, e := range attempt.Errors {
		run.WriteString(e.Message + "\n")
	}
	run.WriteString(snapshot + "\n" + printed(attempt))
	said, naming := run.String(), textSought().ReplaceAllString(f.chain, "")
	all := said + code.shown + strings.Join(f.test.Title, "\n")
	for value := range code.unproven {
		if !code.names[value] && !hasWord(naming, value) && slices.ContainsFunc(spellings(value), func(s string) bool { return strings.Contains(all, s) }) {
			f.suspected.add(value, minPassword)
		}
	}
	for _, word := range token().FindAllString(machinery().ReplaceAllString(said, " "), -1) {
		if word = strings.Trim(word, ".,:"); passwordLike(word) && !code.names[word] && !strings.Contains(code.shown, word) && !strings.Contains(naming, word) {
			f.suspected.add(word, minPassword)
		}
	}
}

var (
	token = lazy.Regexp(`[\p{Latin}\d!#$%&*+,.:=?@^_~-]+`)
	// machinery is Playwright's and Node's own wording, and the names of controls, which a repair needs.
	machinery = lazy.Regexp(`(?m)\S*/[^\s/]+/\S*|[\w.]+\(|\w*Error\b|^[\w: ]*?\w+\.\w+: |expect\.\w+|net::\w+|\b\d+m?s\b|\[\w+=\w+\]|<\w[^<>]*>|\(reading '\w+'\)|` +
		`^ *- '?(?:button|link|textbox|searchbox|checkbox|radio|combobox|tab|menuitem) "[^"]*"|^ *- /url: .*|^ +(?:- +)*[\w-]+: .*\d\.\d.*`)
	oddity = lazy.Regexp(`\pL.*\d|\d.*\pL|\p{Ll}\p{Lu}|\pL[!#$%&*+=?@^~]+\pL|^\d+$`)
)

// passwordLike is true of one word that is neither a word of a language nor a short number.
func passwordLike(word string) bool {
	const shortest = 6
	return len(word) >= shortest && !strings.ContainsAny(word, " \n") && oddity().MatchString(word)
}

func spellings(value string) []string {
	quoted := strconv.Quote(value)
	return slices.Compact([]string{value, quoted[1 : len(quoted)-1], strings.ReplaceAll(value, "'", `\'`), url.QueryEscape(value), html.EscapeString(value)})
}

// replaceWord replaces word where no ASCII letter or digit runs on from it.
func replaceWord(s, word, with string) (string, int) {
	joined := func(i int) bool {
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
		if from = start + 1; (!joined(start-1) || !joined(start)) && (!joined(end) || !joined(end-1)) && !insideMark(s, start) {
			out.WriteString(s[done:start] + with)
			done, from, n = end, end, n+1
		}
	}
	if n == 0 {
		return s, 0
	}
	return out.String() + s[done:], n
}

func insideMark(s string, i int) bool {
	open := strings.LastIndexAny(s[:i], "[] ")
	return open >= 0 && strings.HasPrefix(s[open:], "[masked:")
}

func hasWord(s, word string) bool {
	_, n := replaceWord(s, word, "")
	return n > 0
}

// longestFirst keeps a value from breaking up a longer one that holds it.
func (s secrets) longestFirst() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
}

// groupMasker hides the run's secrets and those of one group. One value has one label throughout the group.
type groupMasker struct {
	long *redact.Masker
	// short values are masked only as whole words. Each is followed by its mask.
	short [][2]string
}

func newGroupMasker(shared *redact.Masker, members []*failure) groupMasker {
	sessions, values := secrets{}, secrets{}
	for _, f := range members {
		maps.Copy(sessions, f.secrets)
		maps.Copy(values, f.typed)
		maps.Copy(values, f.suspected)
	}
	var own redact.Learned
	m := groupMasker{long: new(*shared).With(&own)}
	for i, value := range sessions.longestFirst() {
		own.Add(fmt.Sprint("session-", i+1), value)
	}
	for i, value := range values.longestFirst() {
		label := fmt.Sprint("typed-", i+1)
		if len(value) >= minSecret {
			own.Add(label, value)
			continue
		}
		for _, spelling := range spellings(value) {
			m.short = append(m.short, [2]string{spelling, "[masked:" + label + "]"})
		}
	}
	return m
}

// count masks text from the run, and says how many masks it made.
func (m groupMasker) count(s string) (string, int) {
	// Colour codes go first: they split values.
	masked, n := m.long.Count(text.Clean(s))
	for _, pair := range m.short {
		var more int
		masked, more = replaceWord(masked, pair[0], pair[1])
		n += more
	}
	masked, keys := WithoutKeys(masked)
	return masked, n + keys
}

func (m groupMasker) mask(s string) string {
	masked, _ := m.count(s)
	return masked
}

// maskTitle spares the plain words that are only suspected: a title must still tell its test from the others.
func (f *failure) maskTitle(title string) string {
	for _, value := range slices.Concat(f.typed.longestFirst(), f.suspected.longestFirst()) {
		if f.typed[value] || passwordLike(value) {
			title, _ = replaceWord(title, value, "[masked:typed]")
		}
	}
	return title
}
