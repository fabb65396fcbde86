package site

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/site/audit"
	"github.com/proctor-qa/proctor/store"
)

func TestGuideIsValidAndShowsEveryKey(t *testing.T) {
	source := strings.Join(regexp.MustCompile(`(?m) ([a-z_]+:( .*)?|  - .*)$`).FindAllString(
		strings.Join(regexp.MustCompile(`(?m)^# [a-z ].*$`).FindAllString(settingsGuide, -1), "\n"), -1), "\n")
	settings, err := ParseSettings(" url: https://shop.test\n" + source)
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(settings)) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "url" && !strings.Contains(source, key+":") {
			t.Errorf("the guide lacks %s", key)
		}
	}
	if settings.MaxPages != audit.DefaultMaxPages ||
		settings.MaxDepth != audit.DefaultMaxDepth || Interval(&settings) != defaultInterval {
		t.Errorf("the guide's defaults are stale: %+v", settings)
	}
	if again, err := ParseSettings(EditableYAML(&settings)); err != nil || !reflect.DeepEqual(again, settings) {
		t.Errorf("the settings came back as %+v, %v", again, err)
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for source, want := range map[string]string{
		"max_page: 3":                                                     "max_page",
		"url: shop.test":                                                  "https://example.com",
		"url: https://qa:hunter2@shop.test":                               "credential",
		`health: [{path: "/h?token=hunter2"}]`:                            "credential",
		"headers: {Authorization: Bearer hunter2}":                        "variable",
		"headers: {X-Bypass: hunter2}":                                    "variable",
		"basic_auth: {user: qa, password: hunter2}":                       "variable",
		"basic_auth: {user: a, password: $hunter2}":                       "variable",
		"sign_in: [{http: POST $SITE_URL/in, form: {password: hunter2}}]": "variable",
		"sign_in: [{http: POST $SITE_URL/in, body: {password: hunter2}}]": "variable",
		`sign_in: [{run: "browser fill 'label \"Password\"' hunter2"}]`:   "variable",
		"sign_in: [{expect: [{status: 200}]}]":                            "sign_in, check 1",
		"canonical_host: https://shop.test":                               "host alone",
		"exclude: [admin]":                                                "can match nothing",
		"skip: [links]":                                                   "not a check",
		"start: /\ntimeout_seconds: -1":                                   "line 2",
		"max_minutes: .nan":                                               "max_minutes",
		"forms: [{path: /f}]":                                             "safe to send",
		"health: [{path: /h, field: db}]":                                 "both field and equals",
	} {
		_, err := ParseSettings(source)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v; want %q, and no secret", source, err, want)
		}
	}
}

func TestASignInMayNotSpellOutAnyKindOfSecret(t *testing.T) {
	for check, refused := range map[string]bool{
		`{http: POST $SITE_URL/in, body: {api_token: hunter2}}`:       true,
		`{http: POST $SITE_URL/in, body: {user: {otp: 123456}}}`:      true,
		`{http: POST $SITE_URL/in, body: "user=qa&passcode=hunter2"}`: true,
		`{http: "GET $SITE_URL/in?access_token=hunter2"}`:             true,
		`{run: "curl -u qa:hunter2 $SITE_URL/in"}`:                    true,
		`{run: "browser fill 'label \"API token\"' hunter2"}`:         true,
		`{run: "browser fill 'label \"Passwort\"' hunter2"}`:          true,
		`{run: 'browser fill "label \"PIN\"" 4417'}`:                  true,

		`{http: POST $SITE_URL/in, body: {grant_type: password, api_token: $site_pw2}}`: false,
		`{run: "browser fill 'label \"Email\"' qa@shop.test"}`:                          false,
		`{run: "browser fill 'label \"Password\"' \"${PW:?unset}\""}`:                   false,
		`{run: 'curl -H "Authorization: Bearer $TOKEN" -d "password=${PW}" $SITE_URL'}`: false,
	} {
		_, err := ParseSettings("url: https://shop.test\nsign_in: [" + check + "]")
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "written out") {
			t.Errorf("%s: got %v", check, err)
		}
	}
}

func TestHealthMayExpectAnyScalar(t *testing.T) {
	settings, err := ParseSettings(
		`{"health": [{"path": "/h", "field": "ok", "equals": true}, {"path": "/h", "field": "n", "equals": 0}]}`,
	)
	if err != nil || settings.Health[0].Equals != "true" || settings.Health[1].Equals != "0" {
		t.Errorf("got %+v, %v", settings, err)
	}
}

func TestAssign(t *testing.T) {
	settings := store.SiteSettings{Start: "/old"}
	for _, assignment := range []string{
		"url=https://shop.test/?a=b", "start=", "exclude=/a, *.zip,", "interval_minutes=0", "health=[{path: /h}]",
	} {
		var err error
		settings, err = Assign(settings, assignment)
		if err != nil {
			t.Fatal(err)
		}
	}
	want := store.SiteSettings{
		URL: "https://shop.test/?a=b", Exclude: []string{"/a", "*.zip"},
		IntervalMinutes: new(0.0), Health: []store.SiteHealth{{Path: "/h"}},
	}
	if !reflect.DeepEqual(settings, want) || Interval(&settings) != 0 || Interval(&store.SiteSettings{}) != time.Hour {
		t.Errorf("got %+v", settings)
	}
	for assignment, want := range map[string]string{
		"exlude=/a": "did you mean exclude", "max_pages=many": "max_pages: the value must be", "url": "KEY=VALUE",
	} {
		if _, err := Assign(settings, assignment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", assignment, err)
		}
	}
}
