package site

import (
	_ "embed"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/site/audit"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

const (
	// MaxSettingsBytes bounds a settings file.
	MaxSettingsBytes = 4 << 20
	defaultInterval  = time.Hour
)

//go:embed settings.yaml
var settingsGuide string

// ParseSettings reads settings in YAML or JSON, which may leave out the URL.
func ParseSettings(source string) (store.SiteSettings, error) {
	var settings store.SiteSettings
	lines, err := yamlfile.DecodeLines(source, &settings)
	if err != nil {
		return settings, err
	}
	return settings, validate(settings, lines.Of)
}

// SettingsYAML is the inverse of ParseSettings.
func SettingsYAML(settings store.SiteSettings) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(settings) // Strings and numbers always encode.
	return out.String()
}

// EditableYAML is what to open in an editor: the settings, which may be nil,
// and after them every key as a comment.
func EditableYAML(settings *store.SiteSettings) string {
	if settings == nil {
		return "url: \n\n" + settingsGuide
	}
	return SettingsYAML(*settings) + "\n" + settingsGuide
}

// Interval is the time between the heartbeat's checks; zero means that it is off.
func Interval(settings *store.SiteSettings) time.Duration {
	switch {
	case settings == nil:
		return 0
	case settings.IntervalMinutes == nil:
		return defaultInterval
	}
	return time.Duration(*settings.IntervalMinutes * float64(time.Minute))
}

// CheckNames lists the checks.
func CheckNames() []string {
	var names []string
	for _, check := range audit.Checks {
		names = append(names, check.Name)
	}
	return names
}

// IsURL tells a web address from a project's name.
func IsURL(s string) bool { return strings.Contains(s, "://") }

// Assign applies KEY=VALUE to settings. The value is YAML, except that text needs
// no quotes and a list may be written with commas. An empty value takes the key out.
func Assign(settings store.SiteSettings, assignment string) (store.SiteSettings, error) {
	key, value, found := strings.Cut(assignment, "=")
	if !found {
		return settings, fmt.Errorf("expected KEY=VALUE, such as url=https://example.com")
	}
	fields := reflect.VisibleFields(reflect.TypeOf(settings))
	var keys []string
	for _, field := range fields {
		keys = append(keys, strings.TrimSuffix(field.Tag.Get("yaml"), ",omitempty"))
	}
	index := slices.Index(keys, key)
	if index < 0 {
		if closest := yamlfile.Closest(key, keys); closest != "" {
			return settings, fmt.Errorf("there is no site setting %q; did you mean %s?", key, closest)
		}
		return settings, fmt.Errorf("there is no site setting %q; use one of %s", key, strings.Join(keys, ", "))
	}

	field := reflect.ValueOf(&settings).Elem().Field(index)
	field.SetZero()
	switch {
	case value == "":
	case field.Kind() == reflect.String:
		field.SetString(value)
	case field.Type() == reflect.TypeFor[[]string]() && value[0] != '[':
		for item := range strings.SplitSeq(value, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				field.Set(reflect.Append(field, reflect.ValueOf(item)))
			}
		}
	default:
		if err := yamlfile.Decode(value, field.Addr().Interface()); err != nil {
			return settings, fmt.Errorf("%s: %s", key,
				strings.NewReplacer("line 1: ", "", "the file", "the value").Replace(err.Error()))
		}
	}
	return settings, nil
}
