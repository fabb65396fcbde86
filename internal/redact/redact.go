// Package redact masks secrets in text. It hides known values, also in their escaped and encoded forms. It also has
// rules that hide whatever looks like a credential, by its format or by the name in front of it.
package redact

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

const maskStart = "[masked:"

// These are the labels of masks that a rule made. A known value's mask shows its variable's name instead.
const (
	labelField      = "secret"
	labelCredential = "credential"
	labelCookie     = "cookie"
	labelPassword   = "password"
	labelPrivateKey = "private-key"
	labelToken      = "token"
)

// maxPasses limits the repeated passes that make Mask idempotent. A mask can create a word boundary at which a rule
// then matches.
const maxPasses = 4

var (
	ruleLabels  = []string{labelField, labelCredential, labelCookie, labelPassword, labelPrivateKey, labelToken}
	maskPattern = lazy.Regexp(`\[masked:([\w.-]+)\]`)
	notInLabel  = lazy.Regexp(`[^\w.-]`)
)

// Masker replaces secrets with masks such as [masked:API_TOKEN]. It is safe for
// concurrent use, and a nil Masker applies the rules alone.
type Masker struct {
	secrets secretIndex
	learned *Learned
}

// span is a stretch of text to hide.
type span struct {
	start, end int
	label      string
	// bare marks a JSON number or literal, whose mask needs quotes.
	bare bool
}

// New returns a Masker for the given values, keyed by the name that their masks show.
func New(secrets map[string]string) *Masker {
	m := &Masker{}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		m.secrets.addVariable(name, secrets[name])
	}
	return m
}

// AddSuspected makes m hide whatever looks like a credential in a variable, under a rule's label. It must be
// called before m is used.
func (m *Masker) AddSuspected(name, value string) {
	if SecretVariable(name, value) && isMaskedAlone(name, value) {
		m.secrets.addPart(name, value)
	}
	for _, part := range suspectedParts(name, value) {
		m.secrets.addPart(name, part)
	}
}

// isMaskedAlone reports whether a variable that looks secret can be hidden where its name is absent. A value that reads
// like words may be ordinary text, so its name must leave no doubt.
func isMaskedAlone(name, value string) bool {
	if looksRandom(value) || strings.ContainsAny(value, "!#%&*+^") {
		return true
	}
	return SensitiveName(name) && !isStandIn(value)
}

// HasMask reports whether something in s was masked.
func HasMask(s string) bool { return strings.Contains(s, maskStart) }

// Mask hides the secrets in s. Valid JSON stays valid, and masking twice changes nothing more.
func (m *Masker) Mask(s string) string {
	masked, _ := m.Count(s)
	return masked
}

// Count is like Mask, and also returns how many masks it made.
func (m *Masker) Count(s string) (masked string, n int) {
	for range maxPasses {
		spans := m.find(s)
		if len(spans) == 0 {
			break
		}
		s = replaceSpans(s, spans)
		n += len(spans)
	}
	return s, n
}

// MaskKnown hides only the known values. It is for text whose examples the rules would garble.
func (m *Masker) MaskKnown(s string) string {
	return replaceSpans(s, mergeSpans(m.outsideMasks(s, m.findKnown(s))))
}

func (m *Masker) findKnown(s string) (spans []span) {
	for _, secret := range m.candidates(s) {
		spans = secret.find(spans, s)
	}
	return append(spans, m.findPieces(s)...)
}

// Occurrences counts the known values in s, by name. Pieces do not count, and the rules are not applied.
func (m *Masker) Occurrences(s string) map[string]int {
	counts := map[string]int{}
	for _, secret := range m.candidates(s) {
		if n := len(secret.find(nil, s)); n > 0 {
			counts[secret.name] += n
		}
	}
	return counts
}

// Guess is a piece of text that a rule, and no variable's whole value, marks as a credential.
type Guess struct {
	Label, Value string
	Start        int
}

// Guesses returns what Mask would hide in s under a rule's label.
func (m *Masker) Guesses(s string) (guesses []Guess) {
	for _, sp := range m.find(s) {
		if slices.Contains(ruleLabels, sp.label) {
			guesses = append(guesses, Guess{sp.label, s[sp.start:sp.end], sp.start})
		}
	}
	return guesses
}

// find returns the spans to mask, in order and without overlaps.
func (m *Masker) find(s string) []span {
	if s == "" {
		return nil
	}
	spans := mergeSpans(m.outsideMasks(s, slices.Concat(m.findKnown(s), findFields(s), findShapes(s))))
	if len(spans) > 0 && isJSONDocument(s) {
		return fitToJSON(s, spans)
	}
	return spans
}

// outsideMasks drops the spans that are inside a mask that m could have made.
func (m *Masker) outsideMasks(s string, spans []span) []span {
	if len(spans) == 0 {
		return nil
	}
	masks := slices.DeleteFunc(maskPattern().FindAllStringSubmatchIndex(s, -1), func(at []int) bool {
		return !m.usesLabel(s[at[2]:at[3]])
	})
	return slices.DeleteFunc(spans, func(sp span) bool {
		i, _ := slices.BinarySearchFunc(masks, sp.end, func(at []int, end int) int { return at[1] - end })
		return i < len(masks) && masks[i][0] <= sp.start
	})
}

func (m *Masker) usesLabel(label string) bool {
	return slices.Contains(ruleLabels, label) || m != nil && (m.secrets.labels[label] || m.learned.hasLabel(label))
}

// mergeSpans joins overlapping spans. A variable's name wins over a rule's label.
func mergeSpans(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	merged := spans[:0]
	for _, sp := range spans {
		if len(merged) == 0 || sp.start >= merged[len(merged)-1].end {
			merged = append(merged, sp)
			continue
		}
		last := &merged[len(merged)-1]
		last.end = max(last.end, sp.end)
		if slices.Contains(ruleLabels, last.label) && !slices.Contains(ruleLabels, sp.label) {
			last.label = sp.label
		}
	}
	return merged
}

func replaceSpans(s string, spans []span) string {
	var out strings.Builder
	out.Grow(len(s))
	done := 0
	for _, sp := range spans {
		mask := maskStart + sp.label + "]"
		if sp.bare {
			mask = `"` + mask + `"`
		}
		out.WriteString(s[done:sp.start])
		out.WriteString(mask)
		done = sp.end
	}
	out.WriteString(s[done:])
	return out.String()
}

func isJSONDocument(s string) bool {
	s = strings.TrimSpace(s)
	return s != "" && (s[0] == '{' || s[0] == '[') && json.Valid([]byte(s))
}

// fitToJSON adjusts spans so that masking them leaves the JSON document s valid. Each comes to cover whole characters
// of a string, or a whole number or literal.
func fitToJSON(s string, spans []span) []span {
	var fitted []span
	cover := func(start, end int, bare bool) {
		for len(spans) > 0 && spans[0].end <= start {
			spans = spans[1:]
		}
		if len(spans) == 0 || spans[0].start >= end {
			return
		}
		if last := len(fitted) - 1; last >= 0 && fitted[last].end == start && fitted[last].label == spans[0].label {
			fitted[last].end = end
			return
		}
		fitted = append(fitted, span{start, end, spans[0].label, bare})
	}
	const punctuation = "{}[],: \t\r\n"
	inString := false
	for i := 0; i < len(s) && len(spans) > 0; {
		size := 1
		switch {
		case s[i] == '"':
			inString = !inString
		case inString:
			if strings.HasPrefix(s[i:], `\u`) {
				size = 6
			} else if s[i] == '\\' {
				size = 2
			}
			cover(i, i+size, false)
		case strings.IndexByte(punctuation, s[i]) < 0:
			size = strings.IndexAny(s[i:], punctuation)
			cover(i, i+size, true)
		}
		i += size
	}
	return fitted
}

// occurrences yields the offset of each occurrence of needle in s.
func occurrences(s, needle string) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := strings.Index(s[from:], needle)
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + len(needle)
		}
	}
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }

// skip returns the first offset from i whose byte fails the test.
func skip(s string, i int, test func(byte) bool) int {
	for i < len(s) && test(s[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the bytes before i that pass the test.
func skipBack(s string, i int, test func(byte) bool) int {
	for i > 0 && test(s[i-1]) {
		i--
	}
	return i
}

// indexOfAny returns the first offset from i that holds one of stops, or len(s).
func indexOfAny(s string, i int, stops string) int {
	if n := strings.IndexAny(s[i:], stops); n >= 0 {
		return i + n
	}
	return len(s)
}
