package flow

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/redact"
)

const cartFlow = `setup:
  - id: sign-in
    title: Sign in
    checks:
      - http: POST $API/tokens
        body: {user: qa, password: $PASSWORD}
        expect: [{status: 201}]
        capture: {TOKEN: {json: .token, secret: true}}

steps:
  - id: cart
    title: Add two mugs
    timeout: 2m
    criteria:
      - The cart is made
      - Its total is 25.00
      - The warehouse hears of it
    checks:
      - http: POST $API/carts
        headers: {Authorization: Bearer $TOKEN}
        body: {name: cart-$PROCTOR_UNIQUE, mugs: 2, price: 12.50, zip: "01234", note: null, tags: [<a>, true]}
        expect:
          - {status: 201, covers: [1]}
          - {json: .total == "25.00", covers: [2]}
        capture: {CART: {json: .id}}
      - run: shopctl reservations "$CART" "$DEPOT"
        within: 30s
        expect:
          - {matches: ^mug +2$, covers: [3]}
          - {exit: 0, equals: "", covers: [3]}

teardown:
  - id: delete-the-cart
    title: Delete the cart
    checks:
      - http: DELETE $API/carts/$CART
        form: {reason: done}
        expect: [{status: [204, 404]}]
`

func parsedCartFlow(t *testing.T) Flow {
	t.Helper()
	f, err := Parse(cartFlow)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestChecksSurviveYAMLAndJSON(t *testing.T) {
	f := parsedCartFlow(t)
	if got := f.YAML(); got != cartFlow {
		t.Errorf("the flow was written as\n%s", got)
	}
	if got, want := f.Steps[0].Checks[0].Body.JSON, `{"name":"cart-$PROCTOR_UNIQUE","mugs":2,"price":12.50,"zip":"01234","note":null,"tags":["<a>",true]}`; got != want {
		t.Errorf("the body is %s, want %s", got, want)
	}
	var stored Flow
	encoded, _ := json.MarshalIndent(f, "", " ")
	if err := json.Unmarshal(encoded, &stored); err != nil || !reflect.DeepEqual(stored, f) {
		t.Errorf("through JSON it became %v\n%s", err, stored.YAML())
	}
	if got := f.Variables(); !slices.Equal(got, []string{"API", "DEPOT", "PASSWORD"}) {
		t.Errorf("it needs %v", got)
	}
}

func TestEveryTextOfACheckIsMaskedInACopy(t *testing.T) {
	f := parsedCartFlow(t)
	if masked := f.Masked(redact.New(nil).Mask); !reflect.DeepEqual(masked, f) {
		t.Errorf("variables were taken for credentials:\n%s", masked.YAML())
	}
	written, err := Parse(strings.NewReplacer("$PASSWORD", "hunter2-x9",
		"reason: done", "password: hunter2-x9", "25.00", "s3cr3t").Replace(cartFlow))
	if err != nil {
		t.Fatal(err)
	}
	before := written.YAML()
	masked := written.Masked(redact.New(map[string]string{"KEY": "s3cr3t"}).Mask).YAML()
	if strings.Contains(masked, "hunter2") || strings.Contains(masked, "s3cr3t") || written.YAML() != before {
		t.Errorf("masking gave\n%s\nand left\n%s", masked, written.YAML())
	}
}

func TestChecksThatWouldBeMisreadAreRefused(t *testing.T) {
	for check, want := range map[string]string{
		"run: x\ncontains: #ff8800":                              `"contains" has no value`,
		"run: x\nexpect:\n- contains: #ff8800\n  exit: 0":        `"contains" has no value`,
		"run: x\nexpect:\n- contains: colour #ff":                "as a comment",
		"run: x\nexpect:\n- equals: red #ff":                     "as a comment",
		"run: x\nexpect:":                                        `"expect" has no value`,
		"run: x\nexpect: [{contains: a, b}]":                     "put text that holds a comma in quotes",
		"run: x\nexpect: [{contains: a, contains: b}]":           "already set",
		"run: x\nexpect: [{covers: [1]}]":                        "expects nothing",
		"run: x\nexpect: [{contains: ''}]":                       "missing or empty",
		"run: x\nexpect: [{status: 200}]":                        `a command ends with an "exit"`,
		"run: x\nexpect: [{matches: '(?=a)'}]":                   "not an RE2 pattern",
		"run: x\nexpect: [{json: '.a =='}]":                      "not a jq expression",
		"run: x\nexpect: [{json: 'sizeof == 1'}]":                "sizeof",
		"http: GET $A\nexpect: [{status: []}]":                   "a list such as [204, 404]",
		"http: GET $A\nexpect: [{status: 2xx}]":                  "a whole number such as 200",
		"http: GET $A\nexpect: [{status: [200, 20]}]":            "must be from 100 to 599",
		"run: x\nexpect: [{contains: a, covers: [2]}]":           "numbered from 1 to 1",
		"run: x\nwithin: 30":                                     "with its unit",
		"run: x\nbody: a":                                        `belong to "http"`,
		"run: x\nhttp: GET $A":                                   "make it two checks",
		"run: x\ncapture: {PATH: {match: (a)}}":                  "choose another",
		"run: x\ncapture: {ID: {match: a}}":                      "has no group",
		"run: x\ncapture: {ID: {header: Location}}":              "has no headers",
		"http: GET /carts":                                       "starts with http://",
		"http: GET $A\nexit: 1":                                  `ends with a "status"`,
		"http: GET $A\nexpect: [{header: Location}]":             "expects nothing of it",
		"http: GET $A\nbody: {a: 1}\nform: {a: b}":               "keep one",
		"http: GET $A\nbody: {price: 1,000}":                     "has no value",
		"http: GET $A\nbody:\n  colour: #ff8800":                 `"colour" has no value`,
		"http: GET $A\nbody:\n  note: order #41":                 "as a comment",
		"http: GET $A\nbody: {a: 1, a: 2}":                       "repeated",
		"http: GET $A\nheaders: {'Content Type': application/x}": "not the name of a header",
		"http: GET $A\nheaders: {Accept: a, accept: b}":          "one header with two values",
		"http: POST $A\nbody: {a: 1, <<: {b: 2}}":                "cannot merge into a body",
	} {
		source := "steps:\n- title: T\n  criteria: [C]\n  checks:\n  - " + strings.ReplaceAll(check, "\n", "\n    ")
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%s\ngave %v, want %q with its line", check, err, want)
		}
	}
	if checks, err := ParseChecks("- run: x\n  expect: [{equals: null}]"); err != nil ||
		*checks[0].Expect[0].Equals != "null" {
		t.Errorf("the text null gave %v, %v", checks, err)
	}
}

func TestSetupAndTeardownStayOutOfBranches(t *testing.T) {
	_, err := Parse(
		"setup:\n- {title: S, do: x, parallel: true}\nsteps:\n- {title: T, do: x, branches: [{when: w, to: s}]}",
	)
	if err == nil || !strings.Contains(err.Error(), "line 2: step 1") ||
		!strings.Contains(err.Error(), "which is in setup or teardown") {
		t.Errorf("got %v", err)
	}
}

func TestAnExpectationFollowsItsCriterion(t *testing.T) {
	old := parsedCartFlow(t)
	next := old.Clone()
	next.Steps[0].Criteria = []string{"Its total is 30.00", "The warehouse hears of it", "The cart is made"}
	next, notices := Revise(old, next)
	if got := next.Steps[0]; !slices.Equal(got.Uncovered(), []int{1}) ||
		!slices.Equal(got.Checks[0].Expect[0].Covers, []int{3}) || len(notices) != 1 {
		t.Errorf("got %v and\n%s", notices, next.YAML())
	}
}
