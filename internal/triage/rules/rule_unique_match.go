package rules

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// This rule is about edits, not about what they change, so Resolve applies it.
var uniqueMatch = Rule{
	Name:   UniqueMatch,
	Text:   "The old text occurs exactly once.",
	decide: func(*difference) decision { return noDecision },
}

// replaceOnce matches without regard to line ends, and leaves every byte
// outside the match as it is.
func replaceOnce(source []byte, old, next string) ([]byte, error) {
	plain := strings.NewReplacer("\r\n", "\n", byteOrderMark, "")
	old = plain.Replace(old)
	next = plain.Replace(next)
	pattern, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(old), "\n", `\r?\n`))
	switch body := plain.Replace(string(source)); {
	case isUTF16(source):
		return source, errUTF16
	case old == "":
		return source, errors.New("the old text is empty")
	case err != nil || !pattern.Match(source):
		return source, fmt.Errorf("the old text is not in the file: %s", excerpt(old))
	case strings.Index(body, old) != strings.LastIndex(body, old):
		return source, fmt.Errorf("the old text occurs more than once: %s", excerpt(old))
	}
	match := pattern.FindIndex(source)
	if endsLineWithCRLF(source, match[0]) {
		next = strings.ReplaceAll(next, "\n", "\r\n")
	}
	return []byte(string(source[:match[0]]) + next + string(source[match[1]:])), nil
}

// endsLineWithCRLF looks at the line that holds offset, or at the one before when that line has no end.
func endsLineWithCRLF(source []byte, offset int) bool {
	end := bytes.LastIndexByte(source, '\n')
	if i := bytes.IndexByte(source[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	return end > 0 && source[end-1] == '\r'
}
