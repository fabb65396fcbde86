// Package check carries out a flow's checks. It runs the command or sends the request, compares the reply with the
// expectations, and keeps the captured values.
package check

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/shell"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// HTTPTool is the Tool of a call that is an http check.
const HTTPTool = "http"

// Runner holds what the checks of one run share. It is safe for concurrent use.
type Runner struct {
	// mask hides the secrets in a text, and addSecret adds a value to those that it hides.
	mask      func(string) string
	addSecret func(name, value string)
	onSave    func(SavedState)

	client client

	mu       sync.Mutex
	captured map[string]variable.Value
}

// New returns a Runner. If onSave is set, it is called with everything that a later Restore will need.
func New(mask func(string) string, addSecret func(name, value string), onSave func(SavedState)) *Runner {
	r := &Runner{mask: mask, addSecret: addSecret, onSave: onSave, captured: map[string]variable.Value{}}
	r.client = newClient()
	return r
}

// Close ends the connections that were kept open.
func (r *Runner) Close() { r.client.transport.CloseIdleConnections() }

// Task is one check to carry out.
type Task struct {
	Check flow.Check
	Place coder.Place
	// Limit, if set, is the timeout of each try.
	Limit time.Duration
	// Promised, if set, reports whether an earlier check should have captured a variable. If so, the environment's
	// value is not used in its place.
	ShouldBeCaptured func(name string) bool
	// Started, if set, is called with the command or request. It may return a writer for the live output.
	OnStart func(tool, command string) io.WriteCloser
	// BrowserFailures, if set, counts the browser commands that have failed so far.
	BrowserFailures func() int
}

// Result is the result of one check. Its exported strings are masked.
type Result struct {
	Check flow.Check
	// Status is Passed, Failed, Blocked or Unverified.
	Status store.Status
	Reason string
	// Command is what was run or sent. It is empty if nothing was.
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
	// Dropped means that the server closed a kept connection without answering, and net/http tried a new one.
	Dropped bool

	values map[string]variable.Value
	level  sandbox.Level
	// readOnlyDir is set if the command started in a repository that it cannot write to.
	readOnlyDir bool
	mask        func(string) string
	reply       *reply
	// script is the parsed command, dir and env are what it started with, and refused is what it tried to write
	// in a repository.
	script  *shell.Script
	dir     string
	env     []string
	refused []refusedWrite
}

// reply is the unmasked output of a command, or the response to a request.
type reply struct {
	// code is the exit status or the HTTP status.
	code   int
	header http.Header
	// body is the standard output or the response's body. output is the same, with standard error too.
	body, output string
	truncated    bool
	// packedWith names the compression of a body that could not be unpacked, and so is empty here.
	packedWith string
}

// Tool returns the tool name under which the check appears in a transcript.
func (r Result) Tool() string {
	if r.Check.HTTP != "" {
		return HTTPTool
	}
	return store.ShellTool
}

// HasReply reports whether the command ended or the request got a response.
func (r Result) HasReply() bool { return r.reply != nil }

// withStatus returns r with a status and a reason that do not come from its expectations.
func (r Result) withStatus(status store.Status, format string, args ...any) Result {
	r.Status = status
	r.Reason = fmt.Sprintf(format, args...)
	r.Outcomes = nil
	return r
}

// action runs a prepared command or sends a prepared request, once.
type action func(ctx context.Context, result Result, live io.Writer) Result

// prepare looks up the check's variables. It returns a nil action if the check cannot be carried out.
func (r *Runner) prepare(task Task) (Result, action) {
	result := Result{Check: task.Check, mask: r.mask, values: map[string]variable.Value{}}
	var unset []string
	for _, name := range task.Check.Variables() {
		value, captured := r.Captured(name)
		if !captured && task.ShouldBeCaptured != nil && task.ShouldBeCaptured(name) {
			result.NeverCaptured = name
			return result.withStatus(store.Blocked, "it needs $%s, which was never captured", name), nil
		}
		found := captured
		if !captured {
			value.Text, found = variable.Lookup(task.Place.Env, name)
		}
		result.values[name] = value
		if !found {
			unset = append(unset, name)
		}
	}
	if task.Check.HTTP == "" {
		return r.prepareCommand(result, task, unset)
	}
	if len(unset) > 0 {
		return result.withUnsetVariables(unset), nil
	}
	return r.prepareRequest(result, task.Place.Policy.Watch)
}

func (r Result) withUnsetVariables(names []string) Result {
	otherwise := "write $$ for a dollar"
	if r.Check.HTTP == "" {
		otherwise = fmt.Sprintf("write ${%s:-} if it may be empty", names[0])
	}
	return r.withStatus(store.Blocked, "it reads $%s, which nobody set; give it with %s, or %s",
		strings.Join(names, " and $"), FlagFor(names[0]), otherwise)
}

// FlagFor says how to give a variable on the command line.
func FlagFor(name string) string {
	if redact.SensitiveName(name) {
		return "--secret " + name
	}
	return fmt.Sprintf("--env %s=value or --secret %[1]s", name)
}
