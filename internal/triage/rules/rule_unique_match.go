package rules

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// This rule is about edits, not about what they change, so Resolve applies it.
var uniqueMatch = Rule{UniqueMatch, "The old text occurs exactly once.", func(*difference) verdict { return none }}

// replaceOnce matches without regard to line ends, and leaves every byte
// outside the match as it is.
func replaceOnce(source []byte, old, next string) ([]byte, error) {
	if isUTF16(source) {
		return nil, errUTF16
	}
	plain := strings.NewReplacer("\r\n", "\n", byteOrderMark, "")
	old, next = plain.Replace(old), plain.Replace(next)
	if old == "" {
		return nil, errors.New("the old text is empty")
	}
	body := strings.ReplaceAll(string(source), "\r\n", "\n")
	at := strings.Index(body, old)
	switch {
	case at < 0:
		return nil, fmt.Errorf("the old text is not in the file: %s", excerpt(old))
	case at != strings.LastIndex(body, old):
		return nil, fmt.Errorf("the old text occurs more than once: %s", excerpt(old))
	}
	start, end := sourceOffset(source, at), sourceOffset(source, at+len(old))
	if endsLineWithCRLF(source, start) {
		next = strings.ReplaceAll(next, "\n", "\r\n")
	}
	return []byte(string(source[:start]) + next + string(source[end:])), nil
}

// sourceOffset maps an offset in the text with LF line ends back to source.
func sourceOffset(source []byte, offset int) int {
	at := 0
	for ; offset > 0; offset-- {
		if bytes.HasPrefix(source[at:], []byte("\r\n")) {
			at++
		}
		at++
	}
	return at
}

// endsLineWithCRLF looks at the line that holds offset, or at the one before
// when that line has no end.
func endsLineWithCRLF(source []byte, offset int) bool {
	end := bytes.LastIndexByte(source, '\n')
	if i := bytes.IndexByte(source[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	return end > 0 && source[end-1] == '\r'
}
