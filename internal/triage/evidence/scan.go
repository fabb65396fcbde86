package evidence

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
)

type pieceKind int

const (
	comment pieceKind = iota
	literal
)

// piece is a comment or a string in JavaScript or TypeScript, with its delimiters.
type piece struct {
	kind       pieceKind
	start, end int
}

func (p piece) inner(source string) string {
	return strings.TrimSuffix(source[p.start+1:p.end], source[p.start:p.start+1])
}

// scan finds comments and strings. Unlike a parser it takes any fragment, such as a report's code frame.
func scan(source string) []piece {
	var pieces []piece
	previous := byte('\n')
	for i := 0; i < len(source); {
		rest, length := source[i:], 1
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "//"):
			length = lengthBefore(rest, "\n")
			pieces = append(pieces, piece{comment, i, i + length})
		case strings.HasPrefix(rest, "/*"):
			length = min(len(rest), 4+lengthBefore(rest[2:], "*/"))
			pieces = append(pieces, piece{comment, i, i + length})
		case c == '*' && previous == '\n':
			// The fragment began inside a block comment.
			length = lengthBefore(rest, "\n")
			pieces = append(pieces, piece{comment, i, i + length})
		case c == '\'' || c == '"' || c == '`':
			length, previous = quotedLength(rest), c
			pieces = append(pieces, piece{literal, i, i + length})
		case c == '/' && strings.IndexByte("(,=:[!&|?\n", previous) >= 0:
			length, previous = quotedLength(rest), c
		case c != ' ' && c != '\t':
			previous = c
		}
		i += length
	}
	return pieces
}

func lengthBefore(s, end string) int {
	before, _, _ := strings.Cut(s, end)
	return len(before)
}

// quotedLength measures a string or a regular expression. Only a template goes on past its line.
func quotedLength(s string) int {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[i] == s[0]:
			return i + 1
		case s[i] == '\n' && s[0] != '`':
			return i
		}
	}
	return len(s)
}

// lookBehind is how far before a string its name is looked for.
const lookBehind = 200

var (
	assignedTo   = lazy.Regexp(`([\w$-]+)['"\]]*\s*(?::\s*string\s*=|[:=]|\?\?|\|\|)\s*(?:([\w$.]+)\s*(?:\?\?|\|\|)\s*)?$`)
	typedInto    = lazy.Regexp(`(?:(.*)\s*\.(?:fill|type|pressSequentially)\(|\.(?:fill|type)\((.*),)\s*$`)
	selectorLike = lazy.Regexp(`^(?:[#.][a-zA-Z_-]+|\w*\[[^]]+\])$`)
	locatorCall  = lazy.Regexp(`(?:getBy\w+|[lL]ocator)\([^()]*$`)
	// statementHead is the line so far, with those before it that end in the middle of a value.
	statementHead = lazy.Regexp(`(?:[^\n;]*(?:[=\[(+?:]|['"],)\s*\n)*[^\n;]*$`)
	signInCall    = lazy.Regexp(`(?i)(?:log_?in|sign_?in|authenticate)\w*\([^()]*,\s*$`)
)

// secretLiteral reports whether a string is given a sensitive name, typed into a sensitive field or passed to a sign-in.
func secretLiteral(source string, p piece) bool {
	if source[p.start] == '`' && strings.Contains(p.inner(source), "${") {
		return false
	}
	// A page object's password: '#password' is a selector.
	if inner := p.inner(source); selectorLike().MatchString(inner) && redact.MentionsSecret(inner) {
		return false
	}
	before := source[max(0, p.start-lookBehind):p.start]
	names := assignedTo().FindStringSubmatch(before)
	return names != nil && slices.ContainsFunc(names[1:], redact.SensitiveName) ||
		redact.MentionsSecret(firstGroup(typedInto(), before)) || signInCall().MatchString(before) ||
		redact.KeyLike(p.inner(source)) && !locatorCall().MatchString(before) && redact.LikelySecret(statementHead().FindString(before), p.inner(source))
}

// blank withholds the comments that hide picks, and puts mark in such strings. Every line keeps its number.
func blank(source, mark string, hide func(piece) bool) string {
	var out strings.Builder
	done := 0
	for _, p := range scan(source) {
		if !hide(p) {
			continue
		}
		out.WriteString(source[done:p.start])
		if quote := source[p.start : p.start+1]; p.kind == literal {
			out.WriteString(quote + mark + quote)
		} else {
			out.WriteString(withheldComment)
		}
		out.WriteString(strings.Repeat("\n", strings.Count(source[p.start:p.end], "\n")))
		done = p.end
	}
	return out.String() + source[done:]
}
