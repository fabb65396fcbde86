package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/proctor-qa/proctor/store"
)

// terminalControls are the control and direction marks that JSON may hold unescaped.
var terminalControls = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

const (
	findingsKey      = "\n  \"findings\": ["
	usualFindingSize = 768
)

// JSON returns the whole run as one object and a line end. Its steps, findings
// and groups are lists even when empty.
func JSON(r store.Result) ([]byte, error) {
	findings := r.Findings
	r.Steps, r.Findings = notNil(r.Steps), []store.Finding{}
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
	// Encoded together, a large site's findings would be copied several times over.
	if head, tail, _ := strings.Cut(out.String(), findingsKey); len(findings) > 0 {
		out.Reset()
		out.Grow(len(findings) * usualFindingSize)
		out.WriteString(head + findingsKey)
		encoder.SetIndent("    ", "  ")
		for i := range findings {
			out.WriteString("\n    ")
			if err := encoder.Encode(&findings[i]); err != nil {
				return nil, err
			}
			out.Bytes()[out.Len()-1] = ',' // In place of the encoder's line end.
		}
		out.Truncate(out.Len() - 1)
		out.WriteString("\n  " + tail)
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
