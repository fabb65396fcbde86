package browser

import (
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/browser/client"
)

func TestTargetsAreWrittenAsTheyAreRead(t *testing.T) {
	b := &Browser{options: Options{Mask: func(s string) string { return s }}}
	for written, want := range map[string]string{
		`button "Save"`:                      "",
		`row /a > b\/[/]/i > button "x > y"`: "",
		`text "say \"hi\" \\ there"`:         "",
		`radio [checked] [disabled] #2`:      "",
		`@e12 > css "ul > li"`:               "",
		` img'It\'s'>link`:                   `image "It's" > link`,
	} {
		if want == "" {
			want = written
		}
		if target, err := parseTarget(written); err != nil || b.targetText(target) != want {
			t.Errorf("%s came back as %s, %v", written, b.targetText(target), err)
		}
	}
}

func TestWrongCommandsAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"klick|button":                 `no command "klick"`,
		"click":                        "usage: browser click TARGET",
		"click|button|Save":            "quote each operand",
		"click|#save":                  `'css ".row"'`,
		"click|div":                    "div is not a role",
		"click|button >":               "cannot read the target",
		"click|button [gone]":          "no state [gone]",
		"click|css /a/":                "quoted selector",
		"click|button|--dialog|yes":    "accept or dismiss",
		"click|button|--timeout=1h":    "up to 10m",
		"click|button|--session":       "needs a value",
		"text|button|--gone":           "usage: browser text [TARGET]",
		`fill|textbox|--gone`:          "",
		`fill|textbox|--|--session`:    "",
		`--session|b|wait|--gone|cell`: "",
	} {
		_, err := parseCommand(client.Request{Args: strings.Split(line, "|")})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestHelpNamesEveryCommand(t *testing.T) {
	for name, verb := range commandSpecs() {
		if usage := strings.TrimSpace(name + " " + verb.usage); name != "help" && !strings.Contains(help, usage) {
			t.Errorf("the help lacks %q", usage)
		}
	}
}
