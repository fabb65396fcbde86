package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// JSON returns the whole run as one object and a line end. Its steps, findings
// and groups are lists even when empty.
func JSON(r store.Result) ([]byte, error) {
	var out bytes.Buffer
	err := WriteJSON(&out, store.SuiteResult{Result: r})
	return out.Bytes(), err
}

// WriteJSON writes what SuiteJSON returns. A large site's findings are never all in memory as JSON.
func WriteJSON(to io.Writer, s store.SuiteResult) error {
	out := bufio.NewWriterSize(to, 64<<10)
	if s.Kind == store.KindSuite {
		encoded, err := SuiteJSON(s)
		_, _ = out.Write(encoded) // Flush reports a failure.
		return cmp.Or(err, out.Flush())
	}
	r := withLists(s.Result)
	lists := []struct {
		key      string
		findings []store.Finding
	}{{"findings", r.Findings}, {"fixed", r.Fixed}}
	// The first of each list is encoded with the run, and the others are put in after it.
	r.Findings = r.Findings[:min(1, len(r.Findings))]
	r.Fixed = r.Fixed[:min(1, len(r.Fixed))]
	var outline, one bytes.Buffer
	if err := newEncoder(&outline).Encode(r); err != nil {
		return err
	}
	rest := text.InertJSON(outline.Bytes())
	encoder := newEncoder(&one)
	encoder.SetIndent("    ", "  ")
	for _, list := range lists {
		if len(list.findings) < 2 {
			continue
		}
		start := bytes.Index(rest, []byte("\n  \""+list.key+"\": ["))
		end := start + bytes.Index(rest[start:], []byte("\n  ]"))
		_, _ = out.Write(rest[:end])
		rest = rest[end:]
		for i := 1; i < len(list.findings); i++ {
			one.Reset()
			one.WriteString(",\n    ")
			if err := encoder.Encode(&list.findings[i]); err != nil {
				return err
			}
			_, _ = out.Write(text.InertJSON(bytes.TrimSuffix(one.Bytes(), []byte("\n"))))
		}
	}
	_, _ = out.Write(rest)
	return out.Flush()
}

// SuiteJSON returns a suite's run as one object, in which each flow's run has the form that JSON gives. For a run of
// another kind it returns the same as JSON.
func SuiteJSON(s store.SuiteResult) ([]byte, error) {
	if s.Kind != store.KindSuite {
		return JSON(s.Result)
	}
	s.Result = withLists(s.Result)
	s.Runs = append([]store.FlowResult{}, s.Runs...)
	for i, f := range s.Runs {
		s.Runs[i].Result = withLists(f.Result)
		s.Runs[i].Earlier = nil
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
	r.Steps = notNil(r.Steps)
	r.Findings = notNil(r.Findings)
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
