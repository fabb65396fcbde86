package judge

import (
	"regexp"
	"slices"
	"strings"
)

// authored is the text that the agent itself put into a call. Quoting it back is not evidence.
type authored struct {
	// printed are pieces that it had printed, in lower case and without white space.
	printed []string
	// sources are the same texts as they were written, in case they are run or passed on.
	sources []string
	// programs are the words of scripts that it ran, and given the words that it
	// handed to other programs. Each has spaces around its words.
	programs, given []string
	// blind means that the call looked at nothing, so all of its output is the agent's.
	blind bool
	// setsExit means that the call ends with a command such as "|| true".
	setsExit bool
}

var (
	// gaps are where printed text is filled in or broken: variables, format verbs and escapes.
	gaps          = regexp.MustCompile(`\x00|\n|\$\{[^}]*\}|\$\w+|\$\?|%\{\w+\}|%[-+.\d]*[a-z]|\\(?:033|e|x1b)\[[\d;]*m|\\[nrt]`)
	escapes       = regexp.MustCompile(`\\[nrt]|\$\d`)
	stringLiteral = regexp.MustCompile(`"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'`)
	urlOrigin     = regexp.MustCompile(`\w+://[^/\s]*`)
	// linePrefix is what grep, cat -n and file readers put before a line.
	linePrefix = regexp.MustCompile(`^\s*(?:[^\s:"]*[./][^\s:"]*:(?:\d+[:-])?|\d+[:\t→]|\++ (?:echo|printf) )`)
	number     = regexp.MustCompile(`^[\d\W]+$`)
)

func words(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !isWordRune(r) })
}

func spaced(s string) string {
	return " " + strings.Join(words(escapes.ReplaceAllString(s, " ")), " ") + " "
}

func (a *authored) print(s string) {
	a.sources = append(a.sources, s)
	a.addPieces(s)
}

func (a *authored) addPieces(s string) {
	for _, piece := range append(gaps.Split(s, -1), s) {
		if piece = squash(strings.ToLower(piece)); piece != "" {
			a.printed = append(a.printed, piece)
		}
	}
}

func (a *authored) run(program string) {
	a.programs = append(a.programs, spaced(program))
	for _, literal := range stringLiteral.FindAllStringSubmatch(program, -1) {
		a.addPieces(literal[1] + literal[2])
	}
}

// execute takes the text gathered so far as a program.
func (a *authored) execute() {
	for _, source := range a.sources {
		a.run(source)
	}
	a.blind = false
}

func (a *authored) give(s string) {
	a.given = append(a.given, spaced(urlOrigin.ReplaceAllString(s, " ")))
}

func (a *authored) include(other *authored) {
	a.printed = union(a.printed, other.printed)
	a.sources = union(a.sources, other.sources)
	a.programs = union(a.programs, other.programs)
	a.given = union(a.given, other.given)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// covers reports whether the quote holds nothing but the agent's own text.
func (a *authored) covers(quote string) bool {
	// A status or a count often equals some number in the command by chance.
	if a.blind || !number.MatchString(quote) && containsWords(a.given, quote) {
		return true
	}
	for line := range strings.Lines(quote) {
		if !a.coversLine(line) && !a.coversLine(linePrefix.ReplaceAllString(line, "")) && len(words(line)) > 0 {
			return false
		}
	}
	return len(words(quote)) > 0 || a.coversLine(quote)
}

func (a *authored) coversLine(line string) bool {
	return containsWords(a.programs, line) || madeOf(squash(strings.ToLower(line)), a.printed)
}

func containsWords(texts []string, quote string) bool {
	wanted := spaced(quote)
	return strings.TrimSpace(wanted) != "" && slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(s, wanted) })
}

// madeOf reports whether s is a stretch of the pieces laid end to end, in any order.
func madeOf(s string, pieces []string) bool {
	// reached[i] means that s[:i] is made of pieces and ends where one does.
	reached := make([]bool, len(s)+1)
	reached[0] = true
	for _, piece := range pieces {
		if s != "" && strings.Contains(piece, s) {
			return true
		}
		for i := 1; i < min(len(s), len(piece)); i++ {
			reached[i] = reached[i] || atWordEdge(piece, len(piece)-i) && strings.HasSuffix(piece, s[:i])
		}
	}
	for i := range len(s) {
		if !reached[i] {
			continue
		}
		for _, piece := range pieces {
			if strings.HasPrefix(piece, s[i:]) && atWordEdge(piece, len(s)-i) {
				return true
			}
			if strings.HasPrefix(s[i:], piece) {
				reached[i+len(piece)] = true
			}
		}
	}
	return false
}

// atWordEdge keeps the digits of a real value from being found at the edges of unrelated pieces.
func atWordEdge(piece string, i int) bool {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	return i == len(piece) || !isDigit(piece[i-1]) || !isDigit(piece[i])
}
