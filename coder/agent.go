package coder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	probeLimit = 30 * time.Second
	// maxReason bounds a program's own words in an error or a notice.
	maxReason = 500
)

// A program is what is particular to one outside agent program.
type program interface {
	profile() profile
	// signInVariables names the variables that hold its sign-in and its endpoint.
	signInVariables(s setup) []string
	// signedIn may call ask, which runs the program with the given arguments.
	signedIn(s setup, ask probe) (bool, error)
	billing(s setup) Billing
	// prepare says how to start the program for a job, and how to read its output into t.
	prepare(j job, t *transcript) (invocation, error)
}

// A profile holds the plain facts about a program.
type profile struct {
	command    string
	npmPackage string
	// signInRemedy completes "it is not signed in: ...".
	signInRemedy string
	// The program keeps its state in the folder named by stateVariable, else in stateDir under HOME.
	stateVariable, stateDir string
	// settings are the files in that folder that decide what the program does on its next start.
	settings []setting
	// contextTokens is assumed for a model of unknown size.
	contextTokens int
	stopSignal    syscall.Signal
}

// A setup is how the user has configured a program.
type setup struct {
	config.Coder
	prices   map[string]cost.Price
	stateDir string
}

// A job is one start of a program.
type job struct {
	setup
	Task
	// question is set for a supervisor call, which must offer no tools.
	question *llm.Request
	// workDir is private to the job, and removed after it.
	workDir string
}

// An invocation is a command line, and the reader of what it prints.
type invocation struct {
	args, env []string
	stdin     string
	// read takes each line of output that starts with a brace. An error stops the program.
	read func(line []byte) error
	// explain, if set, rewords the error output of a program that reports failures there.
	explain func(lastWords string) error
}

type probe func(args ...string) (output string, exit int, err error)

// agent is the Coder for any outside program.
type agent struct {
	name     string
	program  program
	settings config.Settings
}

func external(p program) func(string, config.Settings) Coder {
	return func(name string, settings config.Settings) Coder { return &agent{name, p, settings} }
}

func (a *agent) Name() string { return a.name }

func (a *agent) Billing() Billing { return a.program.billing(a.setup(nil)) }

// setup reads variables from env first, then from this process.
func (a *agent) setup(env []string) setup {
	getenv := func(name string) string {
		for _, entry := range slices.Backward(env) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return os.Getenv(name)
	}
	facts := a.program.profile()
	return setup{
		Coder: a.settings.Coders[a.name], prices: a.settings.Prices,
		stateDir: cmp.Or(getenv(facts.stateVariable), filepath.Join(getenv("HOME"), facts.stateDir)),
	}
}

func (a *agent) signIn(env []string) []string {
	return sandbox.Variables(append(a.program.signInVariables(a.setup(env)), a.program.profile().stateVariable))
}

func (a *agent) path() (string, error) {
	facts, chosen := a.program.profile(), a.settings.Coders[a.name].CLI
	if rest, ok := strings.CutPrefix(chosen, "~/"); ok {
		chosen = filepath.Join(os.Getenv("HOME"), rest)
	}
	path, err := exec.LookPath(cmp.Or(chosen, facts.command))
	switch {
	case err == nil:
		return filepath.Abs(path)
	case chosen != "":
		return "", fmt.Errorf("%s cannot be run (%w); correct PROCTOR_%s_CLI or coders.%s.cli", a.name, err, strings.ToUpper(facts.command), a.name)
	}
	return "", fmt.Errorf("%s is not on PATH: install it with `npm install -g %s`", facts.command, facts.npmPackage)
}

func (a *agent) Ready(ctx context.Context) error {
	path, err := a.path()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeLimit, fmt.Errorf("no answer in %s", probeLimit))
	defer cancel()
	// Away from any repository, whose settings the program would load.
	place := Place{Dir: "/", Env: append(a.environment(), a.signIn(nil)...), Policy: sandbox.Policy{Level: sandbox.None}}
	signedIn, err := a.program.signedIn(a.setup(nil), func(args ...string) (string, int, error) {
		output := text.Capture{Limit: 64 << 10}
		exit, err := place.run(ctx, append([]string{path}, args...), nil, &output)
		return text.Clean(output.String()), exit, err
	})
	if err != nil {
		return fmt.Errorf("cannot tell whether %s is signed in: %w", a.name, err)
	}
	if !signedIn {
		return fmt.Errorf("%s is not signed in: %s", a.name, a.program.profile().signInRemedy)
	}
	return nil
}

// environment is for starts that belong to no project.
func (a *agent) environment() []string { return sandbox.Environment(a.settings.Sandbox.PassEnv) }

func (a *agent) Run(ctx context.Context, task Task) (string, error) {
	return a.run(ctx, job{Task: task})
}

func (a *agent) run(ctx context.Context, j job) (final string, err error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	path, err := a.path()
	if err != nil {
		return "", err
	}
	facts, policy := a.program.profile(), j.Place.Policy
	j.setup = a.setup(j.Place.Env)
	if !filepath.IsAbs(j.stateDir) {
		return "", fmt.Errorf("cannot find %s's folder: set HOME or %s to an absolute path", a.name, facts.stateVariable)
	}
	if j.workDir, err = makeWorkDir(policy.RunDir); err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(j.workDir) }()
	j.Place.Dir = cmp.Or(j.Place.Dir, j.workDir)

	guard, err := guardSettings(j.stateDir, facts.settings, policy.Level)
	if err != nil {
		return "", fmt.Errorf("cannot protect %s's settings: %w", a.name, err)
	}
	defer func() {
		if changed := guard.release(); len(changed) > 0 {
			err = errors.Join(fmt.Errorf("%s's own settings changed while it ran; check %s before you start it again",
				a.name, text.Head(strings.Join(changed, ", "), maxReason)), err)
		}
	}()
	policy.Writable = append(slices.Clone(policy.Writable), j.stateDir, j.workDir)
	policy.Settings = slices.Concat(policy.Settings, guard.paths())

	t := newTranscript(j.Task)
	start, err := a.program.prepare(j, t)
	if err != nil {
		return "", err
	}
	err = converse(ctx, a.name, policy, sandbox.Command{
		Args: append([]string{path}, start.args...), Dir: j.Place.Dir,
		Env: slices.Concat(a.signIn(j.Place.Env), j.Place.Env, start.env), StopSignal: facts.stopSignal,
	}, start, t)
	t.settle()
	if errors.Is(err, errRejected) {
		err = fmt.Errorf("%w; %s", err, facts.signInRemedy)
	}
	return t.final, err
}

func makeWorkDir(runDir string) (string, error) {
	if runDir != "" {
		if err := os.MkdirAll(runDir, 0o700); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(runDir, "proctor-agent-")
}

var errRejected = errors.New("its sign-in is missing or was rejected")

func rejected(detail string) error { return fmt.Errorf("%w (%s)", errRejected, brief(detail)) }

// brief makes someone else's text fit on a line of ours.
func brief(s string) string { return text.Head(text.Line(text.Head(s, 8*maxReason)), maxReason) }

// option gives a flag with its value, or nothing if the value is unset.
func option[T comparable](flag string, value T) []string {
	var unset T
	if value == unset {
		return nil
	}
	return []string{flag, fmt.Sprint(value)}
}

// anySet reports whether one of the variables has a value in this process.
func anySet(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return os.Getenv(name) != "" })
}

// unexpected describes a probe's answer that is neither yes nor no.
func unexpected(output string, exit int) error {
	return fmt.Errorf("it ended with status %d: %s", exit, cmp.Or(brief(output), "no message"))
}
