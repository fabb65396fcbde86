package coder

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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

// Command is like Shell, but runs any program. If stdout is not nil, it gets a copy of the standard output alone,
// and the order of the two streams in output is then not exact.
func Command(ctx context.Context, place Place, args []string, output, stdout io.Writer) (exit int, err error) {
	if stdout == nil {
		return place.run(ctx, args, nil, output)
	}
	shared := &lockedWriter{writer: output}
	return place.run(ctx, args, nil, io.MultiWriter(stdout, shared), shared)
}

type lockedWriter struct {
	mu     sync.Mutex
	writer io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writer.Write(p)
}

// run runs a program with the given input. With one writer in outputs, it gets both streams; with two, the first
// gets the standard output and the second the standard error.
func (p Place) run(ctx context.Context, args []string, input []byte, outputs ...io.Writer) (exit int, err error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	stdin, err := inputPipe(input)
	if err != nil {
		return -1, err
	}
	defer func() { _ = stdin.Close() }()
	readers := make([]*os.File, len(outputs))
	writers := make([]*os.File, len(outputs))
	defer closeAll(readers...)
	defer closeAll(writers...)
	for i := range outputs {
		readers[i], writers[i], err = os.Pipe()
		if err != nil {
			return -1, err
		}
	}
	process, err := sandbox.Start(p.Policy,
		sandbox.Command{
			Args: args, Dir: p.Dir, Env: p.Env, Stdin: stdin, Stdout: writers[0], Stderr: writers[len(writers)-1],
		})
	closeAll(writers...)
	if err != nil {
		return -1, err
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var copying errgroup.Group
	for i, output := range outputs {
		copying.Go(func() error {
			_, err := io.Copy(cmp.Or(output, io.Discard), readers[i])
			if err == nil || os.IsTimeout(err) {
				return nil
			}
			err = fmt.Errorf("cannot keep the command's output: %w", err)
			stop(err)
			return err
		})
	}
	exit, err = waitAndStop(ctx, process)
	for _, reader := range readers {
		_ = reader.SetReadDeadline(time.Now().Add(drainLimit))
	}
	return exit, cmp.Or(err, copying.Wait())
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// waitAndStop is waitFor, and then also stops whatever the program left running.
func waitAndStop(ctx context.Context, process *sandbox.Process) (exit int, err error) {
	defer process.Stop()
	return waitFor(ctx, process)
}

// waitFor waits for a program, and stops it if ctx ends first.
func waitFor(ctx context.Context, process *sandbox.Process) (exit int, err error) {
	cancelStop := context.AfterFunc(ctx, process.Stop)
	exit, err = process.Wait()
	if !cancelStop() {
		return -1, context.Cause(ctx)
	}
	return exit, err
}

// inputPipe returns a pipe that yields input and then ends.
func inputPipe(input []byte) (*os.File, error) {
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
