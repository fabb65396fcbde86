package coder

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/live"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// A transcript turns what any agent does into numbered events.
type transcript struct {
	task  Task
	calls int
	// open holds the calls that await a result, by the agent's id for them.
	open map[string]openCall
	// muted drops events, but not usage.
	muted bool
	// unbilled is usage that was seen but not yet reported with its cost.
	unbilled cost.Usage

	ended   bool
	final   string
	failure error
}

type openCall struct {
	number int
	tool   string
}

// An outcome is what a call gave.
type outcome struct {
	output string
	exit   *int
	cut    bool
	// unfinished means that the call never ran or was interrupted, and output says why.
	unfinished bool
}

func unfinished(why string) outcome { return outcome{output: why, unfinished: true} }

func newTranscript(task Task) *transcript {
	return &transcript{task: task, open: map[string]openCall{}}
}

func (t *transcript) emit(event store.Event) {
	if t.muted || t.task.Emit == nil {
		return
	}
	if len(event.Text) > MaxOutput {
		event.Text, event.Cut = strings.ToValidUTF8(event.Text[:MaxOutput], ""), true
	}
	t.task.Emit(event)
}

func (t *transcript) say(words string) {
	if strings.TrimSpace(words) != "" {
		t.emit(store.Event{Kind: store.EventText, Text: words})
	}
}

func (t *transcript) notice(words string) { t.emit(store.Event{Kind: store.EventNotice, Text: words}) }

func (t *transcript) call(id, tool, input string) {
	t.calls++
	t.open[id] = openCall{t.calls, tool}
	t.emit(store.Event{Kind: store.EventCall, Call: t.calls, Tool: tool, Text: input})
}

// watch returns a writer that shows the latest call's output while it runs.
func (t *transcript) watch() io.WriteCloser {
	return live.NewWriter(t.mask, func(piece string) {
		t.emit(store.Event{Kind: store.EventOutput, Call: t.calls, Text: piece})
	})
}

// result ends a call. One that did not finish gets a notice instead of a
// result, so that the agent program's excuse cannot be cited as output.
func (t *transcript) result(id string, o outcome) {
	call, known := t.open[id]
	delete(t.open, id)
	switch {
	case !known:
	case o.unfinished:
		t.notice(fmt.Sprintf("the %s call did not finish: %s", call.tool, t.brief(o.output)))
	default:
		t.emit(store.Event{Kind: store.EventResult, Call: call.number, Tool: call.tool, Text: o.output, Exit: o.exit, Cut: o.cut})
	}
}

// brief masks before it shortens, because half a secret would not be recognised later.
func (t *transcript) brief(s string) string { return brief(t.mask(text.Head(s, 64<<10))) }

func (t *transcript) mask(s string) string {
	if t.task.Mask == nil {
		return s
	}
	return t.task.Mask(s)
}

// spend reports usage, which replaces what was unbilled.
func (t *transcript) spend(usage cost.Usage) {
	t.unbilled = cost.Usage{}
	if t.task.Spend != nil && usage != (cost.Usage{}) {
		t.task.Spend(usage)
	}
}

// settle reports what a program used if it ended without saying what that cost.
func (t *transcript) settle() {
	if usage := t.unbilled; usage.ModelCalls > 0 {
		usage.Unpriced = true
		t.spend(usage)
	}
}

// end records the program's last event, with its failure if it had one.
func (t *transcript) end(final string, failure error) {
	if !t.muted {
		t.ended, t.final, t.failure = true, final, cmp.Or(t.failure, failure)
	}
}

// decode reads one event. It tolerates a field of another type, as programs
// reuse names across kinds of event, but not a line that is not JSON: evidence may be missing.
func decode[T any](line []byte) (T, error) {
	var event T
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(line, &event); err != nil && !errors.As(err, &mismatch) {
		return event, fmt.Errorf("it printed a broken event: %w", err)
	}
	return event, nil
}

// describeCall gives the Tool and Text of a call, from the argument names that agents share.
func describeCall(name string, arguments []byte) (tool, input string) {
	a, _ := decode[struct {
		Command, Pattern, Path, Glob, URL, Query string
		FilePath                                 string `json:"file_path"`
	}](arguments)
	tool = strings.ToLower(name)
	if tool == "bash" || tool == store.ShellTool {
		return store.ShellTool, cmp.Or(a.Command, string(arguments))
	}
	place := strings.TrimSpace(cmp.Or(a.FilePath, a.Path) + " " + a.Glob)
	if a.Pattern != "" && place != "" {
		return tool, text.Line(a.Pattern + " in " + place)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, arguments) == nil {
		arguments = compact.Bytes()
	}
	// Whole, so that the judge can tell output from an echo of the input.
	return tool, text.Line(cmp.Or(a.Pattern, place, a.URL, a.Query, string(arguments)))
}

// prose is text that comes as a string, or as a list of parts.
type prose string

func (p *prose) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(p)) == nil {
		return nil
	}
	parts, err := decode[[]struct{ Type, Text string }](data)
	var texts []string
	for _, part := range parts {
		if part.Type == "text" {
			texts = append(texts, part.Text)
		}
	}
	*p = prose(strings.Join(texts, "\n"))
	return err
}
