package flow

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Op says what happened to a line. Its value is the mark that a diff shows.
type Op string

// Gap stands for unchanged lines that are left out.
const (
	Same    Op = " "
	Added   Op = "+"
	Removed Op = "-"
	Gap     Op = "@"
)

// DiffLine is one line of the difference between two flows in their YAML form.
type DiffLine struct {
	Op Op
	// Text has no line end and no control characters other than tabs. A Gap's
	// text names the step that the next line is in, if any.
	Text string
	// Command marks a line of a command in checks or services.
	Command bool
}

// Diff returns the changed lines with a few around them, or nil if the flows are the same.
func Diff(old, next Flow) []DiffLine {
	before, after := old.YAML(), next.YAML()
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		panic(err) // The edits were made from this very text.
	}
	oldLines, newLines := describeLines(old, before), describeLines(next, after)
	var diff []DiffLine
	growth := 0
	for _, hunk := range unified.Hunks {
		from := hunk.FromLine - 1
		if from > 0 {
			diff = append(diff, DiffLine{Op: Gap, Text: oldLines[from].step})
		}
		for _, line := range hunk.Lines {
			shown := DiffLine{Op: Same, Text: strings.TrimSuffix(line.Content, "\n")}
			switch line.Kind {
			case udiff.Insert:
				shown.Op, shown.Command = Added, newLines[from+growth].command
				growth++
			case udiff.Delete:
				shown.Op, shown.Command = Removed, oldLines[from].command
				from, growth = from+1, growth-1
			default:
				shown.Command = newLines[from+growth].command
				from++
			}
			diff = append(diff, shown)
		}
	}
	return diff
}

type lineRole struct {
	step    string
	command bool
}

var (
	// commandKey matches a service's or a check's command; the group is the key's indentation.
	commandKey = regexp.MustCompile(`^(  [- ] |      [- ] )(setup|run|ready):`)
	// blockOpening matches a line whose value is the more deeply indented lines after it.
	blockOpening = regexp.MustCompile(`^([ -]*)(\w+: )?\|[-+\d]*\n`)
)

// describeLines says what each line of source, which is f's YAML form, belongs to.
func describeLines(f Flow, source string) []lineRole {
	var roles []lineRole
	var role lineRole
	inSteps, steps, blockIndent := false, 0, ""
	for line := range strings.Lines(source) {
		if blockIndent == "" || line != "\n" && !strings.HasPrefix(line, blockIndent) {
			blockIndent = ""
			role.command = commandKey.MatchString(line)
			if opening := blockOpening.FindStringSubmatch(line); opening != nil {
				blockIndent = strings.Repeat(" ", len(opening[1]))
				if opening[2] != "" {
					blockIndent += " "
				}
			}
			if inSteps && strings.HasPrefix(line, "  - ") {
				role.step = "step " + quoted(f.Steps[steps].Title)
				steps++
			}
			inSteps = inSteps || line == "steps:\n"
		}
		roles = append(roles, lineRole{role.step, role.command && line != "\n"})
	}
	return roles
}

// NewCommands returns the commands in next's checks and services that old does not have.
func NewCommands(old, next Flow) []string {
	_, before := old.texts()
	_, after := next.texts()
	seen := map[string]bool{}
	for _, command := range before {
		seen[command] = true
	}
	var added []string
	for _, command := range after {
		if !seen[command] {
			seen[command] = true
			added = append(added, command)
		}
	}
	return added
}
