package cli

import (
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/store"
)

// severityFlag is a flag that holds a severity.
type severityFlag store.Severity

func (s *severityFlag) String() string { return string(*s) }

func (s *severityFlag) Type() string { return "SEVERITY" }

func (s *severityFlag) Set(name string) error {
	severity, err := store.ParseSeverity(name)
	*s = severityFlag(severity)
	return err
}

func coderFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "coder", "", "the `CODER`: claude-code, codex, kimi or builtin")
	_ = cmd.RegisterFlagCompletionFunc("coder", cobra.FixedCompletions(coder.Names(), cobra.ShellCompDirectiveNoFileComp))
}

func noSandboxFlag(cmd *cobra.Command, off *bool) {
	cmd.Flags().BoolVar(off, "no-sandbox", false, "run without the sandbox; commands can then change your files")
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print one JSON object")
}

func rootFlag(cmd *cobra.Command, root *string) {
	cmd.Flags().StringVar(root, "root", "", "the project: the `DIR` that holds the Playwright config")
}

// checkMaxCost refuses a --max-cost that was given and would cap nothing.
func checkMaxCost(cmd *cobra.Command, dollars float64) error {
	if cmd.Flags().Changed("max-cost") && (!(dollars > 0) || math.IsInf(dollars, 0)) {
		return errors.New("--max-cost must be a number of dollars above zero")
	}
	return nil
}

func timeoutFlag(cmd *cobra.Command, limit *time.Duration) {
	cmd.Flags().DurationVar(limit, "timeout", 0, "stop the run after this long, such as 20m")
}

func checkTimeout(limit time.Duration) error {
	if limit < 0 {
		return errors.New("--timeout must not be negative")
	}
	return nil
}
