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

// Calls reads from a run's transcript the calls of each step's first visit, by the step's number.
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

// CallOf gives a check's result as the judge reads it.
func CallOf(result check.Result, number int) judge.Call {
	return judge.Call{
		Number: number, Tool: result.Tool(), Command: result.Command, Output: result.Output,
		Exit: result.Exit, Finished: result.Answered(), Cut: result.Cut, Pinned: true,
	}
}

// ShowCall gives a call and its output for a prompt, each cut to about limit bytes.
func ShowCall(call judge.Call, limit int) string {
	output := strings.TrimSpace(call.Output)
	if len(output) > limit {
		output = text.Head(output, limit/2) + "\n" + text.Tail(output, limit/2)
	}
	ending := ""
	if call.Exit != nil {
		ending = fmt.Sprintf(` exit="%d"`, *call.Exit)
	}
	inert := strings.NewReplacer("</call", `<\/call`, "</output", `<\/output`)
	return fmt.Sprintf("<call number=\"%d\" tool=%q>\n%s\n<output%s>\n%s\n</output>\n</call>",
		call.Number, call.Tool, inert.Replace(text.Head(call.Command, limit)), ending, inert.Replace(output))
}
