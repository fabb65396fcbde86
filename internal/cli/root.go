// Package cli is the command tree. Commands parse, call and print; they hold no logic.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/internal/worker/process"
	"github.com/proctor-qa/proctor/store"
)

// version is set by the release build.
var version string

// exitCode is an error that has been reported already.
type exitCode int

const (
	exitPassed exitCode = iota
	exitFailed
	exitUsage
	exitIncomplete
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// commandError sets a command's own failure apart from cobra's complaints about usage.
type commandError struct{ error }

func (e commandError) Unwrap() error { return e.error }

// jobs are what a worker process can be launched to do.
var jobs = map[store.Kind]worker.Job{
	store.KindFlow:        worker.JobOf(runner.Prepare),
	operation.FlowFileJob: worker.JobOf(operation.PrepareFlowFile),
	store.KindSuite:       worker.JobOf(suite.Prepare),
	store.KindTriage:      worker.JobOf(triage.PrepareValidation),
	store.KindSite:        worker.JobOf(site.Prepare),
	store.KindFix:         worker.JobOf(fixer.Prepare),
}

// Main runs the command line and returns the exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	std := &streams{in: stdin, out: stdout, err: stderr}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	process.CloseInheritedFilesOnExec()
	cmd, err := execute(ctx, newRoot(std), args)
	var code exitCode
	if err == nil || errors.As(err, &code) {
		return int(code)
	}
	// The error may quote the command line, where the shell may have put a secret's value.
	std.warn("proctor: %s", app.EnvironmentMasker().MaskKnown(err.Error()))
	switch {
	case !errors.As(err, new(commandError)):
		std.warn("Run `%s --help` for usage.", cmd.CommandPath())
		return int(exitUsage)
	case app.IsBadInput(err):
		return int(exitUsage)
	}
	return int(exitIncomplete)
}

func execute(ctx context.Context, root *cobra.Command, args []string) (*cobra.Command, error) {
	root.SetArgs(args)
	// The shell asks for completions while a line is typed, and that must change nothing.
	if len(args) > 0 && !strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		cmd, _, _ := root.Find(args)
		if err := invalidateOldResults(cmd, args); err != nil {
			return cmd, err
		}
	}
	return root.ExecuteContextC(ctx)
}

func newRoot(std *streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "proctor",
		Short: "A QA harness for the terminal",
		Long: `proctor turns a test plan in plain words into steps, has a coding agent carry
them out without being able to change your code, has a judge decide from the
evidence, and writes the report. It also checks live sites and repairs failing
Playwright tests. With no command it opens the terminal app.

Exit codes: 0 passed, 1 failed, 2 wrong usage or input, 3 incomplete.`,
		Example: `  proctor demo
  proctor test plan.txt
  proctor site check https://staging.example.com`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          withApp(func(cmd *cobra.Command, a *app.App, _ []string) error { return openHome(std, cmd, a) }),
	}
	root.SetIn(std.in)
	root.SetOut(std.out)
	root.SetErr(std.err)
	root.AddCommand(
		demoCommand(std),
		initCommand(std),
		testCommand(std),
		doctorCommand(std),
		projectCommand(std),
		flowCommand(std),
		runCommand(std),
		findingCommand(std),
		fixCommand(std),
		manCommand(),
		schemaCommand(),
		triageCommand(std),
		siteCommand(std),
		watchCommand(std),
		workerCommand(),
	)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// withApp adapts a command's body, giving it the settings and the store.
func withApp(body func(cmd *cobra.Command, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a, err := app.Open()
		if err == nil {
			// Any other fault of the store is the command's to meet and report.
			if err = operation.Recover(a); !errors.Is(err, store.ErrBusy) {
				err = body(cmd, a, args)
			}
		}
		if err == nil {
			return nil
		}
		return commandError{err}
	}
}

// withProject is withApp for a command whose first argument names a project.
func withProject(
	body func(cmd *cobra.Command, a *app.App, p store.Project, rest []string) error,
) func(*cobra.Command, []string) error {
	return withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
		p, err := a.Store.Project(args[0])
		if err != nil {
			return err
		}
		return body(cmd, a, p, args[1:])
	})
}

// parentCommand makes a parent command that refuses an unknown subcommand.
func parentCommand(use, short, example string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}

func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: process.Command, Hidden: true, Args: exactArgs("KIND"),
		Run: func(cmd *cobra.Command, args []string) { worker.Serve(cmd.Context(), jobs, args[0]) },
	}
}
