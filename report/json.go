package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/proctor-qa/proctor/store"
)

// terminalControls are the control and direction marks that JSON may hold unescaped.
var terminalControls = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// JSON returns the whole run as one object and a line end. Its steps, findings
// and groups are lists even when empty.
func JSON(r store.Result) ([]byte, error) {
	r.Steps, r.Findings = notNil(r.Steps), notNil(r.Findings)
	r.Groups = append([]store.Group{}, r.Groups...)
	for i := range r.Groups {
		r.Groups[i].Tests = notNil(r.Groups[i].Tests)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	// The regexp is slow, and a large site's result seldom has anything for it.
	if !bytes.ContainsFunc(out.Bytes(), func(r rune) bool { return r >= 0x7f && terminalControls.MatchString(string(r)) }) {
		return out.Bytes(), nil
	}
	return terminalControls.ReplaceAllFunc(out.Bytes(), func(mark []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(mark)[0])
	}), nil
}

func notNil[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
