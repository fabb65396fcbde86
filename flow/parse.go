package flow

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/yamlfile"
)

// MaxFileSize is the largest flow file, in bytes.
const MaxFileSize = 8 << 20

// Parse reads a flow in its YAML form, gives each step an id and validates it.
// Errors give the line.
func Parse(source string) (Flow, error) {
	f, _, err := ParseLines(source)
	return f, err
}

// Lines holds the line numbers at which a step and each of its checks begin in a file.
type Lines struct {
	Step   int   `json:"step"`
	Checks []int `json:"checks,omitempty"`
}

// ParseLines is like Parse, and also returns each step's line numbers by its id.
func ParseLines(source string) (Flow, map[string]Lines, error) {
	if len(source) > MaxFileSize {
		return Flow{}, nil, fmt.Errorf("the flow is larger than the limit of %s; split it", text.Size(MaxFileSize))
	}
	var f Flow
	lines, err := yamlfile.DecodeLines(source, &f)
	if err != nil {
		return Flow{}, nil, err
	}
	f.assignIDs()
	if err := f.validate(lines); err != nil {
		return Flow{}, nil, err
	}
	return f, f.linesOf(lines), nil
}

// ValidateAround validates a flow that has only setup and teardown, such as the one in a suite's file. It returns the
// flow with ids and a placeholder test step, and each step's line numbers.
func (f Flow) ValidateAround(lines yamlfile.Lines) (Flow, map[string]Lines, error) {
	f = f.WithIDs()
	places := f.linesOf(lines)
	f.Steps = []Step{{ID: "each-flow", Title: "Each flow", Do: "Its own steps"}}
	return f, places, f.validate(lines)
}

func (f Flow) linesOf(lines yamlfile.Lines) map[string]Lines {
	places := map[string]Lines{}
	for key, steps := range map[string][]Step{"setup": f.Setup, "steps": f.Steps, "teardown": f.Teardown} {
		for i, step := range steps {
			place := Lines{Step: lines.Of(key, i)}
			for j := range step.Checks {
				place.Checks = append(place.Checks, lines.Of(key, i, "checks", j))
			}
			places[step.ID] = place
		}
	}
	return places
}

// ParseChecks reads a YAML list of checks. They are validated later, as part of the flow that they are added to.
func ParseChecks(source string) ([]Check, error) {
	var checks []Check
	err := yamlfile.DecodeFilled(source, &checks)
	return checks, err
}

// ReadFile is Parse for a file in UTF-8 or UTF-16, with either line end.
func ReadFile(path string) (Flow, error) {
	source, err := text.ReadFile(path, MaxFileSize)
	if err != nil {
		return Flow{}, err
	}
	f, err := Parse(source)
	if err != nil {
		return Flow{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

var (
	fencedBlock = lazy.Regexp("(?ms)^[ \t]*(```|~~~).*?^[ \t]*(```|~~~)")
	// stepItem is a list item that opens with a key of a step or a check.
	stepItem = lazy.Regexp(`(?m)(^[ \t]*-[ \t]*\{?|\[\s*\{)\s*["']?(id|title|do|criteria|checks|run|http)["']?[ \t]*:`)
	// keyedSteps matches a list of steps whose first item starts with any key, even a misspelt one.
	keyedSteps   = lazy.Regexp(`(?m)^[ \t{]*["']?steps["']?[ \t]*:\s*(#.*\s*)*(\[|\{|-?[ \t]*\{?[a-z_]+:(\s|$)|\z)`)
	goalAndSteps = lazy.Regexp(`(?ms)^goal:.*^steps:`)
	topKey       = lazy.Regexp(`(?m)^[ \t{]*["']?(goal|expected|notes|services|setup|steps|teardown)["']?[ \t]*:`)
	// startsLikeYAML matches a source whose first line, apart from comments, starts with a key.
	startsLikeYAML = lazy.Regexp(`\A(\s*(#.*|---)\n)*\s*[-{\[]?\s*["']?\w+["']?[ \t]*:`)
)

// LooksLikeFlow reports whether a file is meant as a flow rather than as a plan in plain words. It ignores whether
// the flow is valid, so that a broken flow is reported as an error and not handed to a model as a plan.
func LooksLikeFlow(path, source string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	source = strings.TrimSpace(strings.TrimPrefix(source, "\uFEFF"))
	// A plan may quote YAML in a fenced block, so such blocks are ignored unless there is nothing else.
	if prose := fencedBlock().ReplaceAllString(source, ""); prose != "" {
		source = prose
	}
	if keyedSteps().MatchString(source) || goalAndSteps().MatchString(source) {
		return true
	}
	if stepItem().MatchString(source) && (topKey().MatchString(source) || startsLikeYAML().MatchString(source)) {
		return true
	}
	lower := strings.ToLower(source)
	return startsLikeYAML().MatchString(lower) && keyedSteps().MatchString(lower) && stepItem().MatchString(lower)
}
