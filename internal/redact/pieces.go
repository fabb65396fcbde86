package redact

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

const (
	// minPiece is the length of the shortest piece of a secret that is masked. A shorter one could match by chance.
	minPiece = 8
	// pieceStride is the longest step through a text that still lands on a key inside every piece.
	pieceStride = minPiece - keySize + 1
	// maxPieceSource bounds the index. Only so much of a longer value is looked for in pieces.
	maxPieceSource = 8 << 10
	// wordSeparators join the words of ordinary names, dates and paths.
	wordSeparators = " \t\r\n-_.,:/@"
)

// jwtHeader matches the start of a JWT, which most of them share.
var jwtHeader = lazy.Regexp(`^eyJ[\w-]+\.`)

// pieceIndex finds what is left of a random-looking secret after a program shortened or wrapped it. The zero value is
// ready to use.
type pieceIndex struct {
	// windows holds each run of minPiece bytes in the random parts of the secrets, and filter each key in those.
	windows map[string]bool
	filter  *keyFilter
}

func (p *pieceIndex) add(value string) {
	if isCompound(value) {
		return
	}
	value = value[len(jwtHeader().FindString(value)):]
	for _, part := range withoutWords(value[:min(len(value), maxPieceSource)]) {
		for i := 0; i+minPiece <= len(part); i++ {
			p.addWindow(part[i : i+minPiece])
		}
	}
}

func (p *pieceIndex) addWindow(window string) {
	if isRepetitive(window) {
		return
	}
	if p.filter == nil {
		p.windows = map[string]bool{}
		p.filter = new(keyFilter)
	}
	p.windows[window] = true
	for i := range pieceStride {
		p.filter.add(keyAt(window, i))
	}
}

// find appends the pieces in s. Their masks show a rule's label, since a name stands for a variable's whole value.
func (p *pieceIndex) find(spans []span, s string) []span {
	if p.filter == nil {
		return spans
	}
	var found []span
	for i := 0; i+keySize <= len(s); i += pieceStride {
		if !p.filter.mayHave(keyAt(s, i)) {
			continue
		}
		for start := max(0, i-pieceStride+1); start <= min(i, len(s)-minPiece); start++ {
			if p.windows[s[start:start+minPiece]] {
				found = append(found, span{start: start, end: start + minPiece, label: labelCredential})
			}
		}
	}
	for _, piece := range mergeSpans(found) {
		if !mayBeOrdinary(s[piece.start:piece.end]) {
			spans = append(spans, piece)
		}
	}
	return spans
}

// isCompound recognises an address or a list of settings. Only the credentials in it are secret, and not its host,
// however random that looks.
func isCompound(value string) bool {
	isAddress := strings.Contains(value, "://") || strings.Contains(value, "@") && len(passwordIn(value)) > 0
	return isAddress || strings.ContainsAny(value, ` ;"`) && len(credentialParts(value)) > 0
}

// withoutWords returns the parts of value between its words, such as "live" in sk_live_4eC39.
func withoutWords(value string) (parts []string) {
	from := 0
	for start := 0; start < len(value); {
		end := indexOfAny(value, start, wordSeparators)
		if readsAsWords(value[start:end]) {
			parts = append(parts, strings.Trim(value[from:start], wordSeparators))
			from = end
		}
		start = end + 1
	}
	return append(parts, strings.Trim(value[from:], wordSeparators))
}

// readsAsWords reports whether a run without separators is words, perhaps with a number after them. The commonest
// letters make up nearly nine tenths of English, but under half of a random key.
func readsAsWords(run string) bool {
	const commonLetters, shortestWord, leastPercent = "acdehilmnoprstu", 3, 70
	run = run[:skipBack(run, len(run), isDigit)]
	common := 0
	for i := range len(run) {
		if isLetter(run[i]) && strings.IndexByte(commonLetters, run[i]|0x20) >= 0 && !changesKind(run, i) {
			common++
		}
	}
	return len(run) >= shortestWord && 100*common >= leastPercent*len(run)
}

// changesKind reports whether s goes at offset i from a letter to a digit or back, or from lower to upper case.
func changesKind(s string, i int) bool {
	if i == 0 || !isAlnum(s[i-1]) || !isAlnum(s[i]) {
		return false
	}
	return isDigit(s[i-1]) != isDigit(s[i]) || isLower(s[i-1]) && isUpper(s[i])
}

// mayBeOrdinary reports whether a piece is only words and numbers, which other text may hold too.
func mayBeOrdinary(piece string) bool {
	const longestWord = 11
	for i := range len(piece) {
		isSymbol := !isAlnum(piece[i]) && strings.IndexByte(wordSeparators, piece[i]) < 0
		if isSymbol || changesKind(piece, i) {
			return false
		}
	}
	return len(piece) <= longestWord || skip(piece, 0, isLetter) < len(piece) || readsAsWords(piece)
}

// isRepetitive recognises padding and placeholders, such as "00000000" and "xxxx-xxx".
func isRepetitive(window string) bool {
	const fewestDistinct = 4
	distinct := 0
	for i := range len(window) {
		if strings.IndexByte(window, window[i]) == i {
			distinct++
		}
	}
	return distinct < fewestDistinct
}
