package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/jq"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// maxCapture is below the 128 KiB that Linux allows one variable.
const maxCapture = 100 << 10

const withheld, withheldBriefly = "(not shown, as it may hold a secret that the capture did not find)", "(not shown)"

var errNoValue = errors.New("found nothing")

func capturesSecret(c flow.Check) bool {
	for name, capture := range c.Capture {
		if capture.Secret || redact.SuggestsSecret(name) {
			return true
		}
	}
	return false
}

// extractCaptures finds the values that the check captures, and registers the secret ones for masking before any of
// the reply is shown. If the reply is an unexpected error, nothing is captured.
func (r *evaluation) extractCaptures(
	ctx context.Context, addSecret func(name, value string),
) (found SavedState, failures []Outcome) {
	if len(r.Check.Capture) == 0 {
		return found, nil
	}
	found.Captured = map[string]variable.Value{}
	missed := map[string]error{}
	unexpectedError := r.isUnexpectedError()
	for name, capture := range r.Check.Capture {
		value, err := r.findCapture(ctx, capture)
		if err != nil {
			missed[name] = err
			if capture.Secret && !unexpectedError {
				r.withholdOutput = true
			}
			continue
		}
		value.Secret = capture.Secret || redact.SecretVariable(name, value.Text) ||
			redact.MaskedIn(r.captureSource(capture), value.Text)
		addSecretsOf(name, value, addSecret)
		found.Captured[name] = value
	}
	if unexpectedError {
		return SavedState{}, nil
	}
	for _, name := range slices.Sorted(maps.Keys(missed)) {
		capture := r.Check.Capture[name]
		subject, raw := r.subject(capture.Header, capture.JSON != "")
		expected := fmt.Sprintf("a value for $%s in %s at %s", name, subject, capture.JSON+capture.Match)
		failures = append(failures, Outcome{
			Ruling:   store.NotMet,
			Expected: strings.TrimSuffix(expected, " at "),
			Actual:   r.excerpt(capture.Header, raw),
			Reason:   fmt.Sprintf("the capture of $%s %v", name, missed[name]),
		})
	}
	return found, failures
}

// addSecretsOf registers a captured value for masking if it is a secret, and otherwise the credentials inside it.
func addSecretsOf(name string, value variable.Value, addSecret func(name, value string)) {
	if value.Secret {
		addSecret(name, value.Text)
		return
	}
	for _, credential := range redact.CredentialsIn(value.Text) {
		// A mask with the capture's name would stand for its whole value.
		addSecret("credential", credential)
	}
}

// captureSource returns the text that a capture searches, as it is shown. A header's name may mark it as a secret.
func (r *evaluation) captureSource(c flow.Capture) string {
	_, raw := r.subject(c.Header, c.JSON != "")
	if c.Header == "" {
		return text.Clean(raw)
	}
	label := c.Header + ": "
	return label + strings.ReplaceAll(raw, "\n", "\n"+label)
}

func (r *evaluation) findCapture(ctx context.Context, c flow.Capture) (value variable.Value, err error) {
	_, raw := r.subject(c.Header, c.JSON != "")
	switch {
	case c.JSON != "":
		value, err = r.findInJSON(ctx, c, raw)
	case c.Match != "":
		pattern, invalid := r.compilePattern(c.Match)
		if invalid != nil {
			return value, invalid
		}
		if groups := pattern.FindStringSubmatch(text.Clean(raw)); len(groups) > 1 {
			value.Text = groups[1]
		}
	default:
		value.Text = r.reply.header.Get(c.Header)
	}
	switch {
	case err == nil && value.Text == "":
		err = errNoValue
	case len(value.Text) > maxCapture || strings.Contains(value.Text, "\x00"):
		err = fmt.Errorf("is longer than the limit of %s, or holds a NUL character", text.Size(maxCapture))
	}
	return value, err
}

func (r *evaluation) findInJSON(ctx context.Context, c flow.Capture, raw string) (variable.Value, error) {
	expression, err := r.bindJQ(c.JSON)
	inputs, notJSON := r.decodeJSON(c.Header, raw)
	if err != nil || notJSON != nil {
		return variable.Value{}, fmt.Errorf("%w, as the reply is not JSON", errNoValue)
	}
	results, err := expression.Run(ctx, inputs)
	switch {
	case err != nil || len(results) == 0 || results[0] == nil:
		return variable.Value{}, errNoValue
	case len(results) > 1:
		return variable.Value{}, fmt.Errorf("found %d values; pick one, as first(...) does", len(results))
	}
	if s, isText := results[0].(string); isText {
		return variable.Value{Text: s, JSONString: true}, nil
	}
	return variable.Value{Text: jq.Encode(results[0]), JSON: true}, nil
}
