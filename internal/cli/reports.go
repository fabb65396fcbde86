package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// readRun returns a run of any kind; a suite's comes with the runs of its flows.
func readRun(a *app.App, ref string) (store.SuiteResult, error) {
	result, err := a.Store.Result(ref)
	if err != nil {
		return store.SuiteResult{}, err
	}
	return new(viewFlags).loadForReports(a, result)
}

// loadForReports adds to a run what the reports that were asked for need.
func (v *viewFlags) loadForReports(a *app.App, result store.Result) (whole store.SuiteResult, err error) {
	whole.Result = result
	switch {
	case result.Kind == store.KindSuite:
		whole, err = a.Store.Suite(result.ID)
	case result.Kind == store.KindFlow && v.html != "":
		var history []store.Past
		history, err = a.Store.Past(result.Run)
		whole.Runs = []store.FlowResult{{Result: result, History: history}}
	}
	return whole, err
}

func unfinishedResult(reason string) store.SuiteResult {
	return store.SuiteResult{
		Result: store.Result{Run: store.Run{Kind: store.KindFlow, Status: store.Incomplete, Reason: reason}},
	}
}

// writeUnfinished writes the report files of a run that has no result.
func (v *viewFlags) writeUnfinished(reason string) error {
	files := *v
	for _, path := range []*string{&files.junit, &files.html} {
		if isStream(*path) {
			*path = ""
		}
	}
	return files.writeReports(unfinishedResult(reason))
}

// writeReports tries both files, so that a fault in one leaves no earlier run's result in the other.
func (v *viewFlags) writeReports(result store.SuiteResult) error {
	return cmp.Or(writeReport("--junit", v.junit, result, report.SuiteJUnit),
		writeReport("--html", v.html, result, htmlWithScreenshots))
}

func htmlWithScreenshots(result store.SuiteResult) ([]byte, error) {
	return report.HTML(withScreenshots(result))
}

// withScreenshots reads files only for a run from the store. The paths in merged shards are other machines',
// and anybody's to write.
func withScreenshots(result store.SuiteResult) store.SuiteResult {
	if result.ID == "" {
		return result
	}
	return report.WithScreenshots(result)
}

func writeReport(flag, path string, result store.SuiteResult, format func(store.SuiteResult) ([]byte, error)) error {
	if path == "" {
		return nil
	}
	content, err := format(result)
	if err == nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666))
	}
	if err != nil {
		return fmt.Errorf("cannot write the %s file: %w", flag, err)
	}
	return nil
}

// printRunJSON puts a shard's screenshots into its result, since `run merge` sees nothing else of it.
func printRunJSON(std *streams, result store.SuiteResult) error {
	if result.Selection != nil && result.Selection.Shards > 0 {
		result = withScreenshots(result)
	}
	return report.WriteJSON(std.out, result)
}

const stepSummaryVariable = "GITHUB_STEP_SUMMARY"

// reportToGitHub annotates failures and adds to the job's summary, when GitHub Actions runs the command.
func (v *viewFlags) reportToGitHub(std *streams, result store.SuiteResult) {
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		// The runner reads commands from both streams.
		out := std.out
		if v.json {
			out = std.err
		}
		_, _ = io.WriteString(out, report.Annotations(result))
	}
	if path := os.Getenv(stepSummaryVariable); path != "" {
		if err := appendSummary(path, result); err != nil {
			std.warn("proctor: cannot add the report to GITHUB_STEP_SUMMARY: %v", err)
		}
	}
}

func appendSummary(path string, result store.SuiteResult) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		_, err = file.WriteString(report.StepSummary(result, report.MaxStepSummary-int(info.Size())))
	}
	return cmp.Or(err, file.Close())
}
