package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// A shorter value is masked only as a whole word, or it would blot out all text.
	minInsideWord = 4
	// A shorter line of a multi-line value says nothing by itself.
	minLine = 8
	// A shorter base64 or hex form would match by chance.
	minEncoded = 6
	anchorSize = 8
)

// secret is one known value, ready to be found.
type secret struct {
	// label is what its masks show: its name, or a rule's label if no variable has just this value.
	name, label string
	// spellings match the value, and each line of it, however it is escaped.
	spellings []spelling
	// encoded holds its base64 and hex forms.
	encoded []string
	// openings are its first line, its first two lines and so on, short of the whole.
	openings []string
}

type spelling struct {
	// plain is a part that no escaping changes; looking for it first is cheap.
	plain     string
	pattern   func() *regexp.Regexp
	wholeWord bool
}

func newSecret(name, value string) secret {
	s := secret{name: name, label: name, spellings: []spelling{spell(strings.ReplaceAll(value, "\r\n", "\n"))}, encoded: encodings(value)}
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minLine && !strings.HasPrefix(line, "-----") {
				s.spellings = append(s.spellings, spell(line))
			}
		}
		value = strings.ReplaceAll(value, "\r\n", "\n")
		for end := range occurrences(value, "\n") {
			if opening := value[:end+1]; strings.ContainsFunc(opening, isWordRune) {
				s.openings = append(s.openings, opening)
			}
		}
	}
	return s
}

// spell lets each character be escaped or not, since encoders differ on which they escape.
func spell(value string) spelling {
	plain := ""
	for start := 0; start < len(value); {
		end := skip(value, start, isAlnum)
		if end-start > len(plain) {
			plain = value[start:end]
		}
		start = end + 1
	}
	// Most secrets never turn up, and their patterns are never needed.
	compile := sync.OnceValue(func() *regexp.Regexp {
		var pattern strings.Builder
		for _, r := range value {
			if r < utf8.RuneSelf && isAlnum(byte(r)) {
				pattern.WriteRune(r)
			} else {
				pattern.WriteString(escapes(r))
			}
		}
		return regexp.MustCompile(pattern.String())
	})
	return spelling{plain, compile, len(value) < minInsideWord}
}

var namedEscapes = map[rune]string{
	'&': `&amp;`, '<': `&lt;`, '>': `&gt;`, '"': `&quot;`, '\'': `&apos;|'\\''|'"'"'`,
	' ': `\+`, '\t': `\\+t`, '\r': `\\+r`, '\n': `\r\n|(?:\\+r)?\\+n|%0[dD]%0[aA]`,
}

// escapes matches r as it stands in URLs, JSON, HTML and shell words.
func escapes(r rune) string {
	var percent, unicode strings.Builder
	for _, b := range []byte(string(r)) {
		fmt.Fprintf(&percent, "%%(?:25)?%02x", b)
	}
	for _, unit := range utf16.Encode([]rune{r}) {
		fmt.Fprintf(&unicode, `\\+u%04x`, unit)
	}
	pattern := fmt.Sprintf(`(?i:%s|%s|&#0*%d;|&#x0*%x;)`, &percent, &unicode, r, r)
	if named, ok := namedEscapes[r]; ok {
		pattern += "|" + named
	}
	return "(?:" + pattern + `|\\*` + regexp.QuoteMeta(string(r)) + ")"
}

// encodings gives hex, and base64 at each alignment without the characters
// that depend on neighbouring bytes.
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
	for _, sp := range sec.spellings {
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
	for _, opening := range sec.openings {
		if before, stops := strings.CutSuffix(s, opening); stops && startsWord(s, len(before)) {
			spans = append(spans, span{start: len(before), end: len(s) - 1, label: sec.label})
		}
	}
	return spans
}

// findWrapped finds form even where base64 or xxd broke it across lines. A
// line end can split its first anchor or its second, but not both.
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

// needles are texts of which one must be there for the secret to be found.
func (sec secret) needles() []string {
	needles := slices.Clone(sec.openings[:min(1, len(sec.openings))])
	for _, sp := range sec.spellings {
		needles = append(needles, sp.plain)
	}
	for _, form := range sec.encoded {
		size, offsets := anchorsOf(form)
		needles = append(needles, form[:size], form[offsets[1]:][:size])
	}
	return needles
}

// matchAcrossLines also accepts text that stops at a line end, well into form.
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
