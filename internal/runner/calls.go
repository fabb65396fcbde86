package runner

import (
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// Calls reads a run's transcript, and returns the calls of each step's first visit, by the step's number.
func Calls(a *app.App, runID string) (map[int][]judge.Call, error) {
	transcript, err := a.Store.Transcript(runID)
	if err != nil {
		return nil, err
	}
	defer transcript.Close()
	calls := map[int][]judge.Call{}
	return calls, transcript.Drain(func(event store.Event) {
		if event.Visit == 1 {
			calls[event.Step] = judge.WithEvent(calls[event.Step], event)
		}
	})
}

// CallOf converts a check's result to the form that the judge reads.
func CallOf(result check.Result, number int) judge.Call {
	return judge.Call{
		Number: number, Tool: result.Tool(), Command: result.Command, Output: result.Output,
		Exit: result.Exit, Finished: result.HasReply(), Cut: result.Cut, Pinned: true,
	}
}

// FormatCall formats a call for a prompt. Its command and its output are each cut to about limit bytes.
func FormatCall(call judge.Call, limit int) string {
	output := strings.TrimSpace(call.Output)
	if len(output) > limit {
		output = text.Head(output, limit/2) + "\n" + text.Tail(output, limit/2)
	}
	ending := ""
	if call.Exit != nil {
		ending = fmt.Sprintf(` exit="%d"`, *call.Exit)
	}
	escaper := strings.NewReplacer("</call", `<\/call`, "</output", `<\/output`)
	return fmt.Sprintf("<call number=\"%d\" tool=%q>\n%s\n<output%s>\n%s\n</output>\n</call>",
		call.Number, call.Tool, escaper.Replace(text.Head(call.Command, limit)), ending, escaper.Replace(output))
}
