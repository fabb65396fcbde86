package flow

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const shopSource = `goal: A visitor can buy a mug

notes:
  - title: Staging
    text: The shop is at $SHOP_URL

services:
  - setup: npm ci
    run: npm start

steps:
  - id: cart
    title: Add two mugs
    do: |-
      Put two mugs in a new cart.
      run: not a command
    criteria:
      - The total is 25.00
      - The cart has one line
    branches:
      - when: the cart needs a login
        to: sign-in
    max_visits: 2
    checks:
      - run: |-
          cd api
          curl -s $SHOP_URL/cart
        contains: ["25.00"]
        covers: [1]

  - id: sign-in
    title: Sign in
    parallel: true
    do: Sign in.
`

func mustParse(t testing.TB, source string) Flow {
	t.Helper()
	f, err := Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestYAMLIsWrittenForReview(t *testing.T) {
	if got := mustParse(t, shopSource).YAML(); got != shopSource {
		t.Errorf("got\n%s", got)
	}
}

func TestValidationGivesTheLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"title: Sign in", "title: ' '", `line 32: step 2: "title" is missing or empty`},
		{"    do: Sign in.\n", "", `line 31: step 2, "Sign in": it tests nothing`},
		{"id: sign-in", "id: cart", `line 31: step 2, "Sign in": step 1 already has the id "cart"`},
		{"id: cart", "id: End", "line 12: step 1, \"Add two mugs\": the id \"End\" is reserved"},
		{"id: cart", "id: my cart", `try "my-cart"`},
		{
			"to: sign-in", "to: signin",
			`line 22: step 1, "Add two mugs": branch 1 goes to "signin", which is no step's id; did you mean "sign-in"?`,
		},
		{"to: sign-in", "to: END", `did you mean "end"?`},
		{"        to: sign-in\n", "", `line 21: step 1, "Add two mugs": "to" of branch 1 is missing`},
		{"max_visits: 2", "parallel: true", "line 20: step 1, \"Add two mugs\": a parallel step cannot branch"},
		{"max_visits: 2", "max_visits: -1", "line 23"},
		{"covers: [1]", "covers: [3]", "line 29: step 1, \"Add two mugs\": check 1 covers criterion 3"},
		{"covers: [1]", "covers: [0]", "numbered from 1 to 2"},
		{"covers: [1]", "exit: 256", "from 0 to 255"},
		{`["25.00"]`, `[""]`, `line 28: step 1, "Add two mugs": text 1 in "contains" of check 1 is missing or empty`},
		{"- The cart has one line", `- ""`, "line 19"},
		{"    run: npm start\n", "", `line 8: service 1: "run" is missing`},
		{"title: Staging", "kind: secret", `line 4: note 1: "kind" must be note or config`},
		{"criteria:", "kriteria:", `line 17: unknown key "kriteria"; did you mean "criteria"?`},
		{"do: Sign in.", "do: " + strings.Repeat("x", maxTextSize+1), "limit of 100 KiB"},
		{shopSource, "", "the flow has no steps"},
		{shopSource, "steps:\n" + strings.Repeat("- {title: a, do: b}\n", maxSteps+1), "limit of 10000"},
		{shopSource, strings.Repeat("#", MaxFileSize+1), "limit of 8 MiB"},
	} {
		if _, err := Parse(strings.Replace(shopSource, c.old, c.new, 1)); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q gave %v, want %s", c.new, err, c.want)
		}
	}
}

func TestReadFileTakesUTF16WithCRLF(t *testing.T) {
	saved := []byte{0xff, 0xfe}
	for _, b := range []byte(strings.ReplaceAll(shopSource, "\n", "\r\n")) {
		saved = append(saved, b, 0)
	}
	path := filepath.Join(t.TempDir(), "my flow.yaml")
	if err := os.WriteFile(path, saved, 0o600); err != nil {
		t.Fatal(err)
	}
	if f, err := ReadFile(path); err != nil || f.YAML() != shopSource {
		t.Errorf("got %v, %v", f, err)
	}
}

func TestIDsComeFromTitles(t *testing.T) {
	f := Flow{Steps: []Step{
		{Title: "Pay!"}, {Title: "Pay"}, {ID: "pay-2", Title: "x"},
		{Title: "End"}, {Title: "カートに 追加"}, {Title: "भुगतान करें"},
		{Title: "✔️"}, {Title: strings.Repeat("word ", 20)},
	}}
	var ids []string
	for _, step := range f.WithIDs().Steps {
		ids = append(ids, step.ID)
	}
	want := `^pay pay-3 pay-2 end-2 カートに-追加 भुगतान-करें step-[0-9a-f]{8} (word-){7}word$`
	if got := strings.Join(ids, " "); !regexp.MustCompile(want).MatchString(got) || f.Steps[0].ID != "" {
		t.Errorf("got %s", got)
	}
}

func TestAnyTextSurvivesTheFile(t *testing.T) {
	pieces := []string{
		"a", " ", "\n", "\n\n", "\t", "\r", ": ", " #1", "#", "- ", "! ", "'",
		`"`, `\`, "null", "~", "25.00", "1,000", ",", "[", "}", "|", "&a", "*",
		"<<", "---", "steps:\n", "  - ", "run: x", "価", "🙂", "\x1b[1m",
		"\u0085", "\u2028", "\u202e", "\uFEFF", "\u00a0", "yes", "?", "%", "@",
	}
	random := rand.New(rand.NewPCG(1, 2))
	base := mustParse(t, shopSource)
	for range 400 {
		f := base.Clone()
		f = mapStrings(f, func(string) (s string) {
			for isBlank(s) || random.IntN(3) > 0 {
				s += pieces[random.IntN(len(pieces))]
			}
			return s
		})
		if again, err := Parse(f.YAML()); err != nil || !reflect.DeepEqual(again, f) {
			t.Fatalf("%v\n%s\nwas  %#v\nread %#v", err, f.YAML(), f, again)
		}
		for _, line := range Diff(base, f) {
			if strings.ContainsAny(line.Text, "\x1b\r\n\u202e") {
				t.Fatalf("the diff shows %q", line.Text)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shopSource)
	f.Add(`{"steps": [{"title": "a", "checks": [{"run": "true", "contains": [null, 1.0]}]}]}`)
	f.Fuzz(func(t *testing.T, source string) {
		if parsed, err := Parse(source); err == nil {
			if diff := Diff(parsed, mustParse(t, parsed.YAML())); diff != nil {
				t.Errorf("%q changed: %v", source, diff)
			}
		}
	})
}

func TestABrokenFlowIsNeverAPlan(t *testing.T) {
	for source, want := range map[string]bool{
		shopSource:                       true,
		"```yaml\n" + shopSource + "```": true,
		strings.Replace(shopSource, "steps:", "stpes:", 1): true,
		"# mine\nsteps:\n\t- titel: a":                     true,
		"Steps:\n  - Title: a\n    Do: b":                  true,
		"- title: a\n  do: b":                              true,
		`{"steps": [{"title": "a"`:                         true,
		"goal: x\nsteps:":                                  true,
		"goal: x\nsteps:\n  - open the page":               true,
		"Check that the cart adds up.":                     false,
		"Goal: buy a mug\nSteps:\n- open the page\n- pay":  false,
		"Steps:\n- Login: use the test account":            false,
		"Test our CI file:\n```\nsteps:\n  - run: x\n```":  false,
	} {
		if got := LooksLikeFlow("notes.txt", source); got != want {
			t.Errorf("%q gave %v", source, got)
		}
	}
	if !LooksLikeFlow("FLOW.YML", "anything") {
		t.Error("the extension did not decide")
	}
}

func TestVariables(t *testing.T) {
	f := Flow{Steps: []Step{{Do: "Pay $25 as $ADMIN_USER; it's at ${BASE_URL}/x, from $HOME and $PROCTOR_SCRATCH",
		Checks: []Check{
			{Run: `ID=$(cat id); PORT=$PORT go run . "it's $QUOTED" ${OPTIONAL:-x} \$NO $ID | awk '{print $NF}'`},
		}}}}
	if got := f.Variables(); !slices.Equal(got, []string{"ADMIN_USER", "BASE_URL", "PORT", "QUOTED"}) {
		t.Errorf("got %v", got)
	}
}

func TestTheExamplesAreValid(t *testing.T) {
	if _, err := ReadFile("../examples/shop.flow.yaml"); err != nil {
		t.Error(err)
	}
	plans, err := filepath.Glob("../examples/*.plan.txt")
	if len(plans) == 0 {
		t.Fatal("no plans", err)
	}
	for _, path := range plans {
		if plan, err := os.ReadFile(path); err != nil || LooksLikeFlow(path, string(plan)) ||
			maskCredentials(string(plan)) != string(plan) {
			t.Errorf("%s would not reach a model as written: %v", path, err)
		}
	}
}

func BenchmarkParse5000Steps(b *testing.B) {
	source := []byte("steps:\n")
	for i := range 5000 {
		source = fmt.Appendf(source,
			"  - title: Step %d\n    criteria: [It works]\n    checks:\n      - {run: 'true', covers: [1]}\n", i)
	}
	for b.Loop() {
		mustParse(b, string(source))
	}
}
