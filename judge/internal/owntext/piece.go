package owntext

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// piece is text that one command prints. It may hold placeholders.
type piece struct {
	text string
	// optional means that it may not be printed, and repeats that it may be printed any number of times.
	optional, repeats bool
	// reshaped means that its case, its quotes and its place in a line may have changed.
	reshaped bool
}

func changed(pieces []piece, change func(*piece)) []piece {
	pieces = slices.Clone(pieces)
	for i := range pieces {
		change(&pieces[i])
	}
	return pieces
}

func optional(pieces []piece) []piece { return changed(pieces, func(p *piece) { p.optional = true }) }
func repeated(pieces []piece) []piece { return changed(pieces, func(p *piece) { p.repeats = true }) }
func reshaped(pieces []piece) []piece { return changed(pieces, func(p *piece) { p.reshaped = true }) }

func joined(pieces []piece) string {
	var all strings.Builder
	for _, p := range pieces {
		if all.Len() < maxText {
			all.WriteString(p.text)
		}
	}
	return all.String()
}

// Placeholders are private-use characters, so that they pass through the shell's expansions like any text.
const (
	// ownNumber stands for a number that the agent computed from its own.
	ownNumber = '\U000F0000'
	// Each from firstOutside up stands for one value that is not the agent's.
	firstOutside = '\U000F0001'
	// Each from firstChoice up stands for one of several texts.
	firstChoice = '\U00100000'
	perKind     = 0xFFF0
)

// These bound the work on one call. Text past them is taken as the system's.
const (
	maxText     = 256 << 10
	maxVariants = 128
	maxPieces   = 5000
	maxSteps    = 20000
	maxDepth    = 24
)

// placeholders makes placeholders and knows what they stand for.
type placeholders struct {
	made    int
	choices []choice
}

type choice struct {
	texts      []string
	hasOutside bool
}

func isPlaceholder(r rune) bool { return r >= ownNumber }
func isOutside(r rune) bool     { return firstOutside <= r && r < firstChoice }
func isLiteral(s string) bool   { return !strings.ContainsFunc(s, isPlaceholder) }

func (p *placeholders) outside() string {
	p.made++
	return string(firstOutside + rune(p.made%perKind))
}

func (p *placeholders) oneOf(texts ...string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	if len(texts) == 0 || len(p.choices) == perKind {
		return p.outside()
	}
	p.choices = append(p.choices, choice{texts, slices.ContainsFunc(texts, p.hasOutside)})
	return string(firstChoice + rune(len(p.choices)-1))
}

func (p *placeholders) isChoice(r rune) bool {
	return r >= firstChoice && int(r-firstChoice) < len(p.choices)
}

func (p *placeholders) hasOutside(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool {
		return isOutside(r) || p.isChoice(r) && p.choices[r-firstChoice].hasOutside
	})
}

// variants spells s with each of its choices.
func (p *placeholders) variants(s string) []string {
	var done []string
	pending := []string{s}
	for tries := 0; len(pending) > 0 && tries < 4*maxVariants; tries++ {
		s, pending = pending[0], pending[1:]
		i := strings.IndexFunc(s, p.isChoice)
		if i < 0 {
			done = append(done, s)
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		var spelt []string
		for _, text := range p.choices[r-firstChoice].texts {
			if len(s)+len(text) < maxText && len(spelt) < maxVariants {
				spelt = append(spelt, s[:i]+text+s[i+size:])
			}
		}
		pending = append(spelt, pending...)
	}
	slices.Sort(done)
	return slices.Compact(done)
}
