package flow

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestRewriteWritesOnlyTheIDsThatItMust(t *testing.T) {
	const source = "steps:\n  # first\n  - title: One\n    do: a\n  # second\n  - title: Two\n    do: b\n"
	before, _ := Parse(source)
	after := before.Clone()
	after.Steps[0].Title = "Renamed"
	after.Steps = append(after.Steps, Step{Title: "Three", Do: "c"}, Step{ID: "own", Title: "Four", Do: "d"})
	want := "steps:\n  # first\n  - id: one\n    title: Renamed\n    do: a\n  # second\n  - title: Two\n    do: b\n" +
		"  - title: Three\n    do: c\n  - id: own\n    title: Four\n    do: d\n"
	if got, err := Rewrite(source, before, after.WithIDs()); err != nil || got != want {
		t.Errorf("%v\n%s", err, got)
	}
}

var awkwardTexts = []string{
	"plain", "two words", "a: b", "# hash", "x #y", "it's", `"q"`, "1", "true", "null", "p, q", "[z]", "é 注文 😀", "- dash",
	"line\nline\n", "line\n\n  # deeper\nend", " lead", "trail \n\n", "tab\there", "*star", "a\u2028b", `back\slash`,
}

type randomFlows struct{ *rand.Rand }

func (d randomFlows) text() string { return awkwardTexts[d.IntN(len(awkwardTexts))] }

func (d randomFlows) check() Check {
	if d.IntN(2) == 0 {
		return Check{Run: "echo " + fmt.Sprint(d.IntN(99)), Contains: []string{d.text()}}
	}
	body := Body{JSON: fmt.Sprintf(`{"z":%s,"a":[%d,null]}`, compactJSON(d.text()), d.IntN(3))}
	return Check{
		HTTP: "POST http://localhost/", Body: body, Expect: []Expectation{{Status: Statuses{200}}, {Contains: new(d.text())}},
	}
}

func (d randomFlows) step() Step {
	s := Step{Title: fmt.Sprint("Step ", d.IntN(30)), Do: d.text(), Criteria: []string{d.text(), d.text()}}
	for range d.IntN(3) {
		s.Checks = append(s.Checks, d.check())
	}
	return s
}

func (d randomFlows) edit(f Flow) Flow {
	f = f.Clone()
	i := d.IntN(len(f.Steps))
	switch s := &f.Steps[i]; d.IntN(10) {
	case 0:
		f.Steps = slices.Insert(f.Steps, d.IntN(len(f.Steps)+1), d.step())
	case 1:
		f.Steps = slices.Delete(f.Steps, i, i+min(1, len(f.Steps)-1))
	case 2:
		f.Steps[0], f.Steps[i] = f.Steps[i], f.Steps[0]
	case 3:
		s.Title += " again"
	case 4:
		s.Do = d.text()
	case 5:
		s.Criteria[d.IntN(2)] = d.text()
	case 6:
		s.Checks = append(s.Checks, d.check())
	case 7:
		s.Checks = []Check{d.check()}[:d.IntN(2)]
	case 8:
		f.Teardown = []Step{d.step()}[:d.IntN(2)]
	default:
		f.Goal = d.text()
	}
	return f.WithIDs()
}

// render writes a flow as someone else might, with a comment above each step where the style has comments.
func (d randomFlows) render(f Flow) string {
	style := d.IntN(4)
	if style == 0 {
		spelt, _ := json.MarshalIndent(f, "", []string{"  ", "\t"}[d.IntN(2)])
		return strings.ReplaceAll(string(spelt), `"id": "",`, "")
	}
	var document yaml.Node
	_ = yaml.Unmarshal([]byte(f.YAML()), &document)
	root := document.Content[0]
	for i, step := range root.Content[len(root.Content)-1].Content {
		step.HeadComment = "about " + f.WithIDs().Steps[i].ID + "."
		if d.IntN(5) == 0 {
			step.Style = yaml.FlowStyle
		}
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2 + 2*d.IntN(2))
	if style == 1 {
		encoder.CompactSeqIndent()
	}
	_ = encoder.Encode(root)
	if style == 2 {
		return strings.ReplaceAll(out.String(), "\n", "\r\n")
	}
	return strings.TrimSuffix(out.String(), []string{"", "\n"}[d.IntN(2)])
}

func TestRewriteOfRandomEdits(t *testing.T) {
	for seed := range uint64(60) {
		d := randomFlows{rand.New(rand.NewPCG(seed, 1))}
		source := d.render(Flow{Steps: []Step{d.step(), d.step(), d.step()}})
		for range 4 {
			before, err := decodeAsWritten(source)
			before = before.WithIDs()
			if err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, source)
			}
			after := d.edit(d.edit(before))
			edited, err := Rewrite(source, before, after)
			if got, _ := decodeAsWritten(edited); err != nil || !got.WithIDs().Equal(after) {
				t.Fatalf("seed %d: %v\n%s\nbecame\n%s\nwant\n%s", seed, err, source, edited, after.YAML())
			}
			if json.Valid([]byte(source)) != json.Valid([]byte(edited)) ||
				strings.Contains(source, "\r\n") && strings.Count(edited, "\n") != strings.Count(edited, "\r\n") {
				t.Fatalf("seed %d: the style changed:\n%q\n%q", seed, source, edited)
			}
			for _, step := range after.Steps {
				comment := "# about " + step.ID + "."
				_, below, _ := strings.Cut(edited, comment)
				if i := slices.IndexFunc(before.Steps, func(s Step) bool { return s.ID == step.ID }); i >= 0 &&
					strings.Contains(source, comment) {
					if _, title, _ := strings.Cut(below, "title: "); !strings.HasPrefix(title, step.Title) {
						t.Fatalf("seed %d: %s lost its comment:\n%s\nbecame\n%s", seed, step.ID, source, edited)
					}
				}
			}
			source = edited
		}
	}
}
