package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/worker/process"
	"github.com/proctor-qa/proctor/store"
)

// Job turns a launch's spec into a plan, inside the worker process.
type Job func(ctx context.Context, a *app.App, spec json.RawMessage) (PreparedRun, error)

// JobOf makes a Job of a function that takes its own type of spec.
func JobOf[Spec any](prepare func(context.Context, *app.App, Spec) (PreparedRun, error)) Job {
	return func(ctx context.Context, a *app.App, raw json.RawMessage) (PreparedRun, error) {
		var spec Spec
		if err := json.Unmarshal(raw, &spec); err != nil {
			return PreparedRun{}, err
		}
		return prepare(ctx, a, spec)
	}
}

// launchReply is the one message that a worker sends to the process that launched it.
type launchReply struct {
	Run      store.Run
	Error    string
	BadInput bool
}

// Launch starts a run in a process of its own, which outlives this one and its
// terminal. It returns once the run is stored, or with the reason it was refused.
func Launch(kind store.Kind, spec any) (store.Run, error) {
	started, err := process.Start(string(kind))
	if err != nil {
		return store.Run{}, fmt.Errorf("cannot start the run's process: %w", err)
	}
	defer func() { _ = started.Output.Close() }()
	encoded, err := json.Marshal(spec)
	if err == nil {
		// If the worker has died, the missing reply says so.
		_, _ = started.Input.Write(encoded)
	}
	_ = started.Input.Close()
	var reply launchReply
	if json.NewDecoder(started.Output).Decode(&reply) != nil {
		state, _ := started.Wait()
		return store.Run{}, cmp.Or(err, fmt.Errorf("the run's process ended before the run began: %s; try again", state))
	}
	go func() { _, _ = started.Wait() }()
	switch {
	case reply.BadInput:
		return store.Run{}, app.BadInput(errors.New(reply.Error))
	case reply.Error != "":
		return store.Run{}, errors.New(reply.Error)
	}
	return reply.Run, nil
}

// Serve is the worker process: it reads a spec, replies to the launcher and carries out
// the run. Cancelling ctx cancels the run.
func Serve(ctx context.Context, jobs map[store.Kind]Job, kind string) {
	// The launcher may be gone before the reply is written. Notify, unlike Ignore, is not inherited by steps.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	replied := false
	sendReply := func(reply launchReply) {
		if !replied {
			replied = true
			_ = json.NewEncoder(os.Stdout).Encode(reply)
		}
	}
	if err := serve(ctx, jobs, kind, sendReply); err != nil {
		sendReply(launchReply{Error: err.Error(), BadInput: app.IsBadInput(err)})
	}
}

func serve(ctx context.Context, jobs map[store.Kind]Job, kind string, sendReply func(launchReply)) error {
	spec, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if kind == process.KindOnInput {
		line, rest, _ := bytes.Cut(spec, []byte("\n"))
		kind, spec = string(line), rest
	}
	job, known := jobs[store.Kind(kind)]
	if !known {
		return fmt.Errorf("no worker does %q", kind)
	}
	a, err := app.Open()
	if err != nil {
		return err
	}
	plan, err := job(ctx, a, spec)
	if err != nil {
		return err
	}
	_, err = runToEnd(ctx, a, plan, func(run store.Run) {
		if log, err := os.OpenFile(crashLog(a, run.ID), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			_ = errors.Join(debug.SetCrashOutput(log, debug.CrashOptions{}), log.Close())
		}
		sendReply(launchReply{Run: run})
	})
	return err
}
