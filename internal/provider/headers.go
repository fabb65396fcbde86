package provider

import (
	"fmt"
	"maps"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/variable"
)

// extraHeaders gathers the user's headers. The vendor's variables count only at the vendor's address.
// No error quotes a value, which may be a key.
func extraHeaders(s config.Supervisor, p preset, atVendor bool) (http.Header, error) {
	headers := http.Header{}
	if atVendor {
		for name, source := range p.accountHeaders {
			if value := getenv(source); value != "" {
				headers.Set(name, value)
			}
		}
		if err := setLines(headers, getenv(p.headersVariable), p.headersVariable); err != nil {
			return nil, err
		}
	}
	for name, template := range s.Headers {
		value, unset := expand(template)
		if unset != "" {
			return nil, fmt.Errorf("the header %s in config.yaml needs the variable %s, which is not set", name, unset)
		}
		headers.Set(name, value)
	}
	if err := setLines(headers, s.HeaderLines, "PROCTOR_CUSTOM_HEADERS"); err != nil {
		return nil, err
	}
	for name := range headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("%q, under headers in config.yaml, is not the name of a header", name)
		}
		if !fitsHeader(headers.Get(name)) {
			return nil, fmt.Errorf("the value of the header %s holds a line break or a character outside ASCII; copy it again",
				name)
		}
	}
	return headers, nil
}

func setLines(headers http.Header, lines, source string) error {
	for line := range strings.Lines(lines) {
		name, value, found := strings.Cut(strings.TrimSpace(line), ":")
		if name == "" && !found {
			continue
		}
		if !found || !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%s must hold one `Name: value` on each line", source)
		}
		headers.Set(name, strings.TrimSpace(value))
	}
	return nil
}

// expand replaces each $NAME, and names one that is not set. $$ is a dollar.
func expand(template string) (value, unset string) {
	value = variable.Replace(template, func(name, _ string) string {
		if getenv(name) == "" {
			unset = name
		}
		return getenv(name)
	})
	return value, unset
}

func fitsHeader(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}

// shortestKey keeps a stand-in such as "none" from being masked wherever it occurs.
const shortestKey = 8

// Secrets returns the keys that the settings would send to a model, by a name for their masks.
func Secrets(s config.Settings) map[string]string {
	secrets := map[string]string{}
	for prefix, model := range map[string]config.Supervisor{"PROCTOR_": s.Supervisor, "PROCTOR_JUDGE_": s.Judge} {
		secrets[prefix+"API_KEY"] = model.APIKey
		if e, err := resolveEndpoint(model); err == nil {
			if strings.HasPrefix(model.APIKey, "$") {
				secrets[prefix+"API_KEY"] = e.key
			}
			maps.Copy(secrets, headerValues(prefix, e.headers))
		}
	}
	maps.DeleteFunc(secrets, func(name, value string) bool {
		return len(value) < shortestKey || !redact.SuggestsSecret(name)
	})
	return secrets
}

// headerValues names each header as a variable would be, and gives its value without a scheme such as Bearer.
func headerValues(prefix string, headers http.Header) map[string]string {
	values := map[string]string{}
	for name := range headers {
		value := headers.Get(name)
		values[prefix+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = value[strings.LastIndex(value, " ")+1:]
	}
	return values
}
