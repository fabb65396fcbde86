// Package coder runs coding agents and shell commands inside the sandbox, and
// turns what they do into events.
package coder

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/store"
)

// MaxOutput is the most that is kept of one call's output. Beyond it, Event.Cut is set.
const MaxOutput = 8 << 20

// RunIDVariable names the run in the environment of its processes, for Sweep.
const RunIDVariable = "PROCTOR_RUN_ID"

// Place is where, and under what limits, something runs.
type Place struct {
	Dir string
	// Env is the allow-list and the project's variables. A coder adds its own sign-in.
	Env    []string
	Policy sandbox.Policy
}

// Billing says when a coder's cost becomes known.
type Billing int

// The kinds of billing.
const (
	// BillsEachTurn reports dollars after each model call.
	BillsEachTurn Billing = iota
	// BillsAtEnd reports dollars when the task ends.
	BillsAtEnd
	// BillsNever means that no dollars can be known.
	BillsNever
)

// Coder is a coding agent. It may run several tasks at once.
type Coder interface {
	Name() string
	// Ready returns nil, or the cause and its remedy. It calls no model.
	Ready(ctx context.Context) error
	Billing() Billing
	// Run returns an error unless the agent ended cleanly, and
	// context.Cause(ctx) if it was stopped. No process outlives it.
	Run(ctx context.Context, task Task) (finalMessage string, err error)
}

// Task is one piece of work for a coder. Its functions may be nil, and are
// called one at a time.
type Task struct {
	Prompt string
	Place  Place
	// Silence ends an agent that reports nothing for this long. Zero means no limit.
	Silence time.Duration
	// CanEdit turns on the editing tools, for a fix.
	CanEdit bool
	// Mask is applied to what the builtin coder sends to its model.
	Mask func(string) string
	// Emit gets text, calls, results and notices, neither masked nor cleaned.
	// Calls are numbered from 1. A call that did not run to its end gets no result.
	Emit func(store.Event)
	// Spend gets each increment of usage.
	Spend func(cost.Usage)
}

type registration struct {
	name  string
	build func(name string, settings config.Settings) Coder
}

// registry is in order of preference.
var registry = []registration{
	{"claude-code", nil},
	{"codex", nil},
	{"kimi", nil},
	{"builtin", nil},
}

// Names lists the coders, the preferred one first.
func Names() []string {
	var names []string
	for _, each := range registry {
		names = append(names, each.name)
	}
	return names
}

// New returns the named coder, whether or not it is ready.
func New(name string, settings config.Settings) (Coder, error) {
	for _, each := range registry {
		if each.name == name && each.build != nil {
			return each.build(name, settings), nil
		}
	}
	return nil, fmt.Errorf("there is no coder %q: choose one of %s", name, strings.Join(Names(), ", "))
}

// Supervisor returns a signed-in coder as a model that has no tools.
func Supervisor(name string, _ config.Settings) (llm.Model, error) {
	return nil, fmt.Errorf("%s cannot be the supervisor", name)
}

// SignInSecrets returns the keys in this process's environment that a coder
// may be given, by name. Its commands can print them, so mask them.
func SignInSecrets(config.Settings) map[string]string { return nil }

// Sweep kills what is left of a dead run: the processes that have its id in RunIDVariable.
func Sweep(runID string) {
	if runID != "" {
		sandbox.KillMarked(RunIDVariable + "=" + runID)
	}
}
