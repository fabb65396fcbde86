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
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
)

// maxReason bounds how much of a program's message is quoted in an error or a notice.
const maxReason = 500

// A program is the adapter for one external agent program. externalCoder does all that they have in common.
type program interface {
	profile() profile
	// signInVariables names the variables that hold its sign-in and its endpoint.
	signInVariables(s programConfig) []string
	// account says who would pay. Its Payer is empty if the program is not signed in.
	account(s programConfig, runProbe probe) (Account, error)
	// notes returns warnings about the user's settings for the program. See Status.Notes.
	notes(s programConfig) []string
	// usesKeychain reports whether, on macOS, the program would save a renewed sign-in in the keychain.
	usesKeychain(s programConfig) bool
	billing(s programConfig) Billing
	// prepare says how to start the program for a job, and how to read its output into t.
	prepare(j job, t *transcript) (invocation, error)
}

// A profile holds the plain facts about a program.
type profile struct {
	command    string
	npmPackage string
	// minVersion is the earliest version that is known to accept the options that proctor passes.
	minVersion string
	// The program is signed in by running signInCommand, or by setting signInAlternative.
	signInCommand, signInAlternative string
	// apiKeyVariables override a subscription. They are withheld if the user sets coders.NAME.subscription.
	apiKeyVariables []string
	// quietEnv switches off the program's telemetry and updates.
	quietEnv []string
	// The program keeps its state in the folder named by stateVariable, else in stateDir under HOME.
	stateVariable, stateDir string
	// settings are the files in the state folder that decide what the program does on its next start.
	settings []guardedPath
	// contextTokens is assumed for a model of unknown size.
	contextTokens int
	stopSignal    syscall.Signal
}

func (p profile) signInRemedy() string {
	return fmt.Sprintf("run `%s`, or set %s", p.signInCommand, p.signInAlternative)
}

// A programConfig is how the user has configured a program, in config.yaml and in the environment.
type programConfig struct {
	config.Coder
	prices   map[string]cost.Price
	stateDir string
	// env holds the variables of this process and of the project.
	env []string
	// signInEnv is the part of env that the program needs to reach its model.
	signInEnv []string
}

func (s programConfig) getenv(name string) string {
	return variable.Get(s.env, name)
}

// firstSet returns the name of the first of these variables that has a value.
func (s programConfig) firstSet(names ...string) string {
	for _, name := range names {
		if s.getenv(name) != "" {
			return name
		}
	}
	return ""
}

// A job is one start of a program.
type job struct {
	programConfig
	Task
	// supervisorRequest is set when the program answers as the supervisor, and so must be offered no tools.
	supervisorRequest *llm.Request
	// workDir is private to the job, and removed after it.
	workDir string
}

// An invocation is a command line, with the functions that parse what it prints.
type invocation struct {
	args, env []string
	stdin     string
	// parseLine gets each line of output that starts with a brace. An error stops the program.
	parseLine func(line []byte) error
	// parseStderr, if set, makes an error from the error output of a program that reports its failures there.
	parseStderr func(stderr string) error
}

// externalCoder is the Coder for any external program.
type externalCoder struct {
	name     string
	program  program
	settings config.Settings
	// status is what Ready last found.
	status atomic.Pointer[Status]
}

func externalBuilder(p program) func(string, config.Settings) Coder {
	return func(name string, settings config.Settings) Coder {
		return &externalCoder{name: name, program: p, settings: settings}
	}
}

func (a *externalCoder) Name() string { return a.name }

func (a *externalCoder) Billing() Billing { return a.program.billing(a.configFor(nil)) }

// configFor returns the program's configuration. The variables in env override those of this process.
func (a *externalCoder) configFor(env []string) programConfig {
	profile := a.program.profile()
	s := programConfig{Coder: a.settings.Coders[a.name], prices: a.settings.Prices, env: os.Environ()}
	if s.Subscription {
		s.env = withoutVariables(s.env, profile.apiKeyVariables)
	}
	s.env = append(s.env, env...)
	s.stateDir = cmp.Or(s.getenv(profile.stateVariable), filepath.Join(s.getenv("HOME"), profile.stateDir))
	s.signInEnv = sandbox.Select(s.env, append(a.program.signInVariables(s), profile.stateVariable))
	return s
}

func (a *externalCoder) executable() (string, error) {
	profile := a.program.profile()
	chosen := a.settings.Coders[a.name].CLI
	chosen = disk.ExpandHome(os.Getenv("HOME"), chosen)
	path, err := exec.LookPath(cmp.Or(chosen, profile.command))
	switch {
	case err == nil:
		return filepath.Abs(path)
	case chosen != "":
		return "", fmt.Errorf("%s cannot be run (%w); correct PROCTOR_%s_CLI or coders.%s.cli",
			a.name, err, strings.ToUpper(profile.command), a.name)
	}
	return "", fmt.Errorf("%s is not on PATH: install it with `npm install -g %s`", profile.command, profile.npmPackage)
}

// baseEnv is the environment for a start of the program that belongs to no project.
func (a *externalCoder) baseEnv() []string { return sandbox.Environment(a.settings.Sandbox.PassEnv) }

func (a *externalCoder) Run(ctx context.Context, task Task) (string, error) {
	return a.run(ctx, job{Task: task})
}

func (a *externalCoder) run(ctx context.Context, j job) (final string, err error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	path, err := a.executable()
	if err != nil {
		return "", err
	}
	profile := a.program.profile()
	policy := j.Place.Policy
	j.programConfig = a.configFor(j.Place.Env)
	if !filepath.IsAbs(j.stateDir) {
		return "", fmt.Errorf("cannot find %s's folder: set HOME or %s to an absolute path", a.name, profile.stateVariable)
	}
	j.workDir, err = makeWorkDir(policy.RunDir)
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(j.workDir) }()
	j.Place.Dir = cmp.Or(j.Place.Dir, j.workDir)

	guard, err := guardSettings(j.stateDir, profile.settings, policy.Level)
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
	if a.program.usesKeychain(j.programConfig) {
		policy.Writable = append(policy.Writable, keychainDirs(runtime.GOOS, os.TempDir())...)
	}
	policy.Settings = slices.Concat(policy.Settings, guard.paths())

	t := newTranscript(j.Task)
	start, err := a.program.prepare(j, t)
	if err != nil {
		return "", err
	}
	command := sandbox.Command{
		Args: append([]string{path}, start.args...), Dir: j.Place.Dir,
		Env: slices.Concat(j.signInEnv, j.Place.Env, profile.quietEnv, start.env), StopSignal: profile.stopSignal,
	}
	err = runOnTerminal(ctx, a.name, policy, command, start, t)
	t.spendUnbilled()
	if errors.Is(err, errSignInRejected) {
		err = fmt.Errorf("%w; %s", err, profile.signInRemedy())
	} else if err != nil && unknownModelPattern().MatchString(err.Error()) {
		err = fmt.Errorf("%w; name a model that it may use in coders.%s.model in config.yaml", err, a.name)
	}
	return t.finalMessage, err
}

var unknownModelPattern = lazy.Regexp(
	`(?i)(invalid|unknown|unsupported) model|model.{0,80}(not found|not exist|not supported)`,
)

// keychainDirs lists what macOS writes to save an item: the keychains, and a lock in the cache beside the
// user's temporary folder.
func keychainDirs(system, tempDir string) []string {
	if system != "darwin" {
		return nil
	}
	dirs := []string{"~/Library/Keychains"}
	tempDir = filepath.Clean(tempDir)
	if filepath.Base(tempDir) == "T" {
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

var errSignInRejected = errors.New("its sign-in is missing or was rejected")

func signInRejected(detail string) error {
	return fmt.Errorf("%w (%s)", errSignInRejected, shortLine(detail))
}

// shortLine turns another program's text into one short line for a message.
func shortLine(s string) string { return text.Head(text.Line(text.Head(s, 8*maxReason)), maxReason) }

// flagIfSet returns a flag with its value, or nothing if the value is zero.
func flagIfSet[T comparable](flag string, value T) []string {
	var unset T
	if value == unset {
		return nil
	}
	return []string{flag, fmt.Sprint(value)}
}
