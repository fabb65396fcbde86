package yamlfile

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

type Inner struct {
	BaseURL string `yaml:"base_url"`
}

type item struct {
	Name  string   `yaml:"name"`
	Texts []string `yaml:"texts"`
}

type settings struct {
	Inner  `yaml:",inline"`
	Hidden string          `yaml:"-"`
	Count  int             `yaml:"count"`
	On     *bool           `yaml:"on"`
	Wait   time.Duration   `yaml:"wait"`
	Items  []item          `yaml:"items"`
	ByName map[string]item `yaml:"by_name"`
}

var goNames = regexp.MustCompile(`yamlfile\.|unmarshal|!!|\[\]`)

func TestErrorsGiveLineCauseAndRemedy(t *testing.T) {
	for source, want := range map[string]string{
		"count: 1\nitmes: []":              `line 2: unknown key "itmes"; did you mean "items"?`,
		"baseURL: x":                       `line 1: unknown key "baseURL"; did you mean "base_url"?`,
		"Count: 1":                         `did you mean "count"?`,
		"hidden: x":                        "the keys here are base_url, count, on, wait, items, by_name",
		"by_name:\n  a:\n    nme: x":       `line 3: unknown key "nme"; did you mean "name"?`,
		"count: 1\n\ncount: 2":             `line 3: "count" is already set on line 1`,
		"count: 1\n---\ncount: 2":          "line 3: a second document",
		"items:\n  - name: a\n\ttexts: []": "line 3: this line is indented with a tab",
		"count: 1\nitems:\n  - name: a\n  - name: b\n name: c": "line 5: not valid YAML",
		"count: 1\nbase_url: a: b\non: true":                   `line 2: not valid YAML: mapping values are not allowed in this context; check the indentation, and put text that holds ": " in quotes`,
		"count: 1\nbase_url: \"open\non: true\n":               "line 2: not valid YAML: found unexpected end of stream; close the quote",
		"count: 1\non: true\nbase_url: *star\nwait: 1s":        "line 3: not valid YAML: unknown anchor",
		"count: 1\nbase_url: a\x1bb\non: true":                 "line 2: not valid YAML: control characters",
		"```yaml\ncount: 1\n```":                               "line 1: this line is a Markdown code fence",
		"base_url:\u00a0x\ncount: 1":                           "line 1: this line has a no-break space",
		"count: many":                                          `line 1: "count" must be a whole number, not the text "many"`,
		"count: 1.5":                                           "a whole number",
		"<<:":                                                  `must be "key: value" pairs, not an empty value`,
		"on: maybe":                                            "true or false",
		"wait: 90":                                             "a time with its unit",
		"items: one":                                           `"items" must be a list`,
		"- a":                                                  `the file must be "key: value" pairs, not a list`,
		"items:\n  - name: a\n  -":                             `line 3: an item of "items" is empty`,
		"items:\n  - texts:\n      - Status: 200":              `line 3: an item of "texts" must be text; put text that holds ": "`,
		"items: [{name: red, green}]":                          "put text that holds a comma in quotes",
		"base_url: ! grep -q error log":                        `starts with "!", which YAML would drop`,
		"base_url: !important thing":                           `starts with "!"`,
		"base_url: 注文 #41":                                     `would drop "#41"`,
		"base_url: Click #pay twice":                           `would drop "#pay twice"`,
		"items: [{texts: [1,000]}]":                            "would split",
		"items: &a [*a]":                                       "refers to a value that holds it",
	} {
		err := Decode(source, new(settings))
		if err == nil || !strings.Contains(err.Error(), want) || goNames.MatchString(err.Error()) {
			t.Errorf("%q gave %v, want %s", source, err, want)
		}
	}
}

func TestValuesArriveAsWritten(t *testing.T) {
	const source = "\uFEFF---\r\nbase_url: x #other\r\nwait: 90s # why\r\nitems:\r\n" +
		"  - &first {name: 007, texts: [25.00, 1e3, null, ~, true, no, 0x1F, 2026-01-01, '! a #1']}\r\n" +
		"  - {<<: *first, name: b}\r\n---\r\n"
	got := settings{Count: 7}
	texts := []string{"25.00", "1e3", "null", "~", "true", "no", "0x1F", "2026-01-01", "! a #1"}
	want := settings{Inner: Inner{"x"}, Count: 7, Wait: 90 * time.Second, Items: []item{{"007", texts}, {"b", texts}}}
	if err := Decode(source, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := Decode("# nothing\n", &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("an empty file gave %+v, %v", got, err)
	}
}

func TestAliasesCannotMultiplyTheFile(t *testing.T) {
	source := "a0: &a0 [x, x]\n"
	for i := range 60 {
		source += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	if err := Decode(source, new(any)); err == nil || !strings.Contains(err.Error(), "aliases make this file") {
		t.Errorf("got %v", err)
	}
}

func TestManyProblemsAreCounted(t *testing.T) {
	err := Decode("items:\n"+strings.Repeat("  - nme: x\n", 25), new(settings))
	if err == nil || strings.Count(err.Error(), "\n") != maxListed || !strings.HasSuffix(err.Error(), "and 15 more") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("count: 1\nitems:\n  - &a {name: x, texts: [1, ~]}\n  - <<: [*a]\nby_name: {k: *a}\n")
	f.Add("base_url: |\n  é\u2028x\n? [a]\n: b")
	f.Fuzz(func(t *testing.T, source string) {
		if err := Decode(source, new(settings)); err != nil &&
			strings.Contains(err.Error(), "yamlfile.") && !strings.Contains(source, "yamlfile.") {
			t.Errorf("%q names a Go type: %v", source, err)
		}
	})
}
