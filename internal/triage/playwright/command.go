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

// maxGrepped is how many tests are picked by title. Beyond it their files run whole.
const maxGrepped = 20

// Suite is what a command needs to know of the original run.
type Suite struct {
	// Config is the config file's name; it may be empty.
	Config   string   `json:"config"`
	Projects []string `json:"projects"`
	// Version is Playwright's; it may be empty.
	Version string `json:"version,omitempty"`

	plugAndPlay bool
}

var masked = lazy.Regexp(`\\\[masked:.*?\\\]`)

// pattern matches s literally, and anything where s is masked.
func pattern(s string) string { return masked().ReplaceAllString(regexp.QuoteMeta(s), ".*") }

// Rerun spells the command that runs these tests, and writes to the folder name.
func (s Suite) Rerun(name string, tests []store.Test) string {
	var files, projects, titles []string
	for _, test := range tests {
		files, projects = append(files, "/"+pattern(strings.TrimLeft(test.File, "./"))+"$"), append(projects, test.Project)
		var parts []string
		for _, title := range test.Title {
			parts = append(parts, " "+pattern(title)+`( @\S+)*`)
		}
		titles = append(titles, strings.Join(parts, "")+"$")
	}
	arguments := unique(files)
	if titles = unique(titles); len(titles) <= maxGrepped {
		arguments = append(arguments, "--grep="+strings.Join(titles, "|"))
	}
	return s.command(name, unique(projects), arguments)
}

// Affected spells the command that runs every test that imports a file changed since commit.
// A Playwright that cannot tell which those are runs every test.
func (s Suite) Affected(name, commit string) string {
	if s.lacksOnlyChanged() {
		return s.Whole(name)
	}
	return s.command(name, s.Projects, []string{"--only-changed=" + commit})
}

// Whole spells the command that runs every test.
func (s Suite) Whole(name string) string { return s.command(name, s.Projects, nil) }

func unique(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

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
	return "PLAYWRIGHT_JSON_OUTPUT_FILE=" + report + "PLAYWRIGHT_JSON_OUTPUT_NAME=" + report + s.program() + " test " + strings.Join(arguments, " ") +
		` --retries=0 --max-failures=0 --forbid-only --trace=retain-on-failure --reporter=json --output="` + folder + `/results"`
}
