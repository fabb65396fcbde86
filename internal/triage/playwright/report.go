// Package playwright reads the reports, traces and attachments of a Playwright run, and builds the commands that
// run its tests again. Nothing here is masked.
package playwright

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxReportSize = 256 << 20
	// maxReportStarts bounds the search for the report among log lines.
	maxReportStarts = 20
)

// Report is one run of a suite. Its paths are those of the machine that ran it, with forward slashes.
type Report struct {
	// File is where the report was read from, on this machine.
	File       string
	Version    string
	ConfigFile string
	// ProjectDir is the folder that the run treated as the project.
	ProjectDir string
	TestDir    string
	OutputDirs []string
	// Shard is "2/4" when the run was part of a suite.
	Shard  string
	Tests  []Test
	Errors []Error
	// Config is the configuration as the report gives it, secrets included.
	Config json.RawMessage
}

// Test is one test in one project.
type Test struct {
	Project string `json:"projectName"`
	// File is relative to the report's TestDir.
	File     string    `json:"-"`
	Line     int       `json:"-"`
	Title    []string  `json:"-"`
	Status   string    `json:"status"`
	Expected string    `json:"expectedStatus"`
	Attempts []Attempt `json:"results"`
}

// Attempt is one try of a test.
type Attempt struct {
	Status      string       `json:"status"`
	Errors      []Error      `json:"errors"`
	Stdout      []Output     `json:"stdout"`
	Stderr      []Output     `json:"stderr"`
	Attachments []Attachment `json:"attachments"`
}

// Output is a piece of what a test printed.
type Output struct {
	Text   string `json:"text"`
	Buffer []byte `json:"buffer"`
}

// Attachment has either a Path or a Body.
type Attachment struct {
	Name        string `json:"name"`
	ContentType string `json:"contentType"`
	Path        string `json:"path"`
	Body        []byte `json:"body"`
}

// reportSuite is a file or a describe block, as the JSON report has it.
type reportSuite struct {
	Title  string        `json:"title"`
	Suites []reportSuite `json:"suites"`
	Specs  []struct {
		Title string `json:"title"`
		File  string `json:"file"`
		Line  int    `json:"line"`
		Tests []Test `json:"tests"`
	} `json:"specs"`
}

// reportJSON is the top level of the JSON report.
type reportJSON struct {
	Config json.RawMessage `json:"config"`
	Suites []reportSuite   `json:"suites"`
	Errors []Error         `json:"errors"`
	Stats  *struct{}       `json:"stats"`
}

// ReadReport reads a JSON report, alone in its file or among log lines.
func ReadReport(file string) (*Report, error) {
	source, err := text.ReadFile(file, maxReportSize)
	if err != nil {
		return nil, err
	}
	report, err := parseReport(source)
	if err != nil {
		return nil,
			fmt.Errorf("%s: %w; write one with: PLAYWRIGHT_JSON_OUTPUT_NAME=report.json npx playwright test --reporter=json",
				file, err)
	}
	report.File = file
	return report, nil
}

var reportStart = lazy.Regexp(`\{\s*"(?:config|suites|errors|stats)"\s*:`)

func parseReport(source string) (*Report, error) {
	problem := errors.New("this is not a Playwright JSON report, which has config, suites and stats")
	for range maxReportStarts {
		start := reportStart().FindStringIndex(source)
		if start == nil {
			break
		}
		var d reportJSON
		err := json.NewDecoder(strings.NewReader(source[start[0]:])).Decode(&d)
		if err == nil && d.Config != nil && d.Suites != nil && d.Stats != nil {
			return d.report()
		}
		if err != nil {
			problem = fmt.Errorf("the report is cut short or damaged (%w)", err)
		}
		source = source[start[1]:]
	}
	return nil, problem
}

func (d *reportJSON) report() (*Report, error) {
	var config struct {
		ConfigFile, RootDir, Version string
		Projects                     []struct{ OutputDir string }
		Shard                        *struct{ Current, Total int }
	}
	if err := json.Unmarshal(d.Config, &config); err != nil {
		return nil, fmt.Errorf("the report's config is damaged (%w)", err)
	}
	r := &Report{
		Version: config.Version, ConfigFile: withSlashes(config.ConfigFile), TestDir: withSlashes(config.RootDir),
		Errors: d.Errors, Config: d.Config,
	}
	r.ProjectDir = r.TestDir
	if r.ConfigFile != "" {
		r.ProjectDir = path.Dir(r.ConfigFile)
	}
	for _, project := range config.Projects {
		r.OutputDirs = append(r.OutputDirs, withSlashes(project.OutputDir))
	}
	if config.Shard != nil {
		r.Shard = fmt.Sprintf("%d/%d", config.Shard.Current, config.Shard.Total)
	}
	for i := range d.Suites {
		r.addTests(&d.Suites[i], d.Suites[i].Title, nil)
	}
	return r, nil
}

// addTests adds the tests of s and of its nested suites. The file comes from the outermost suite, because a spec's
// own file is that of the helper that declared it.
func (r *Report) addTests(s *reportSuite, file string, describes []string) {
	for _, spec := range s.Specs {
		for _, test := range spec.Tests {
			test.File = withSlashes(cmp.Or(file, spec.File))
			if withSlashes(spec.File) == test.File {
				test.Line = spec.Line
			}
			test.Title = append(slices.Clone(describes), spec.Title)
			r.Tests = append(r.Tests, test)
		}
	}
	for i := range s.Suites {
		inner := describes
		if title := s.Suites[i].Title; title != "" {
			inner = append(slices.Clone(describes), title)
		}
		r.addTests(&s.Suites[i], file, inner)
	}
}

func withSlashes(p string) string { return strings.ReplaceAll(p, `\`, "/") }

// ConfigName is the config's name within the project; it may be empty.
func (r *Report) ConfigName() string {
	_, name := path.Split(r.ConfigFile)
	return name
}

// LocalTestDir is TestDir relative to the project. It is empty unless it lies below it.
func (r *Report) LocalTestDir() string {
	if dir, ok := recordedUnder(r.ProjectDir, r.TestDir); ok {
		return dir
	}
	return ""
}

// Ending says how a run ended. The report itself does not.
type Ending int

// The endings, in the order in which they are recognised.
const (
	HadErrors Ending = iota
	NothingRan
	Interrupted
	NoFailures
	HadFailures
)

// Ending works out how the run ended.
func (r *Report) Ending() Ending {
	ran := func(t Test) bool {
		return slices.ContainsFunc(t.Attempts, func(a Attempt) bool { return a.Status != "skipped" })
	}
	switch {
	case len(r.Errors) > 0:
		return HadErrors
	case !slices.ContainsFunc(r.Tests, ran):
		return NothingRan
	case slices.ContainsFunc(r.Tests, func(t Test) bool { return t.State() == Unfinished }):
		return Interrupted
	case !slices.ContainsFunc(r.Tests, func(t Test) bool { return t.State() == Failed }):
		return NoFailures
	}
	return HadFailures
}

// State is what became of a test, over all its attempts.
type State string

// The states of a test.
const (
	Passed State = "passed"
	Failed State = "failed"
	Flaky  State = "flaky"
	// FailedAsMarked is a test.fail() that failed.
	FailedAsMarked State = "failed as marked"
	Skipped        State = "skipped"
	// NotRun is a test that was passed over because a hook or an earlier test failed.
	NotRun     State = "not run"
	Unfinished State = "unfinished"
)

// State works out what became of the test.
func (t *Test) State() State {
	switch {
	case len(t.Attempts) == 0 ||
		slices.ContainsFunc(t.Attempts, func(a Attempt) bool { return a.Status == "interrupted" }):
		return Unfinished
	case t.Status == "unexpected":
		return Failed
	case t.Status == "flaky":
		return Flaky
	case t.Expected == "skipped":
		return Skipped
	case t.Status == "expected" && t.Expected == "failed":
		return FailedAsMarked
	case t.Status == "expected" && len(t.Attempts) == 1 && t.Attempts[0].Status == "passed":
		return Passed
	}
	return NotRun
}

// Key identifies the test from run to run. It is a hash, because a title may hold a secret.
func (t *Test) Key() string {
	sum := sha256.Sum256([]byte(strings.Join(append([]string{t.Project, t.File}, t.Title...), "\x00")))
	return hex.EncodeToString(sum[:12])
}

// BestAttempt returns the attempt that best shows a failure: the last with a trace, else the last with an error.
func (t *Test) BestAttempt() Attempt {
	var best Attempt
	for _, attempt := range t.Attempts {
		_, hadTrace := best.Attachment("trace")
		_, hasTrace := attempt.Attachment("trace")
		if len(best.Errors) == 0 || len(attempt.Errors) > 0 && (hasTrace || !hadTrace) {
			best = attempt
		}
	}
	return best
}

// Attachment finds an attachment by name.
func (a *Attempt) Attachment(name string) (Attachment, bool) {
	for _, attachment := range a.Attachments {
		if attachment.Name == name {
			return attachment, true
		}
	}
	return Attachment{}, false
}
