package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

// Command is the hidden subcommand that calls Serve.
const Command = "__worker"

// Job turns a launch's spec into a plan, inside the worker process.
type Job func(ctx context.Context, a *app.App, spec json.RawMessage) (Plan, error)

// JobOf makes a Job of a function that takes its own type of spec.
func JobOf[Spec any](prepare func(context.Context, *app.App, Spec) (Plan, error)) Job {
	return func(ctx context.Context, a *app.App, raw json.RawMessage) (Plan, error) {
		var spec Spec
		if err := json.Unmarshal(raw, &spec); err != nil {
			return Plan{}, err
		}
		return prepare(ctx, a, spec)
	}
}

// greeting is all that a worker tells the process that launched it.
type greeting struct {
	Run      store.Run
	Error    string
	BadInput bool
}

// Launch starts a run in a process of its own, which outlives this one and its
// terminal. It returns once the run is stored, or with the reason it was refused.
func Launch(kind store.Kind, spec any) (store.Run, error) {
	self, err := os.Executable()
	if err != nil {
		return store.Run{}, err
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return store.Run{}, err
	}
	cmd := exec.Command(self, Command, string(kind))
	cmd.Stdin = bytes.NewReader(encoded)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return store.Run{}, err
	}
	if err := cmd.Start(); err != nil {
		return store.Run{}, fmt.Errorf("cannot start the run's process: %w", err)
	}
	var hello greeting
	if json.NewDecoder(stdout).Decode(&hello) != nil {
		return store.Run{}, fmt.Errorf("the run's process ended before the run began: %w", errors.Join(cmd.Wait(), errors.New("try again")))
	}
	go func() { _ = cmd.Wait() }()
	switch {
	case hello.BadInput:
		return store.Run{}, app.BadInput(errors.New(hello.Error))
	case hello.Error != "":
		return store.Run{}, errors.New(hello.Error)
	}
	return hello.Run, nil
}

// Serve is the worker process: it reads a spec, greets the launcher and carries out the run.
// Cancelling ctx cancels the run.
func Serve(ctx context.Context, job Job) {
	// The launcher may be gone before the greeting. Notify, unlike Ignore, is not inherited by steps.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	greeted := false
	greet := func(hello greeting) {
		if !greeted {
			greeted = true
			_ = json.NewEncoder(os.Stdout).Encode(hello)
		}
	}
	if err := serve(ctx, job, greet); err != nil {
		greet(greeting{Error: err.Error(), BadInput: app.IsBadInput(err)})
	}
}

func serve(ctx context.Context, job Job, greet func(greeting)) error {
	a, err := app.Open()
	if err != nil {
		return err
	}
	spec, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	plan, err := job(ctx, a, spec)
	if err != nil {
		return err
	}
	_, err = carryOut(ctx, a, plan, func(run store.Run) {
		if log, err := os.OpenFile(crashLog(a, run.ID), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			_ = errors.Join(debug.SetCrashOutput(log, debug.CrashOptions{}), log.Close())
		}
		greet(greeting{Run: run})
	})
	return err
}
