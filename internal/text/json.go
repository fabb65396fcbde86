package text

import (
	"bytes"
	"fmt"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// terminalControls are the control and direction marks that JSON may hold unescaped.
var terminalControls = lazy.Regexp(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// InertJSON escapes the terminal controls that a JSON encoder leaves as they are, and anything that a CI runner would
// read as a command. The decoded value stays the same.
func InertJSON(encoded []byte) []byte {
	if command := []byte("##["); bytes.Contains(encoded, command) {
		encoded = bytes.ReplaceAll(encoded, command, []byte(`##\u005b`))
	}
	// The regexp is slow and seldom matches, so a quick scan comes first.
	if !bytes.ContainsFunc(encoded, func(r rune) bool { return r >= 0x7f && terminalControls().MatchString(string(r)) }) {
		return encoded
	}
	return terminalControls().ReplaceAllFunc(encoded, func(mark []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(mark)[0])
	})
}
