package text

import (
	"bytes"
	"fmt"
	"regexp"
)

// terminalControls are the control and direction marks that JSON may hold unescaped.
var terminalControls = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// InertJSON escapes the controls that an encoder leaves as they are, and what a CI runner would take
// for a command. The value stays the same.
func InertJSON(encoded []byte) []byte {
	if command := []byte("##["); bytes.Contains(encoded, command) {
		encoded = bytes.ReplaceAll(encoded, command, []byte(`##\u005b`))
	}
	// The regexp is slow, and a large document seldom has anything for it.
	if !bytes.ContainsFunc(encoded, func(r rune) bool { return r >= 0x7f && terminalControls.MatchString(string(r)) }) {
		return encoded
	}
	return terminalControls.ReplaceAllFunc(encoded, func(mark []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(mark)[0])
	})
}
