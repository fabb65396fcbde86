package owntext

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// piece is text that one command prints. It may hold placeholders.
type piece struct {
	text string
	// optional means that it may not be printed at all.
	optional bool
	// repeats means that it may be printed any number of times.
	repeats bool
	// reshaped means that its case, its quotes and its place in a line may have changed.
	reshaped bool
}

// mapPieces returns a copy of pieces with change applied to each.
func mapPieces(pieces []piece, change func(*piece)) []piece {
	pieces = slices.Clone(pieces)
	for i := range pieces {
		change(&pieces[i])
	}
	return pieces
}

func asOptional(pieces []piece) []piece {
	return mapPieces(pieces, func(p *piece) { p.optional = true })
}
func asRepeated(pieces []piece) []piece {
	return mapPieces(pieces, func(p *piece) { p.repeats = true })
}
func asReshaped(pieces []piece) []piece {
	return mapPieces(pieces, func(p *piece) { p.reshaped = true })
}

func joinText(pieces []piece) string {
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
	// Each rune from firstExternal up stands for one value that is not the agent's.
	firstExternal = '\U000F0001'
	// Each rune from firstChoice up stands for a value that is one of several known texts.
	firstChoice         = '\U00100000'
	placeholdersPerKind = 0xFFF0
)

// These bound the work on one call. Text beyond them is treated as external.
const (
	maxText     = 256 << 10
	maxVariants = 128
	maxPieces   = 5000
	maxSteps    = 20000
	maxDepth    = 24
)

// placeholders makes placeholders and knows what they stand for.
type placeholders struct {
	externalCount int
	choices       []choice
}

type choice struct {
	texts       []string
	hasExternal bool
}

func isPlaceholder(r rune) bool { return r >= ownNumber }
func isExternal(r rune) bool    { return firstExternal <= r && r < firstChoice }
func isLiteral(s string) bool   { return !strings.ContainsFunc(s, isPlaceholder) }

// newExternal returns a new placeholder for an external value.
func (p *placeholders) newExternal() string {
	p.externalCount++
	return string(firstExternal + rune(p.externalCount%placeholdersPerKind))
}

// oneOf returns a value that may be any of the texts.
func (p *placeholders) oneOf(texts ...string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	if len(texts) == 0 || len(p.choices) == placeholdersPerKind {
		return p.newExternal()
	}
	p.choices = append(p.choices, choice{texts, slices.ContainsFunc(texts, p.hasExternal)})
	return string(firstChoice + rune(len(p.choices)-1))
}

func (p *placeholders) isChoice(r rune) bool {
	return r >= firstChoice && int(r-firstChoice) < len(p.choices)
}

func (p *placeholders) hasExternal(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool {
		return isExternal(r) || p.isChoice(r) && p.choices[r-firstChoice].hasExternal
	})
}

// variants returns the texts that s can become when its choice placeholders are filled in.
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
		var filled []string
		for _, text := range p.choices[r-firstChoice].texts {
			if len(s)+len(text) < maxText && len(filled) < maxVariants {
				filled = append(filled, s[:i]+text+s[i+size:])
			}
		}
		pending = append(filled, pending...)
	}
	slices.Sort(done)
	return slices.Compact(done)
}
