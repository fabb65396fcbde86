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
	task      Task
	callCount int
	// openCalls holds the calls that await a result, by the agent's id for them.
	openCalls map[string]openCall
	// muted is set while the program is being stopped. It drops events, but not usage.
	muted bool
	// unbilled is usage that was seen but not yet reported with its cost.
	unbilled cost.Usage

	// ended means that the program sent its last event, which gave finalMessage or failure.
	ended        bool
	finalMessage string
	failure      error
}

type openCall struct {
	number int
	tool   string
}

// A callResult is the result of one tool call.
type callResult struct {
	output string
	exit   *int
	cut    bool
	// unfinished means that the call never ran or was interrupted, and output says why.
	unfinished bool
}

func unfinishedResult(why string) callResult { return callResult{output: why, unfinished: true} }

func newTranscript(task Task) *transcript {
	return &transcript{task: task, openCalls: map[string]openCall{}}
}

func (t *transcript) emit(event store.Event) {
	if t.muted || t.task.Emit == nil {
		return
	}
	if len(event.Text) > MaxOutput {
		event.Text = strings.ToValidUTF8(event.Text[:MaxOutput], "")
		event.Cut = true
	}
	t.task.Emit(event)
}

func (t *transcript) emitText(words string) {
	if strings.TrimSpace(words) != "" {
		t.emit(store.Event{Kind: store.EventText, Text: words})
	}
}

func (t *transcript) emitNotice(words string) {
	t.emit(store.Event{Kind: store.EventNotice, Text: words})
}

func (t *transcript) startCall(id, tool, input string) {
	t.callCount++
	t.openCalls[id] = openCall{t.callCount, tool}
	t.emit(store.Event{Kind: store.EventCall, Call: t.callCount, Tool: tool, Text: input})
}

// liveOutput returns a writer that shows the latest call's output while it runs.
func (t *transcript) liveOutput() io.WriteCloser {
	return live.NewWriter(t.mask, func(piece string) {
		t.emit(store.Event{Kind: store.EventOutput, Call: t.callCount, Text: piece})
	})
}

// endCall records a call's result. A call that did not finish gets a notice instead, so that the agent program's
// error message cannot be cited as output.
func (t *transcript) endCall(id string, o callResult) {
	call, known := t.openCalls[id]
	delete(t.openCalls, id)
	switch {
	case !known:
	case o.unfinished:
		t.emitNotice(fmt.Sprintf("the %s call did not finish: %s", call.tool, t.shortLine(o.output)))
	default:
		t.emit(store.Event{
			Kind: store.EventResult, Call: call.number, Tool: call.tool, Text: o.output, Exit: o.exit, Cut: o.cut,
		})
	}
}

// shortLine masks before it shortens, because half a secret would not be recognised later.
func (t *transcript) shortLine(s string) string { return shortLine(t.mask(text.Head(s, 64<<10))) }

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

// spendUnbilled reports the usage of a program that ended without saying what it cost.
func (t *transcript) spendUnbilled() {
	if usage := t.unbilled; usage.ModelCalls > 0 {
		usage.Unpriced = true
		t.spend(usage)
	}
}

// end records the program's last event, with its failure if it had one.
func (t *transcript) end(final string, failure error) {
	if !t.muted {
		t.ended = true
		t.finalMessage = final
		t.failure = cmp.Or(t.failure, failure)
	}
}

// decode parses one event. It tolerates a field of an unexpected type, since programs reuse names across kinds of
// event. A line that is not JSON is an error, because evidence may have been lost.
func decode[T any](line []byte) (T, error) {
	var event T
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(line, &event); err != nil && !errors.As(err, &mismatch) {
		return event, fmt.Errorf("it printed a broken event: %w", err)
	}
	return event, nil
}

// describeCall returns the Tool and Text of a call's event, using the argument names that the agents have in
// common.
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
	// The input is not shortened, so that the judge can tell real output from an echo of it.
	return tool, text.Line(cmp.Or(a.Pattern, place, a.URL, a.Query, string(arguments)))
}

// contentText is a message's text, which comes in JSON as a string or as a list of parts.
type contentText string

func (p *contentText) UnmarshalJSON(data []byte) error {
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
	*p = contentText(strings.Join(texts, "\n"))
	return err
}
