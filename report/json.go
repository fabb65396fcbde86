package report

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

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
	return text.InertJSON(out.Bytes()), nil
}

func notNil[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
