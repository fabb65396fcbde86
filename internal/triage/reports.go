package triage

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

// reports are the parts of one run of a suite, such as its shards.
type reports []*playwright.Report

// readReports reads each file once, however often it is named.
func readReports(files []string) (all reports, err error) {
	seen := map[string]bool{}
	for _, file := range files {
		absolute, _ := filepath.Abs(file)
		if seen[absolute] {
			continue
		}
		seen[absolute] = true
		report, err := playwright.ReadReport(file)
		if err != nil {
			return nil, err
		}
		all = append(all, report)
	}
	return all, nil
}

// findRoot returns the named folder, or else the nearest one with the config, above the current folder or the report.
// The paths in a report are never used, since they may come from another machine.
func (all reports) findRoot(named string) (string, error) {
	here, err := realDir(cmp.Or(named, "."))
	if err != nil || named != "" || len(all) == 0 {
		return here, err
	}
	first := all[0]
	hasConfig := func(dir string) bool {
		if first.NamesConfig() {
			return exists(filepath.Join(dir, first.ConfigName()))
		}
		return playwright.ConfigIn(os.DirFS(dir)) != ""
	}
	beside, err := realDir(filepath.Dir(first.File))
	return cmp.Or(ancestor(here, hasConfig), ancestor(beside, hasConfig), here), err
}

func (all reports) open(root string) (opened []*playwright.Files, err error) {
	for _, report := range all {
		files, err := playwright.OpenFiles(report, root, filepath.Dir(report.File))
		if err != nil {
			closeAll(opened)
			return nil, err
		}
		opened = append(opened, files)
	}
	return opened, nil
}

func closeAll(opened []*playwright.Files) {
	for _, files := range opened {
		_ = files.Close()
	}
}

// tests gives every test of every report.
func (all reports) tests() (tests []playwright.Test) {
	for _, report := range all {
		tests = append(tests, report.Tests...)
	}
	return tests
}

// checkDiagnosable returns the ending for a run that cannot be diagnosed, or nil.
func (all reports) checkDiagnosable(packet *evidence.Packet) *ending {
	first := all[0]
	for _, report := range all {
		run := "the run"
		if len(all) > 1 {
			run += " in " + report.File
		}
		switch ending := report.Ending(); {
		case ending == playwright.HadErrors:
			return reportErrors.because("%s itself went wrong (%s); mend that and run the suite again",
				run, firstError(report, packet))
		case ending == playwright.Interrupted:
			return runInterrupted.because("%s was stopped before its end; run the suite again", run)
		case report.ConfigName() != first.ConfigName() || report.LocalTestDir() != first.LocalTestDir():
			return unreadableReport.because("%s and %s come from different configs or test folders; diagnose them one at a time",
				first.File, report.File)
		}
	}
	// One shard may have run no test, so these endings are decided for the whole run.
	switch whole := (playwright.Report{Tests: all.tests()}); whole.Ending() {
	case playwright.NothingRan:
		return nothingRan.because("no test was run; give the report of a real run")
	case playwright.NoFailures:
		return noFailures.because("none of the run's %s failed", text.Count(len(whole.Tests), "test"))
	default:
		return nil
	}
}

func firstError(report *playwright.Report, packet *evidence.Packet) string {
	line, _, _ := strings.Cut(packet.Mask(report.Errors[0].Message), "\n")
	return text.Head(line, maxProseLength)
}

// notices warns if the project's config or some shards of the run are missing.
func (all reports) notices(root string) (notices []string) {
	if config := all[0].ConfigName(); config == "" {
		notices = append(notices, root+" has no Playwright config; --root should name the folder that does.")
	} else if !exists(filepath.Join(root, config)) {
		notices = append(notices,
			fmt.Sprintf("%s has no %s; --root should name the folder that does.", root, text.Line(config)))
	}
	var shards []string
	for _, report := range all {
		if report.Shard == "" {
			return notices
		}
		if !slices.Contains(shards, report.Shard) {
			shards = append(shards, report.Shard)
		}
	}
	switch total := path.Base(shards[0]); {
	case strconv.Itoa(len(shards)) == total:
	case len(shards) == 1:
		notices = append(notices, "This report is shard "+shards[0]+", not the whole suite.")
	default:
		notices = append(notices, "These reports are shards "+strings.Join(shards, ", ")+", not the whole suite.")
	}
	return notices
}
