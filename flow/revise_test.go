package flow

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestReviseKeepsCoversOnWhatWasProved(t *testing.T) {
	old := Flow{
		Steps: []Step{
			{ID: "s", Title: "S", Criteria: []string{"a", "b", "c"}, Checks: []Check{{Run: "x", Covers: []int{2}}}},
		},
	}
	for name, c := range map[string]struct {
		id, criteria, run string
		covers, want      []int
		notices           int
	}{
		"unchanged":                {"s", "a,b,c", "x", []int{2}, []int{2}, 0},
		"white space":              {"s", "a, b ,c", "x", []int{2}, []int{2}, 0},
		"reworded":                 {"s", "a,B,c", "x", []int{2}, nil, 1},
		"reworded under a new id":  {"t", "a,B,c", "x", []int{2}, nil, 1},
		"reworded, covers widened": {"s", "a,B,c", "x", []int{2, 3}, []int{3}, 1},
		"removed":                  {"s", "a", "x", []int{2}, nil, 1},
		"removed, next moves up":   {"s", "a,c", "x", []int{2}, nil, 1},
		"reordered":                {"s", "b,a,c", "x", []int{2}, []int{1}, 0},
		"reordered and renumbered": {"s", "c,a,b", "x", []int{3}, []int{3}, 0},
		"reworded with its check":  {"s", "a,B,c", "y", []int{2}, []int{2}, 0},
	} {
		next := Flow{
			Steps: []Step{
				{ID: c.id, Title: "S", Criteria: strings.Split(c.criteria, ","), Checks: []Check{{Run: c.run, Covers: c.covers}}},
			},
		}
		given := next.Clone()
		got, notices := Revise(old, next)
		if !slices.Equal(got.Steps[0].Checks[0].Covers, c.want) ||
			len(notices) != c.notices || !reflect.DeepEqual(next, given) {
			t.Errorf("%s: got %v, %q", name, got.Steps[0].Checks, notices)
		}
		if twice, _ := Revise(old, got); !reflect.DeepEqual(twice, got) {
			t.Errorf("%s: a second pass gave %v", name, twice)
		}
	}
}

func TestUncovered(t *testing.T) {
	f := mustParse(t, shopSource)
	if !slices.Equal(f.Steps[0].Uncovered(), []int{2}) || !slices.Equal(f.Steps[1].Uncovered(), []int{1}) {
		t.Errorf("got %v and %v", f.Steps[0].Uncovered(), f.Steps[1].Uncovered())
	}
}

func TestDiffMarksCommands(t *testing.T) {
	old := mustParse(t, shopSource)
	next := mustParse(t, strings.NewReplacer("npm start", "npm run dev", "not a command", "still prose",
		"cd api", "cd api\n          rm -r cache", "25.00\"", "26.00\"").Replace(shopSource))
	var got []string
	for _, line := range Diff(old, next) {
		if shown := string(line.Op) + strings.TrimSpace(line.Text); line.Op != Same && line.Command {
			got = append(got, shown+" (command)")
		} else if line.Op != Same {
			got = append(got, shown)
		}
	}
	want := []string{
		"@", "-run: npm start (command)", "+run: npm run dev (command)", "-run: not a command", "+run: still prose",
		`@step "Add two mugs"`, "+rm -r cache (command)", `-contains: ["25.00"]`, `+contains: ["26.00"]`,
	}
	if !slices.Equal(got, want) || Diff(old, old) != nil {
		t.Errorf("got %q", got)
	}
	if got := NewCommands(old, next); !slices.Equal(got, []string{"npm run dev", next.Steps[0].Checks[0].Run}) {
		t.Errorf("new commands: %q", got)
	}
}
