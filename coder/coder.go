// Package coder runs coding agents and shell commands inside the sandbox, and turns what they do into events.
//
// An external coder, such as Claude Code, is an implementation of program that is listed in registry. The builtin
// coder is proctor's own loop of model calls and tool calls.
package coder

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/store"
)

// MaxOutput is the most that is kept of one call's output. Beyond it, Event.Cut is set.
const MaxOutput = 8 << 20

// RunIDVariable names the run in the environment of its processes, for Sweep.
const RunIDVariable = "PROCTOR_RUN_ID"

// Place is where, and under what limits, something runs.
type Place struct {
	Dir string
	// Env holds the allowed variables of this process, and the project's. A coder adds those of its own sign-in.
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
	// The builtin coder also gives it a running command's output, masked.
	// Calls are numbered from 1. A call that did not run to its end gets no result.
	Emit func(store.Event)
	// Spend gets each increment of usage.
	Spend func(cost.Usage)
}

type registration struct {
	name  string
	build func(name string, settings config.Settings) Coder
}

// registry lists the coders in order of preference.
func registry() []registration {
	return []registration{
		{"claude-code", externalBuilder(claude{})},
		{"codex", externalBuilder(codex{})},
		{"kimi", externalBuilder(kimi{})},
		{"builtin", newBuiltin},
	}
}

// Names lists the coders, the preferred one first.
func Names() []string {
	var names []string
	for _, each := range registry() {
		names = append(names, each.name)
	}
	return names
}

// New returns the named coder, whether or not it is ready.
func New(name string, settings config.Settings) (Coder, error) {
	for configured, coderSettings := range settings.Coders {
		if !slices.Contains(Names(), configured) {
			return nil, fmt.Errorf("%s: coders has an entry %q, which is not one of %s",
				settings.File(), configured, strings.Join(Names(), ", "))
		}
		if coderSettings.MaxTurns < 0 {
			return nil, fmt.Errorf("%s: coders.%s.max_turns cannot be below zero", settings.File(), configured)
		}
	}
	for _, each := range registry() {
		if each.name == name {
			return each.build(name, settings), nil
		}
	}
	return nil, fmt.Errorf("there is no coder %q: choose one of %s", name, strings.Join(Names(), ", "))
}

// StateDirs lists the folders in which the agent programs keep their own state, and so may write.
func StateDirs(settings config.Settings) (dirs []string) {
	for _, each := range registry() {
		if a, ok := each.build(each.name, settings).(*externalCoder); ok {
			dirs = append(dirs, a.configFor(nil).stateDir)
		}
	}
	return dirs
}

// Sweep kills the processes that a dead run left behind, which it finds by their RunIDVariable.
func Sweep(runID string) {
	if runID != "" {
		sandbox.KillMarked(RunIDVariable + "=" + runID)
	}
}
