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

// Edit changes a reply as the transcript shows it, to see whether the expectations would notice.
type Edit struct {
	// Find is replaced where it first stands. If it is empty, Replace is the whole output or body.
	Find, Replace string
	// Ending is the exit status or the HTTP status, changed or not.
	Ending int
}

// Emptied is how the check would come out if it had succeeded and printed nothing.
func (r Result) Emptied(ctx context.Context) Result {
	empty := reply{header: http.Header{}}
	if r.Check.HTTP != "" {
		empty.code = http.StatusOK
	}
	return r.withReply(ctx, empty)
}

// Edited is how the check would come out with its reply changed. Nothing is run.
func (r Result) Edited(ctx context.Context, edit Edit) (Result, error) {
	if !r.Answered() {
		return r, errors.New("it has no reply to change")
	}
	changed := *r.reply
	if edit.Ending != 0 || r.Check.HTTP == "" {
		changed.code = edit.Ending
	}
	endsOtherwise := changed.code != r.reply.code
	switch shown := strings.ReplaceAll(changed.output, "\r\n", "\n"); {
	case edit.Find == "" && edit.Replace == "" && endsOtherwise:
	case edit.Find == "":
		changed.output, changed.body = edit.Replace, edit.Replace
	case strings.Contains(shown, edit.Find):
		changed.output = strings.Replace(shown, edit.Find, edit.Replace, 1)
		changed.body = strings.Replace(strings.ReplaceAll(changed.body, "\r\n", "\n"), edit.Find, edit.Replace, 1)
	case strings.Contains(headerLines(changed.header), edit.Find):
		changed.header = http.Header{}
		for line := range strings.Lines(strings.Replace(headerLines(r.reply.header), edit.Find, edit.Replace, 1)) {
			if name, value, found := strings.Cut(line, ":"); found {
				changed.header.Add(name, strings.TrimSpace(value))
			}
		}
	case strings.Contains(r.Output, edit.Find) && r.Check.HTTP == "":
		// What was shown differs from what was printed by its colours or its masks.
		changed.output = strings.Replace(r.Output, edit.Find, edit.Replace, 1)
		changed.body = strings.Replace(r.safe(changed.body), edit.Find, edit.Replace, 1)
	case !endsOtherwise:
		return r, fmt.Errorf("its output does not have %q", edit.Find)
	}
	return r.withReply(ctx, changed), nil
}

func headerLines(header http.Header) string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			out.WriteString(name + ": " + value + "\n")
		}
	}
	return out.String()
}

func (r Result) withReply(ctx context.Context, changed reply) Result {
	if r.reply = &changed; r.Exit != nil {
		r.Exit = &changed.code
	}
	reading := &reading{Result: r}
	r = reading.judge(ctx, nil)
	r.Output = reading.shown()
	return r
}

// Values lists the variables that the check read, as "NAME: value", masked.
func (r Result) Values() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		lines = append(lines, r.safe("$"+name+": "+r.values[name].Text))
	}
	return lines
}
