package cli

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// viewFlags say how a run is shown; every command that starts one has them.
type viewFlags struct {
	noFollow, plain, json bool
	junit, html           string
	// watchOnly makes ctrl+c leave the run going.
	watchOnly bool
}

func (v *viewFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&v.noFollow, "no-follow", false, "print the run and return; it goes on by itself")
	v.registerOutput(cmd)
	cmd.MarkFlagsMutuallyExclusive("no-follow", "junit")
	cmd.MarkFlagsMutuallyExclusive("no-follow", "html")
}

func (v *viewFlags) registerOutput(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&v.plain, "plain", false, "print plain lines, even on a terminal")
	jsonFlag(cmd, &v.json)
	cmd.Flags().StringVar(&v.junit, "junit", "", "write a JUnit report to `FILE`")
	cmd.Flags().StringVar(&v.html, "html", "", "write a report that opens in a browser to `FILE`")
	// This finds a bad path before the run, and makes sure that an earlier run's green file cannot stand for a
	// run that never ends.
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error { return v.writeUnfinished("the run did not finish") }
}

// startAndShow starts a run and presents it as the flags ask. Its error carries the exit code.
func (v *viewFlags) startAndShow(ctx context.Context, std *streams, a *app.App, start func() (store.Run, error)) error {
	run, err := start()
	switch {
	case err != nil:
		return err
	case v.noFollow && run.Status == store.Running:
		if !v.json {
			std.printLine("%s", run.ID)
			std.warn("The run goes on. Watch it with `proctor run follow %s`.", run.ID)
			return nil
		}
		result, err := readRun(a, run.ID)
		if err != nil {
			return err
		}
		return printRunJSON(std, result)
	case !v.plain && !v.json && !v.noFollow && std.onTerminal():
		return v.showOnScreen(ctx, std, a, run)
	}
	return v.follow(ctx, std, a, run)
}

// follow prints a run until it ends. A signal cancels the run, and a second one also its judge and its teardown.
func (v *viewFlags) follow(ctx context.Context, std *streams, a *app.App, run store.Run) error {
	transcript, err := a.Store.Transcript(run.ID)
	if err != nil {
		return err
	}
	defer transcript.Close()
	printNews := func() error { return nil }
	if !v.json {
		std.printLine("%s", headline(run))
		printNews = transcriptPrinter(std, run.Kind, transcript)
	}
	if run.Kind == store.KindSite {
		site.TuneGC()
	}
	stopCancelling := func() {}
	if !v.watchOnly {
		stopCancelling = cancelOnSignals(ctx, std, a, run.ID)
		ctx = context.WithoutCancel(ctx)
	}
	err = worker.Follow(ctx, a, run.ID, printNews)
	stopCancelling()
	if errors.Is(err, context.Canceled) {
		std.warn("The run goes on. Stop it with `proctor run cancel %s`.", run.ID)
		return exitIncomplete
	}
	if err != nil {
		return err
	}
	read := a.Store.ResultWithoutFlow
	if v.json || v.html != "" || os.Getenv(stepSummaryVariable) != "" {
		read = a.Store.Result
	}
	result, err := read(run.ID)
	if err != nil {
		return err
	}
	return v.finishStoredRun(std, a, result)
}

// transcriptPrinter returns a function that prints the events since its last call, in as few writes as it can.
func transcriptPrinter(std *streams, kind store.Kind, transcript *store.Transcript) func() error {
	out := bufio.NewWriterSize(std.out, 64<<10)
	buffered := &streams{in: std.in, out: out, err: std.err}
	visit := newEventPrinter(buffered).print
	if kind == store.KindSuite {
		visit = newFlowPrinter(buffered).print
	}
	return func() error {
		err := transcript.Drain(visit)
		_ = out.Flush() // As with any line, a reader that has gone does not change the result.
		return err
	}
}

// duplicateSignalWindow is the time in which a second signal is taken for the first.
// Programs such as timeout and npm pass on a signal that their whole group got too.
const duplicateSignalWindow = 300 * time.Millisecond

func cancelOnSignals(ctx context.Context, std *streams, a *app.App, runID string) (stop func()) {
	signals := make(chan os.Signal, 1)
	done := make(chan struct{})
	cancel := func(message string) string {
		if err := a.Store.Cancel(runID); err != nil {
			return err.Error()
		}
		return message
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-ctx.Done():
		case <-done:
			return
		}
		message := cancel(cancelMessage(a, runID))
		select {
		case <-time.After(duplicateSignalWindow):
			signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
		case <-done:
		}
		std.warn("%s", message)
		select {
		case <-signals:
			signal.Reset(syscall.SIGINT, syscall.SIGTERM)
			std.warn("%s", cancel("Stopping now."))
		case <-done:
		}
	})
	return func() {
		close(done)
		watching.Wait()
	}
}

func cancelMessage(a *app.App, runID string) string {
	if result, err := a.Store.Result(runID); err == nil && result.Flow != nil && len(result.Flow.Teardown) > 0 {
		return "Cancelling. The judge reads what there is, and teardown runs; press ctrl+c again to skip both."
	}
	return "Cancelling. The judge reads what there is; press ctrl+c again to skip that."
}

// finishStoredRun is finish for a run in the store.
func (v *viewFlags) finishStoredRun(std *streams, a *app.App, result store.Result) error {
	whole, err := v.loadForReports(a, result)
	if err != nil {
		return err
	}
	return v.finish(std, whole)
}

// finishPlainRun is finish for a run that has no flows, history or screenshots.
func (v *viewFlags) finishPlainRun(std *streams, result store.Result) error {
	return v.finish(std, store.SuiteResult{Result: result})
}

// finish prints how a run ended, writes its reports, and returns its exit code.
func (v *viewFlags) finish(std *streams, result store.SuiteResult) error {
	if err := v.writeReports(result); err != nil {
		return err
	}
	v.reportToGitHub(std, result)
	if !v.json {
		printRunSummary(std, result)
	} else if err := printRunJSON(std, result); err != nil {
		return err
	}
	if result.Outcome == triage.InvalidInput {
		return exitUsage
	}
	return exitFor(result.Status)
}

func exitFor(status store.Status) error {
	switch status {
	case store.Passed:
		return nil
	case store.Failed:
		return exitFailed
	default:
		return exitIncomplete
	}
}
