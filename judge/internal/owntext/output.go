package owntext

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/quote"
)

// Output is a call's output with what is known of who printed it. The zero value holds nothing of the agent's.
type Output struct {
	// SetsExit means that the agent's command fixed the exit status, as "|| true" does.
	SetsExit bool

	text string
	// allOwn means that the call read nothing external, so all of its output is the agent's.
	allOwn    bool
	templates []template
	// own marks the agent's bytes of text. It is filled in when first needed.
	own []bool
}

// template is a line, or a part of one, that the agent's command may print.
type template struct {
	templateKey
	// times is how often it may be printed, unless it repeats.
	times   int
	repeats bool
}

type templateKey struct {
	text               string
	endsLine, reshaped bool
}

// templates splits pieces into lines and counts them. The longest come first.
func (p *placeholders) templates(pieces []piece) []template {
	var all []template
	places := map[templateKey]int{}
	for _, piece := range pieces {
		for _, variant := range p.variants(piece.text) {
			for line := range strings.Lines(ansi.Strip(variant)) {
				s := templateKey{
					strings.Map(normalizeExternal, strings.TrimSpace(line)), strings.HasSuffix(line, "\n"), piece.reshaped,
				}
				if _, seen := places[s]; !seen && len(all) < maxPieces && strings.TrimFunc(s.text, isExternalOrSpace) != "" {
					places[s] = len(all)
					all = append(all, template{templateKey: s})
				}
				if i, seen := places[s]; seen {
					all[i].times++
					all[i].repeats = all[i].repeats || piece.repeats
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b template) int { return cmp.Compare(len(b.text), len(a.text)) })
	return all
}

// normalizeExternal maps every external placeholder to the same one, so that equal lines compare equal.
func normalizeExternal(r rune) rune {
	if isExternal(r) {
		return firstExternal
	}
	return r
}

func isExternalOrSpace(r rune) bool { return isExternal(r) || unicode.IsSpace(r) }
func isWordRune(r rune) bool        { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Covers reports whether the span holds the agent's text and nothing of the system's.
func (o *Output) Covers(span quote.Span) bool {
	if o.allOwn || len(o.templates) == 0 {
		return o.allOwn
	}
	if o.own == nil {
		o.own = make([]bool, len(o.text))
		o.markOwnBytes()
	}
	rest := []byte(span.In(o.text))
	for i := range rest {
		if o.own[span.Start+i] {
			rest[i] = 0
		}
	}
	return slices.Contains(rest, 0) && !valueText().Match(rest)
}

var (
	// valueText matches anything but the punctuation around a value. An empty list or string is a value.
	valueText = lazy.Regexp(`[^\x00\s"',:{}\[\]]|\[\s*\]|\{\s*\}|""|''`)
	// linePrefix is what grep, cat -n, file readers and set -x put before a line.
	linePrefix    = lazy.Regexp(`^\s*(?:[^\s:"]*[./][^\s:"]*:(?:\d+[:-])?|\d+[:\t→]|\++ \w+)[\s'"]*$`)
	templateToken = lazy.Regexp(`[\pL\pN]+|\S`)
)

// alignment says how a match lines up with its line's words. A higher one is a better match.
type alignment int

const (
	insideWord alignment = iota
	betweenWords
	wholeLine
)

type match struct {
	// own holds the parts that match the template's literal text, and not its external values.
	own       []quote.Span
	alignment alignment
}

// markOwnBytes fills in own, by matching each template against each line.
func (o *Output) markOwnBytes() {
	lower := strings.Split(strings.ToLower(o.text), "\n")
	lines := strings.Split(o.text, "\n")
	for _, t := range o.templates {
		var pattern *regexp.Regexp
		var matches []match
		word, offset := t.longestWord(), 0
		for i, line := range lines {
			if strings.Contains(lower[i], word) {
				if pattern == nil {
					pattern = t.pattern()
				}
				matches = append(matches, t.matchLine(pattern, line, offset)...)
			}
			offset += len(line) + 1
		}
		for _, m := range t.printedByAgent(slices.DeleteFunc(matches, o.isMarked)) {
			for _, span := range m.own {
				for i := span.Start; i < span.End; i++ {
					o.own[i] = true
				}
			}
		}
	}
}

func (o *Output) isMarked(m match) bool {
	return !slices.ContainsFunc(m.own, func(s quote.Span) bool { return slices.Contains(o.own[s.Start:s.End], false) })
}

// printedByAgent picks the best matches. If there are more than the command can
// have printed, the system printed the same text, and that makes it evidence.
func (t template) printedByAgent(matches []match) []match {
	if t.repeats {
		return matches
	}
	for least := wholeLine; least >= insideWord; least-- {
		best := slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return m.alignment < least })
		if len(best) > t.times {
			return nil
		}
		if len(best) == t.times {
			return best
		}
	}
	return matches
}

func (t template) longestWord() string {
	longest := ""
	for word := range strings.FieldsFuncSeq(t.text, func(r rune) bool { return !isWordRune(r) }) {
		if len(word) > len(longest) {
			longest = word
		}
	}
	return strings.ToLower(longest)
}

// pattern compiles the template to a regular expression that has a group for each external value.
func (t template) pattern() *regexp.Regexp {
	var parts []string
	for _, part := range templateToken().FindAllString(strings.ToValidUTF8(t.text, "\uFFFD"), -1) {
		switch r, _ := utf8.DecodeRuneInString(part); {
		case r == ownNumber:
			parts = append(parts, `-?\d[\d.,]*`)
		case isExternal(r):
			parts = append(parts, `(.*?)`)
		default:
			parts = append(parts, regexp.QuoteMeta(part))
		}
	}
	source := strings.Join(parts, `\s*`)
	if t.reshaped {
		source = `(?i)` + strings.Join(parts, `[\s"']*?`)
	}
	if t.endsLine && (!t.reshaped || strings.HasSuffix(source, `(.*?)`)) {
		source += `\s*$`
	}
	return regexp.MustCompile(source)
}

func (t template) matchLine(pattern *regexp.Regexp, line string, offset int) []match {
	var matches []match
	for _, found := range pattern.FindAllStringSubmatchIndex(line, -1) {
		start, end := found[0], found[1]
		if t.reshaped && start < 200 && linePrefix().MatchString(line[:start]) {
			start = 0
		}
		m := match{alignment: alignmentOf(line[:start], line[start:end], line[end:])}
		filled := len(found) == 2
		for group := 2; group < len(found); group += 2 {
			m.own = append(m.own, quote.Span{Start: offset + start, End: offset + found[group]})
			filled = filled || strings.TrimSpace(line[found[group]:found[group+1]]) != ""
			start = found[group+1]
		}
		m.own = append(m.own, quote.Span{Start: offset + start, End: offset + end})
		// A label with nothing after it shows that the value was empty.
		if filled && (m.alignment > insideWord || !t.reshaped) {
			matches = append(matches, m)
		}
	}
	return matches
}

func alignmentOf(before, matched, after string) alignment {
	joins := func(left, right string) bool {
		last, _ := utf8.DecodeLastRuneInString(left)
		first, _ := utf8.DecodeRuneInString(right)
		return isWordRune(last) && isWordRune(first)
	}
	const padding = " \t\r\"'"
	switch {
	case strings.Trim(before, padding) == "" && strings.Trim(after, padding) == "":
		return wholeLine
	case joins(before, matched) || joins(matched, after):
		return insideWord
	}
	return betweenWords
}
