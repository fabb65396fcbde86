package flow

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/proctor-qa/proctor/internal/jq"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/variable"
)

const (
	maxExit                     = 255
	lowestStatus, highestStatus = 100, 599
)

var (
	captureName = lazy.Regexp(`^[A-Z][A-Z0-9_]*$`)
	// reservedVariable matches the names that a capture may not use. Through them, a server's reply could choose what
	// a later command runs.
	reservedVariable = lazy.Regexp(`^(PATH|HOME|SHELL|IFS|ENV|PWD|TMPDIR|UID|RANDOM|(PROCTOR|LD|BASH)_.*)$`)
	urlStart         = lazy.Regexp(`(?i)^(https?://|\$)`)
)

// checkValidator validates one check.
type checkValidator struct {
	*validator
	Check
	name     string
	criteria int
}

func (v checkValidator) validate(at yamlPath) {
	switch {
	case v.Run != "" && v.HTTP != "":
		v.fail(at, `%s has both "run" and "http"; make it two checks`, v.name)
	case v.HTTP != "":
		v.request(at)
	case isBlank(v.Run):
		v.fail(at.to("run"), `"run" of %s is missing or empty; a check has "run" or "http"`, v.name)
	default:
		v.optionalText(at.to("run"), `"run" of `+v.name, v.Run)
		if len(v.Headers)+len(v.Form) > 0 || v.Body != (Body{}) {
			v.fail(at, `%s runs a command, and "headers", "body" and "form" belong to "http"`, v.name)
		}
	}
	if v.Exit != 0 {
		v.exit(at.to("exit"), v.name, v.Exit)
	}
	v.limitCount(at.to("contains"), `texts in "contains"`, len(v.Contains))
	for i, want := range v.Contains {
		v.requiredText(at.to("contains", i), fmt.Sprintf(`text %d in "contains" of %s`, i+1, v.name), want)
	}
	v.covers(at, v.name, v.Covers)
	v.limitCount(at.to("expect"), "expectations", len(v.Expect))
	for i, e := range v.Expect {
		v.expectation(at.to("expect", i), "expectation "+strconv.Itoa(i+1)+" of "+v.name, e)
	}
	v.limitCount(at.to("capture"), "captures", len(v.Capture))
	for _, name := range slices.Sorted(maps.Keys(v.Capture)) {
		v.capture(at.to("capture", name), name, v.Capture[name])
	}
}

func (v checkValidator) request(at yamlPath) {
	v.optionalText(at.to("http"), `"http" of `+v.name, v.HTTP)
	method, url := v.Request()
	if !httpguts.ValidHeaderFieldName(method) || !urlStart().MatchString(url) || strings.Contains(url, "\n") {
		v.fail(at.to("http"),
			`"http" of %s must be a method and a URL that starts with http://, https:// or a variable, such as "GET $API/carts"`,
			v.name)
	}
	spellings := map[string]string{}
	for _, header := range slices.Sorted(maps.Keys(v.Headers)) {
		v.headerName(at.to("headers", header), header)
		if other, twice := spellings[strings.ToLower(header)]; twice && v.Headers[other] != v.Headers[header] {
			v.fail(at.to("headers", header), "%s and %s of %s are one header with two values; spell them alike, or keep one",
				quoted(other), quoted(header), v.name)
		}
		spellings[strings.ToLower(header)] = header
		if !httpguts.ValidHeaderFieldValue(v.Headers[header]) {
			v.fail(at.to("headers", header),
				"the header %s of %s holds a line break or a control character; remove it", quoted(header), v.name)
		}
	}
	v.optionalText(at.to("body"), `"body" of `+v.name, v.Body.Text+v.Body.JSON)
	if v.Body.JSON != "" && (v.Body.Text != "" || !json.Valid([]byte(v.Body.JSON))) {
		v.fail(at.to("body"), `"body" of %s must be text or valid JSON`, v.name)
	}
	if len(v.Form) > 0 && v.Body != (Body{}) {
		v.fail(at.to("form"), `%s has both "body" and "form"; keep one`, v.name)
	}
}

func (v checkValidator) headerName(at yamlPath, name string) {
	if v.HTTP == "" {
		v.fail(at, `%s runs a command, which has no headers; remove "header"`, v.name)
	} else if !httpguts.ValidHeaderFieldName(name) {
		v.fail(at, "%s in %s is not the name of a header; give the name alone, such as Content-Type", quoted(name), v.name)
	}
}

func (v checkValidator) exit(at yamlPath, name string, exit int) {
	if v.HTTP != "" {
		v.fail(at, `%s has "exit", but a request ends with a "status"; write expect: [{status: 200}]`, name)
	} else if exit < 0 || exit > maxExit {
		v.fail(at, `"exit" of %s must be from 0 to %d, not %d`, name, maxExit, exit)
	}
}

func (v checkValidator) covers(at yamlPath, name string, numbers []int) {
	for i, number := range numbers {
		switch {
		case v.criteria == 0:
			v.fail(at.to("covers", i),
				`%s covers criterion %d, but the step has no "criteria"; add them, or remove "covers"`, name, number)
		case number < 1 || number > v.criteria:
			v.fail(at.to("covers", i),
				`%s covers criterion %d, but the step's criteria are numbered from 1 to %d`, name, number, v.criteria)
		}
	}
}

func (v checkValidator) expectation(at yamlPath, name string, e Expectation) {
	onText := false
	for _, test := range e.textConditions() {
		if test.text == nil {
			continue
		}
		onText = true
		at := at.to(test.key)
		label := `"` + test.key + `" of ` + name
		switch {
		case test.key == "equals":
			v.optionalText(at, label, *test.text)
		case isBlank(*test.text) || len(*test.text) > maxTextSize:
			v.requiredText(at, label, *test.text)
		case test.key == "json":
			v.expression(at, label, *test.text)
		case strings.HasSuffix(test.key, "matches"):
			v.pattern(at, label, *test.text)
		}
	}
	switch {
	case e.Header != "" && !onText:
		v.fail(at, `%s names a header, but expects nothing of it; add "equals", "contains" or "matches"`, name)
	case e.Header != "":
		v.headerName(at.to("header"), e.Header)
	case !onText && e.Exit == nil && e.Status == nil:
		v.fail(
			at,
			`%s expects nothing; give it "exit", "status", "contains", "not_contains", "equals", "matches", "not_matches" or "json"`,
			name,
		)
	}
	if e.Exit != nil {
		v.exit(at.to("exit"), name, *e.Exit)
	}
	if e.Status != nil && v.HTTP == "" {
		v.fail(at.to("status"), `%s has "status", but a command ends with an "exit"`, name)
	} else if slices.ContainsFunc(e.Status, func(status int) bool {
		return status < lowestStatus || status > highestStatus
	}) {
		v.fail(at.to("status"), `"status" of %s must be from %d to %d, not %s`, name, lowestStatus, highestStatus, e.Status)
	}
	v.covers(at, name, e.Covers)
}

func (v checkValidator) expression(at yamlPath, label, source string) {
	if err := jq.Validate(source); err != nil {
		v.fail(at, "%s is not a jq expression: %v", label, err)
	}
}

func (v checkValidator) pattern(at yamlPath, label, source string) *regexp.Regexp {
	pattern, err := regexp.Compile(variable.Replace(source, func(_, _ string) string { return "x" }))
	if err != nil {
		v.fail(at, "%s is not an RE2 pattern: %s", label, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return pattern
}

func (v checkValidator) capture(at yamlPath, name string, c Capture) {
	label := "the capture " + quoted(name) + " of " + v.name
	switch {
	case !captureName().MatchString(name):
		v.fail(at, "%s needs a name of capitals, digits and underscores, such as CART_ID", label)
	case reservedVariable().MatchString(name):
		v.fail(at, "%s has a name that the shell or proctor uses; choose another", label)
	}
	if c.Header != "" {
		v.headerName(at, c.Header)
	}
	switch {
	case c.JSON != "" && c.Match != "", c.JSON+c.Match+c.Header == "":
		v.fail(at, `%s needs one of "json", "match" and "header"`, label)
	case c.JSON != "":
		v.expression(at, label, c.JSON)
	case c.Match != "":
		if pattern := v.pattern(at, label, c.Match); pattern != nil && pattern.NumSubexp() == 0 {
			v.fail(at, `"match" of %s has no group; put ( ) around the value`, label)
		}
	}
}
