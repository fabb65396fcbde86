package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Edit is a change to a reply, as the transcript shows it. Pinning uses it to test that expectations can fail.
type Edit struct {
	// The first occurrence of Find is replaced. If Find is empty, Replace becomes the whole output or body.
	Find, Replace string
	// Ending is the exit status or the HTTP status after the edit.
	Ending int
}

// Emptied returns the result that the check would have had if it had succeeded and printed nothing.
func (r Result) Emptied(ctx context.Context) Result {
	empty := reply{header: http.Header{}}
	if r.Check.HTTP != "" {
		empty.code = http.StatusOK
	}
	return r.withReply(ctx, empty)
}

// Edited returns the result that the check would have had with the edited reply. Nothing is run.
func (r Result) Edited(ctx context.Context, edit Edit) (Result, error) {
	if !r.HasReply() {
		return r, errors.New("it has no reply to change")
	}
	changed := *r.reply
	if edit.Ending != 0 || r.Check.HTTP == "" {
		changed.code = edit.Ending
	}
	headers := headerLines(changed.header, func(string) bool { return true })
	statusChanged := changed.code != r.reply.code
	switch shown := strings.ReplaceAll(changed.output, "\r\n", "\n"); {
	case edit.Find == "" && edit.Replace == "" && statusChanged:
	case edit.Find == "":
		changed.output = edit.Replace
		changed.body = edit.Replace
	case strings.Contains(shown, edit.Find):
		changed.output = strings.Replace(shown, edit.Find, edit.Replace, 1)
		changed.body = strings.Replace(strings.ReplaceAll(changed.body, "\r\n", "\n"), edit.Find, edit.Replace, 1)
	case strings.Contains(headers, edit.Find):
		changed.header = http.Header{}
		for line := range strings.Lines(strings.Replace(headers, edit.Find, edit.Replace, 1)) {
			if name, value, found := strings.Cut(line, ":"); found {
				changed.header.Add(name, strings.TrimSpace(value))
			}
		}
	case strings.Contains(r.Output, edit.Find) && r.Check.HTTP == "":
		// The edit quotes the transcript, which differs from the raw output in colours and masks.
		changed.output = strings.Replace(r.Output, edit.Find, edit.Replace, 1)
		changed.body = strings.Replace(r.mask(changed.body), edit.Find, edit.Replace, 1)
	case !statusChanged:
		return r, fmt.Errorf("its output does not have %q", edit.Find)
	}
	return r.withReply(ctx, changed), nil
}

func (r Result) withReply(ctx context.Context, changed reply) Result {
	r.reply = &changed
	if r.Exit != nil {
		r.Exit = &changed.code
	}
	eval := &evaluation{Result: r}
	r = eval.evaluate(ctx, nil)
	r.Output = eval.transcriptText()
	return r
}

// Values lists the variables that the check read, as "NAME: value", masked.
func (r Result) Values() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		lines = append(lines, r.mask("$"+name+": "+r.values[name].Text))
	}
	return lines
}
