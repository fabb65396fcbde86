package coder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
)

// maxReason bounds a program's own words in an error or a notice.
const maxReason = 500

// A program is what is particular to one outside agent program.
type program interface {
	profile() profile
	// signInVariables names the variables that hold its sign-in and its endpoint.
	signInVariables(s setup) []string
	// account says who would pay. It has no Payer if the program is not signed in.
	account(s setup, ask probe) (Account, error)
	// notes are for Status.Notes.
	notes(s setup) []string
	// usesKeychain reports whether, on macOS, the program would save a renewed sign-in in the keychain.
	usesKeychain(s setup) bool
	billing(s setup) Billing
	// prepare says how to start the program for a job, and how to read its output into t.
	prepare(j job, t *transcript) (invocation, error)
}

// A profile holds the plain facts about a program.
type profile struct {
	command    string
	npmPackage string
	// oldest is the earliest version that is known to take our options.
	oldest string
	// The program is signed in by running signInCommand, or by setting signInAlternative.
	signInCommand, signInAlternative string
	// apiKeyVariables take the place of a subscription, and are withheld if the user asks for that.
	apiKeyVariables []string
	// quiet switches off its telemetry and its updates.
	quiet []string
	// The program keeps its state in the folder named by stateVariable, else in stateDir under HOME.
	stateVariable, stateDir string
	// settings are the files in that folder that decide what the program does on its next start.
	settings []setting
	// contextTokens is assumed for a model of unknown size.
	contextTokens int
	stopSignal    syscall.Signal
}

func (p profile) signInRemedy() string {
	return fmt.Sprintf("run `%s`, or set %s", p.signInCommand, p.signInAlternative)
}

// A setup is how the user has configured a program.
type setup struct {
	config.Coder
	prices   map[string]cost.Price
	stateDir string
	// env holds every variable that is known, and signIn those that the program needs to reach its model.
	env, signIn []string
}

func (s setup) getenv(name string) string {
	for _, entry := range slices.Backward(s.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// firstSet returns the first of the variables that has a value.
func (s setup) firstSet(names ...string) string {
	for _, name := range names {
		if s.getenv(name) != "" {
			return name
		}
	}
	return ""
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

// agent is the Coder for any outside program.
type agent struct {
	name     string
	program  program
	settings config.Settings
	// status is what Ready last found.
	status atomic.Pointer[Status]
}

func external(p program) func(string, config.Settings) Coder {
	return func(name string, settings config.Settings) Coder {
		return &agent{name: name, program: p, settings: settings}
	}
}

func (a *agent) Name() string { return a.name }

func (a *agent) Billing() Billing { return a.program.billing(a.setup(nil)) }

// setup reads variables from env first, then from this process.
func (a *agent) setup(env []string) setup {
	facts := a.program.profile()
	s := setup{Coder: a.settings.Coders[a.name], prices: a.settings.Prices, env: os.Environ()}
	if s.Subscription {
		s.env = without(s.env, facts.apiKeyVariables)
	}
	s.env = append(s.env, env...)
	s.stateDir = cmp.Or(s.getenv(facts.stateVariable), filepath.Join(s.getenv("HOME"), facts.stateDir))
	s.signIn = sandbox.Select(s.env, append(a.program.signInVariables(s), facts.stateVariable))
	return s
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
	if a.program.usesKeychain(j.setup) {
		policy.Writable = append(policy.Writable, keychainDirs(runtime.GOOS, os.TempDir())...)
	}
	policy.Settings = slices.Concat(policy.Settings, guard.paths())

	t := newTranscript(j.Task)
	start, err := a.program.prepare(j, t)
	if err != nil {
		return "", err
	}
	err = converse(ctx, a.name, policy, sandbox.Command{
		Args: append([]string{path}, start.args...), Dir: j.Place.Dir,
		Env: slices.Concat(j.signIn, j.Place.Env, facts.quiet, start.env), StopSignal: facts.stopSignal,
	}, start, t)
	t.settle()
	if errors.Is(err, errRejected) {
		err = fmt.Errorf("%w; %s", err, facts.signInRemedy())
	} else if err != nil && unknownModel().MatchString(err.Error()) {
		err = fmt.Errorf("%w; name a model that it may use in coders.%s.model in config.yaml", err, a.name)
	}
	return t.final, err
}

var unknownModel = lazy.Regexp(`(?i)(invalid|unknown|unsupported) model|model.{0,80}(not found|not exist|not supported)`)

// keychainDirs lists what macOS writes to save an item: the keychains, and a lock in the cache beside the user's temporary folder.
func keychainDirs(system, tempDir string) []string {
	if system != "darwin" {
		return nil
	}
	dirs := []string{"~/Library/Keychains"}
	if tempDir = filepath.Clean(tempDir); filepath.Base(tempDir) == "T" {
		dirs = append(dirs, filepath.Join(filepath.Dir(tempDir), "C", "mds"))
	}
	return dirs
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
