// Package text reads text files in the encodings that editors use, and shortens and formats text. It also makes
// untrusted text safe to print in a terminal or a CI log, and to use in a shell command.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Clean removes escape sequences, control characters and bidirectional
// overrides. Newlines and tabs stay; a carriage return ends a line.
func Clean(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unsafeRune) {
		return s
	}
	// Each line is cleaned by itself, so that an unterminated escape sequence cannot swallow the rest.
	s = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(s, "\uFFFD"))
	var out strings.Builder
	for line := range strings.Lines(s) {
		body, ended := strings.CutSuffix(line, "\n")
		out.WriteString(strings.Map(dropUnsafe, ansi.Strip(body)))
		if ended {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

func unsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func dropUnsafe(r rune) rune {
	if unsafeRune(r) {
		return -1
	}
	return r
}

// Line is like Clean, and also folds every run of white space into one space.
func Line(s string) string {
	return strings.Join(strings.Fields(Clean(s)), " ")
}

// Head keeps at most limit bytes from the start of s, and adds an ellipsis if it cut any.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// Tail keeps at most limit bytes from the end of s, and adds an ellipsis if it cut any.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return "…" + strings.ToValidUTF8(s[len(s)-limit:], "")
}

// Count returns a number with its noun, such as "1 bug" or "3 bugs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// FirstFew keeps the first limit items, and adds one that counts the rest.
func FirstFew(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

// ShellWord quotes s as one word for sh.
func ShellWord(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// WordSet returns the words of a list that is separated by white space.
func WordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
