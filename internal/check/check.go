// Package check carries out a flow's checks: it runs the command or sends the
// request, holds the reply against the expectations, and keeps what is captured.
package check

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// HTTPTool is the Tool of a call that is an http check.
const HTTPTool = "http"

// The wait between the tries of a check with "within" doubles from the first to the longest.
const firstPause, longestPause = 50 * time.Millisecond, time.Second

// Runner holds what the checks of one run share. It is safe for concurrent use.
type Runner struct {
	// safe masks text; learn has it mask one more value.
	safe  func(string) string
	learn func(name, value string)
	keep  func(Saved)

	client *http.Client

	mu       sync.Mutex
	captured map[string]variable.Value
}

// New returns a Runner. keep, if set, is given all that a later Restore will need.
func New(safe func(string) string, learn func(name, value string), keep func(Saved)) *Runner {
	r := &Runner{safe: safe, learn: learn, keep: keep, captured: map[string]variable.Value{}}
	r.client = newClient()
	return r
}

// Close ends the connections that were kept open.
func (r *Runner) Close() { r.client.CloseIdleConnections() }

// Task is one check to carry out.
type Task struct {
	Check flow.Check
	Place coder.Place
	// Limit, if set, bounds each try.
	Limit time.Duration
	// Promised, if set, reports whether an earlier check should have captured a
	// variable. If so, no value from elsewhere stands in for it.
	Promised func(name string) bool
	// Started, if set, is told what is run or sent, and may return where its output goes as it is printed.
	Started func(tool, command string) io.WriteCloser
}

// Result is how a check came out. Its exported texts are masked.
type Result struct {
	Check flow.Check
	// Status is Passed, Failed, Blocked or Unverified.
	Status store.Status
	Reason string
	// Command is what was run or sent; "" if nothing was.
	Command string
	Output  string
	Cut     bool
	// Exit is set for a command that finished.
	Exit *int
	// Outcomes is empty unless there was a reply.
	Outcomes []Outcome
	// NeverCaptured names the capture whose absence kept the check from running.
	NeverCaptured string
	// DownHost is a host that could not be reached at all.
	DownHost string

	values map[string]variable.Value
	level  sandbox.Level
	// readOnlyDir means that the command started in a repository that it cannot write.
	readOnlyDir bool
	safe        func(string) string
	reply       *reply
}

// reply is what a command or a request gave, unmasked.
type reply struct {
	// code is the exit status or the HTTP status.
	code   int
	header http.Header
	// body is the standard output or the response's body; output has standard error too.
	body, output string
	cut          bool
}

// Tool names the kind of call that the check is.
func (r Result) Tool() string {
	if r.Check.HTTP != "" {
		return HTTPTool
	}
	return store.ShellTool
}

// Answered reports whether the command ended or the request got a response.
func (r Result) Answered() bool { return r.reply != nil }

func (r Result) ended(status store.Status, format string, args ...any) Result {
	r.Status, r.Reason, r.Outcomes = status, fmt.Sprintf(format, args...), nil
	return r
}

// action runs a prepared command or sends a prepared request, once.
type action func(ctx context.Context, result Result, live io.Writer) Result

// Run carries out a check. ctx ending leaves it Unverified.
func (r *Runner) Run(ctx context.Context, task Task) Result {
	result, act := r.prepare(task)
	if act != nil {
		result.Command = r.safe(result.Command)
		live := io.Discard
		if task.Started != nil {
			// A secret is not known, and so cannot be masked, until its reply is whole.
			if pane := task.Started(result.Tool(), result.Command); pane != nil {
				defer func() { _ = pane.Close() }()
				if !capturesSecret(task.Check) {
					live = pane
				}
			}
		}
		result = r.repeat(ctx, task, func(ctx context.Context) Result { return act(ctx, result, live) })
	}
	result.Reason = r.safe(result.Reason)
	return result
}

// prepare finds the check's variables, and returns no action if it cannot be carried out.
func (r *Runner) prepare(task Task) (Result, action) {
	result := Result{Check: task.Check, safe: r.safe, values: map[string]variable.Value{}}
	var unset []string
	for _, name := range task.Check.Variables() {
		value, captured := r.Captured(name)
		if !captured && task.Promised != nil && task.Promised(name) {
			result.NeverCaptured = name
			return result.ended(store.Blocked, "it needs $%s, which was never captured", name), nil
		}
		found := captured
		if !captured {
			value.Text, found = lookup(task.Place.Env, name)
		}
		if result.values[name] = value; !found {
			unset = append(unset, name)
		}
	}
	if task.Check.HTTP == "" {
		return r.prepareCommand(result, r.WithCaptures(task.Place), unset)
	}
	if len(unset) > 0 {
		return result.unset(unset), nil
	}
	return r.prepareRequest(result)
}

func (r Result) unset(names []string) Result {
	otherwise := "write $$ for a dollar"
	if r.Check.HTTP == "" {
		otherwise = fmt.Sprintf("write ${%s:-} if it may be empty", names[0])
	}
	return r.ended(store.Blocked, "it reads $%s, which nobody set; give it with %s, or %s", strings.Join(names, " and $"), FlagFor(names[0]), otherwise)
}

// FlagFor says how to give a variable on the command line.
func FlagFor(name string) string {
	if redact.SensitiveName(name) {
		return "--secret " + name
	}
	return fmt.Sprintf("--env %s=value or --secret %[1]s", name)
}

// lookup finds the value that a program would get: the last.
func lookup(env []string, name string) (string, bool) {
	for _, pair := range slices.Backward(env) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// repeat tries the check until it holds or its "within" is over, and keeps the last try's captures.
func (r *Runner) repeat(ctx context.Context, task Task, try func(context.Context) Result) Result {
	deadline := time.Now().Add(time.Duration(task.Check.Within))
	var firstReason string
	for pause, tries := firstPause, 1; ; pause, tries = min(2*pause, longestPause), tries+1 {
		result, found := r.once(ctx, task.Limit, try)
		firstReason = cmp.Or(firstReason, result.Reason)
		left := time.Until(deadline)
		if result.Status != store.Failed || left <= 0 {
			if result.Status == store.Failed && tries > 1 {
				// A request that makes something fails in another way when it is repeated.
				atFirst := ""
				if firstReason != result.Reason {
					atFirst = "; at first, " + firstReason
				}
				result.Reason += fmt.Sprintf(" (tried %d times in %s%s)", tries, task.Check.Within, atFirst)
			}
			r.store(found)
			return result
		}
		select {
		case <-ctx.Done():
			return result.ended(store.Unverified, "%v, while %s", context.Cause(ctx), result.Reason)
		case <-time.After(min(pause, left)):
		}
	}
}

func (r *Runner) once(ctx context.Context, limit time.Duration, try func(context.Context) Result) (Result, Saved) {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not finish within %s (timeouts.check)", limit))
		defer cancel()
	}
	result := try(ctx)
	if !result.Answered() {
		if result.Output = r.safe(result.Output); capturesSecret(result.Check) && result.Output != "" {
			result.Output = withheld
		}
		return result, Saved{}
	}
	// The reply is compared before it is masked, so that a mask can neither hide nor fake a match.
	reading := &reading{Result: result}
	found, failures := reading.capture(ctx, r.learn)
	result = reading.judge(ctx, failures)
	result.Output = reading.shown()
	switch {
	case result.Check.HTTP != "":
	case result.Status == store.Failed:
		result = reading.blameEnvironment(result)
	case result.Status == store.Passed:
		result = reading.doubtPass(result)
	}
	if ctx.Err() != nil && result.Status == store.Failed {
		result = result.ended(store.Unverified, "%v", context.Cause(ctx))
	}
	return result, found
}
