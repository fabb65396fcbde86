package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const (
	// A value shorter than minInsideWord is masked only as a whole word, or it would match all over ordinary text.
	minInsideWord = 4
	// A line of a multi-line value is masked on its own only if it has at least minLine bytes.
	minLine = 8
	// A base64 or hex form shorter than minEncoded would match by chance.
	minEncoded = 6
	anchorSize = 8
	// Past maxPatternSize, a pattern allows only the common escapes, or a long value's would be too large to compile.
	maxPatternSize = 256 << 10
)

// secret is one known value, ready to be found.
type secret struct {
	// label is what its masks show: its name, or a rule's label if it is only part of a variable's value.
	name, label string
	// patterns match the value, and each line of it, however it is escaped.
	patterns []escapedPattern
	// encoded holds its base64 and hex forms.
	encoded []string
	// linePrefixes holds its first line, its first two lines and so on, but not the whole value.
	linePrefixes []string
}

type escapedPattern struct {
	// plain is a part of the value that no escaping changes. Looking for it first is cheap.
	plain     string
	pattern   func() *regexp.Regexp
	wholeWord bool
}

func newSecret(name, value string) secret {
	s := secret{
		name: name, label: name, patterns: []escapedPattern{newEscapedPattern(strings.ReplaceAll(value, "\r\n", "\n"))},
		encoded: encodings(value),
	}
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= minLine && !strings.HasPrefix(line, "-----") {
				s.patterns = append(s.patterns, newEscapedPattern(line))
			}
		}
		value = strings.ReplaceAll(value, "\r\n", "\n")
		for end := range occurrences(value, "\n") {
			if prefix := value[:end+1]; strings.ContainsFunc(prefix, isWordRune) {
				s.linePrefixes = append(s.linePrefixes, prefix)
			}
		}
	}
	return s
}

// newEscapedPattern matches value with each character escaped or not, since encoders differ in which they escape.
func newEscapedPattern(value string) escapedPattern {
	plain := ""
	for start := 0; start < len(value); {
		end := skip(value, start, isAlnum)
		if end-start > len(plain) {
			plain = value[start:end]
		}
		start = end + 1
	}
	// Most secrets never occur in any text, so the pattern is compiled on first use.
	compile := sync.OnceValue(func() *regexp.Regexp {
		var pattern strings.Builder
		var previous rune
		for _, r := range value {
			if r < utf8.RuneSelf && isAlnum(byte(r)) {
				pattern.WriteRune(r)
			} else {
				pattern.WriteString(escapes(r, pattern.Len() < maxPatternSize))
			}
			// Read as UTF-8, several Latin-1 letters in a row become one replacement character.
			if len(plain) > 1 && min(previous, r) >= utf8.RuneSelf && max(previous, r) <= unicode.MaxLatin1 {
				pattern.WriteString("?")
			}
			previous = r
		}
		return regexp.MustCompile(pattern.String())
	})
	return escapedPattern{plain, compile, len(value) < minInsideWord}
}

var namedEscapes = map[rune]string{
	'&': `&amp;`, '<': `&lt;`, '>': `&gt;`, '"': `&quot;`, '\'': `&apos;|'\\''|'"'"'`,
	'\a': `\\+a`, '\b': `\\+b`, '\f': `\\+f`, '\v': `\\+v`, '\x1b': `\\+[eE]`,
	' ': `\+`, '\t': `\\+t`, '\r': `\\+r`, '\n': `\r\n|(?:\\+r)?\\+n|%0[dD]%0[aA]`,
}

// escapes returns a pattern for r, plain or as it is escaped in URLs, JSON, HTML, shell words and the strings of
// programming languages. Without withRare, it leaves out most of the forms that give the character's number.
func escapes(r rune, withRare bool) string {
	var percent, byteEscapes, units strings.Builder
	for _, b := range []byte(string(r)) {
		fmt.Fprintf(&percent, "%%(?:25)?%02x", b)
		fmt.Fprintf(&byteEscapes, `\\+(?:x%02x|0*%o|%03d)`, b, b, b)
	}
	for _, unit := range utf16.Encode([]rune{r}) {
		fmt.Fprintf(&units, `\\+u%04x`, unit)
	}
	pattern := fmt.Sprintf(`(?i:%s|%s)`, &percent, &units)
	if withRare {
		pattern += fmt.Sprintf(`|(?i:%[2]s|\\+(?:[xu]0*%[1]x|[xu]\{0*%[1]x\}|%[1]o)|&#0*%[1]d;|&#x0*%[1]x;)`, r, &byteEscapes)
	}
	if named, ok := namedEscapes[r]; ok {
		pattern += "|" + named
	}
	if withRare && r >= utf8.RuneSelf {
		pattern += "|" + misencoded(r)
	}
	return "(?:" + pattern + `|\\*` + regexp.QuoteMeta(string(r)) + ")"
}

// misencoded returns a pattern for r where Latin-1 was mixed up with UTF-8. Many servers read a header as Latin-1, and
// so turn each byte into a character.
func misencoded(r rune) string {
	var pattern strings.Builder
	for _, b := range []byte(string(r)) {
		latin := rune(b)
		windows := charmap.Windows1252.DecodeByte(b)
		fmt.Fprintf(&pattern, `(?:[%[1]c%[2]c]|\\+u(?i:%04[1]x|%04[2]x)|&#%[1]d;|(?i:%[3]s))`,
			latin, windows, url.QueryEscape(string(latin)))
		// It is a control character, which is removed before the text is masked.
		if unicode.IsControl(latin) {
			pattern.WriteString("?")
		}
	}
	if r <= unicode.MaxLatin1 {
		fmt.Fprintf(&pattern, `|(?i:%%%02x|\\+ufffd)|\x{FFFD}|&\w+;`, r)
	}
	return pattern.String()
}

// encodings returns value in hex, and in base64 at each of the three alignments. The base64 characters that depend on
// neighbouring bytes are left out.
func encodings(value string) []string {
	lower := hex.EncodeToString([]byte(value))
	forms := []string{lower, strings.ToUpper(lower)}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		for offset := range 3 {
			whole := encoding.EncodeToString(append(make([]byte, offset), value...))
			forms = append(forms, whole[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	slices.Sort(forms)
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool {
		return len(form) < minEncoded || len(value) < minInsideWord
	})
}

func (sec secret) find(spans []span, s string) []span {
	for _, sp := range sec.patterns {
		if !strings.Contains(s, sp.plain) {
			continue
		}
		for _, at := range sp.pattern().FindAllStringIndex(s, -1) {
			insideWord := at[0] > 0 && isAlnum(s[at[0]-1]) || at[1] < len(s) && isAlnum(s[at[1]])
			if !sp.wholeWord || !insideWord {
				spans = append(spans, span{start: at[0], end: at[1], label: sec.label})
			}
		}
	}
	for _, form := range sec.encoded {
		spans = sec.findWrapped(spans, s, form)
	}
	// The output of a command that still runs may stop between two lines of the value.
	for _, prefix := range sec.linePrefixes {
		if before, stops := strings.CutSuffix(s, prefix); stops && startsWord(s, len(before)) {
			spans = append(spans, span{start: len(before), end: len(s) - 1, label: sec.label})
		}
	}
	return spans
}

// findWrapped finds form even where base64 or xxd broke it across lines. It searches for two anchors, which are
// adjacent pieces at the start of form. A line end can split one of them, but not both.
func (sec secret) findWrapped(spans []span, s, form string) []span {
	size, offsets := anchorsOf(form)
	for _, offset := range offsets {
		for at := range occurrences(s, form[offset:offset+size]) {
			start := at
			for left := offset; left > 0 && start > 0; start-- {
				if !isLineEnd(s[start-1]) {
					left--
				}
			}
			if end, ok := matchAcrossLines(s, start, form); ok {
				spans = append(spans, span{start: start, end: end, label: sec.label})
			}
		}
	}
	return spans
}

func anchorsOf(form string) (size int, offsets [2]int) {
	size = min(anchorSize, max(len(form)/2, minEncoded))
	return size, [2]int{0, min(size, len(form)-size)}
}

// needles returns substrings of which at least one is in any text that contains the secret.
func (sec secret) needles() []string {
	needles := slices.Clone(sec.linePrefixes[:min(1, len(sec.linePrefixes))])
	for _, sp := range sec.patterns {
		needles = append(needles, sp.plain)
	}
	for _, form := range sec.encoded {
		size, offsets := anchorsOf(form)
		needles = append(needles, form[:size], form[offsets[1]:][:size])
	}
	return needles
}

// matchAcrossLines matches form at offset i of s, ignoring line ends. It also accepts text that ends with a line end
// after a long enough start of form, since the rest may not have been printed yet.
func matchAcrossLines(s string, i int, form string) (end int, ok bool) {
	for matched, want := range []byte(form) {
		next := skip(s, i, isLineEnd)
		if next == len(s) {
			return i, next > i && matched >= 2*anchorSize
		}
		if s[next] != want {
			return 0, false
		}
		i = next + 1
	}
	return i, true
}

func isWordRune(r rune) bool { return r >= utf8.RuneSelf || isAlnum(byte(r)) }

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }
