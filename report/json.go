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
	r = withLists(r)
	r.Findings = []store.Finding{}
	var out bytes.Buffer
	encoder := newEncoder(&out)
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

// SuiteJSON returns a suite's run as one object, whose runs are as JSON gives them. For a run of another kind it is JSON.
func SuiteJSON(s store.SuiteResult) ([]byte, error) {
	if s.Kind != store.KindSuite {
		return JSON(s.Result)
	}
	s.Result, s.Runs = withLists(s.Result), append([]store.FlowResult{}, s.Runs...)
	for i, f := range s.Runs {
		s.Runs[i].Result, s.Runs[i].Earlier = withLists(f.Result), nil
		for _, attempt := range f.Earlier {
			s.Runs[i].Earlier = append(s.Runs[i].Earlier, withLists(attempt))
		}
	}
	var out bytes.Buffer
	if err := newEncoder(&out).Encode(s); err != nil {
		return nil, err
	}
	return text.InertJSON(out.Bytes()), nil
}

func newEncoder(out *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder
}

// withLists makes the lists that are nil empty, so that they are not encoded as null.
func withLists(r store.Result) store.Result {
	r.Steps, r.Findings = notNil(r.Steps), notNil(r.Findings)
	r.Groups = append([]store.Group{}, r.Groups...)
	for i := range r.Groups {
		r.Groups[i].Tests = notNil(r.Groups[i].Tests)
	}
	return r
}

func notNil[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
