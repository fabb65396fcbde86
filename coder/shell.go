package coder

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
)

// drainLimit bounds the wait for the end of a stream once its writers were
// killed. Only a process outside the sandbox that was handed the stream, such as
// an ssh control master, makes it run out.
const drainLimit = 5 * time.Second

// Shell runs a script with sh, with no input, and copies both of its output
// streams to output. No process survives it. The error is nil whatever the exit
// status, and context.Cause(ctx) if the script was stopped.
func Shell(ctx context.Context, place Place, script string, output io.Writer) (exit int, err error) {
	return place.run(ctx, []string{"/bin/sh", "-c", script}, nil, output)
}

// run is Shell for any program, with input.
func (p Place) run(ctx context.Context, args []string, input []byte, output io.Writer) (exit int, err error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	stdin, err := feed(input)
	if err != nil {
		return -1, err
	}
	defer func() { _ = stdin.Close() }()
	reader, writer, err := os.Pipe()
	if err != nil {
		return -1, err
	}
	defer func() { _ = reader.Close() }()
	process, err := sandbox.Start(p.Policy, sandbox.Command{Args: args, Dir: p.Dir, Env: p.Env, Stdin: stdin, Stdout: writer, Stderr: writer})
	_ = writer.Close()
	if err != nil {
		return -1, err
	}

	if output == nil {
		output = io.Discard
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	copied := make(chan error, 1)
	go func() {
		defer close(copied)
		if _, err := io.Copy(output, reader); err != nil && !os.IsTimeout(err) {
			err = fmt.Errorf("cannot keep the command's output: %w", err)
			stop(err)
			copied <- err
		}
	}()
	exit, err = finish(ctx, process)
	_ = reader.SetReadDeadline(time.Now().Add(drainLimit))
	return exit, cmp.Or(err, <-copied)
}

// finish waits for a program, stops it if ctx ends, and then ends what it left running.
func finish(ctx context.Context, process *sandbox.Process) (exit int, err error) {
	defer process.Stop()
	return await(ctx, process)
}

// await waits for a program, and stops it if ctx ends first.
func await(ctx context.Context, process *sandbox.Process) (exit int, err error) {
	keep := context.AfterFunc(ctx, process.Stop)
	exit, err = process.Wait()
	if !keep() {
		return -1, context.Cause(ctx)
	}
	return exit, err
}

// feed returns a pipe that yields input and then ends.
func feed(input []byte) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		// A program need not read all of its input; closing the reader ends this write.
		_, _ = writer.Write(input)
		_ = writer.Close()
	}()
	return reader, nil
}
