package playwright

import (
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// ArtifactsVariable names the folder that a rerun writes to. Since commands
// refer to it, they read the same whichever folder that turns out to be.
const ArtifactsVariable = "PROCTOR_ARTIFACTS"

// maxGrepTitles is the most tests that a command selects by title. With more, it runs their whole files.
const maxGrepTitles = 20

// Suite is what a command needs to know of the original run.
type Suite struct {
	// Config is the config file's name; it may be empty.
	Config   string   `json:"config"`
	Projects []string `json:"projects"`
	// Version is Playwright's; it may be empty.
	Version string `json:"version,omitempty"`

	plugAndPlay bool
}

// quotedMask matches a mask after regexp.QuoteMeta has escaped its brackets.
var quotedMask = lazy.Regexp(`\\\[masked:.*?\\\]`)

// literalPattern returns a regular expression that matches s literally, with a wildcard for each mask in s.
func literalPattern(s string) string { return quotedMask().ReplaceAllString(regexp.QuoteMeta(s), ".*") }

// Rerun returns the command that runs these tests. It writes to the subfolder name of the artifacts folder.
func (s Suite) Rerun(name string, tests []store.Test) string {
	var files, projects, titles []string
	for _, test := range tests {
		files = append(files, "/"+literalPattern(strings.TrimLeft(test.File, "./"))+"$")
		projects = append(projects, test.Project)
		var parts []string
		for _, title := range test.Title {
			parts = append(parts, " "+literalPattern(title)+`( @\S+)*`)
		}
		titles = append(titles, strings.Join(parts, "")+"$")
	}
	arguments := sortedUnique(files)
	titles = sortedUnique(titles)
	if len(titles) <= maxGrepTitles {
		arguments = append(arguments, "--grep="+strings.Join(titles, "|"))
	}
	return s.command(name, sortedUnique(projects), arguments)
}

// Affected returns the command that runs every test that imports a file changed since commit. With a Playwright
// that is too old to select those, it runs every test.
func (s Suite) Affected(name, commit string) string {
	if s.lacksOnlyChanged() {
		return s.Whole(name)
	}
	return s.command(name, s.Projects, []string{"--only-changed=" + commit})
}

// Whole returns the command that runs every test.
func (s Suite) Whole(name string) string { return s.command(name, s.Projects, nil) }

func sortedUnique(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func (s Suite) command(name string, projects, arguments []string) string {
	if s.Config != "" {
		arguments = append(arguments, "--config="+s.Config)
	}
	if !slices.Contains(projects, "") {
		for _, project := range projects {
			arguments = append(arguments, "--project="+project)
		}
	}
	for i, argument := range arguments {
		arguments[i] = text.ShellWord(argument)
	}
	// Without --output and --reporter, a run deletes the original results and overwrites the original report.
	folder := "$" + ArtifactsVariable + "/" + name
	// Older versions know only the second variable, and in newer ones the first outranks it.
	report := `"` + folder + `/report.json" `
	return "PLAYWRIGHT_JSON_OUTPUT_FILE=" + report + "PLAYWRIGHT_JSON_OUTPUT_NAME=" +
		report + s.program() + " test " + strings.Join(arguments, " ") +
		` --retries=0 --max-failures=0 --forbid-only --trace=retain-on-failure --reporter=json --output="` +
		folder + `/results"`
}
