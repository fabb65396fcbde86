package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/text"
)

// Op says what happened to a line. Its value is the mark that a diff shows.
type Op string

// The kinds of line in a diff. Gap stands for unchanged lines that are left out.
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
	return diffLines(before, after, lineRoles(before), lineRoles(after))
}

// DiffFile is like Diff, but compares two versions of a file's text. Each Gap names the file and the line.
func DiffFile(name, before, after string) []DiffLine {
	roles := func(source string) (roles []lineRole) {
		for number := range strings.Count(source, "\n") + 1 {
			roles = append(roles, lineRole{step: fmt.Sprintf("%s:%d", name, number+1)})
		}
		return roles
	}
	diff := diffLines(before, after, roles(before), roles(after))
	if len(diff) > 0 && diff[0].Op != Gap {
		diff = slices.Insert(diff, 0, DiffLine{Op: Gap, Text: name + ":1"})
	}
	for i := range diff {
		diff[i].Text = text.Clean(escapeDirectionMarks(diff[i].Text))
	}
	return diff
}

func diffLines(before, after string, oldLines, newLines []lineRole) []DiffLine {
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		panic(err) // The edits were made from this very text.
	}
	var diff []DiffLine
	lineShift := 0
	for _, hunk := range unified.Hunks {
		from := hunk.FromLine - 1
		if from > 0 {
			diff = append(diff, DiffLine{Op: Gap, Text: oldLines[from].step})
		}
		for _, line := range hunk.Lines {
			shown := DiffLine{Op: Same, Text: strings.TrimSuffix(line.Content, "\n")}
			switch line.Kind {
			case udiff.Insert:
				shown.Op = Added
				shown.Command = newLines[from+lineShift].command
				lineShift++
			case udiff.Delete:
				shown.Op = Removed
				shown.Command = oldLines[from].command
				from++
				lineShift--
			default:
				shown.Command = newLines[from+lineShift].command
				from++
			}
			diff = append(diff, shown)
		}
	}
	return diff
}

// lineRole says which step a line belongs to, and whether it is part of a command.
type lineRole struct {
	step    string
	command bool
}

// commandKeys are the keys of a service or a check that say what it does.
var commandKeys = []string{"setup", "run", "ready", "http", "headers", "body", "form"}

// lineRoles returns the role of each line of source, which is a flow's YAML form.
func lineRoles(source string) []lineRole {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(source), &document); err != nil {
		panic(err) // The source was written by the same library.
	}
	// starts maps a line number to the role that begins there. A role lasts until the next one begins.
	starts := map[int]lineRole{}
	var mark func(item *yaml.Node, step string, depth int)
	mark = func(item *yaml.Node, step string, depth int) {
		pairs := slices.Collect(slices.Chunk(item.Content, 2))
		for _, pair := range pairs {
			if pair[0].Value == "title" && step == "step" {
				step += " " + quoted(pair[1].Value)
			}
		}
		for _, pair := range pairs {
			key, inner := pair[0].Value, step
			starts[pair[0].Line] = lineRole{step, depth > 0 && slices.Contains(commandKeys, key)}
			if depth == 0 && key != "services" {
				inner = "step"
			}
			if key == "checks" || depth == 0 && key != "notes" {
				for _, item := range pair[1].Content {
					mark(item, inner, depth+1)
				}
			}
		}
	}
	mark(document.Content[0], "", 0)
	var roles []lineRole
	var role lineRole
	for line := range strings.Lines(source) {
		if next, found := starts[len(roles)+1]; found {
			role = next
		}
		roles = append(roles, lineRole{role.step, role.command && line != "\n"})
	}
	return roles
}

// NewCommands returns the commands and requests in next's checks and services that old does not have.
func NewCommands(old, next Flow) []string {
	seen := map[string]bool{}
	for _, command := range old.commands() {
		seen[command] = true
	}
	var added []string
	for _, command := range next.commands() {
		if !seen[command] && !isBlank(command) {
			seen[command] = true
			added = append(added, command)
		}
	}
	return added
}

func (f Flow) commands() (commands []string) {
	for _, service := range f.Services {
		commands = append(commands, service.Setup, service.Run, service.Ready)
	}
	for _, step := range f.AllSteps() {
		for _, check := range step.Checks {
			commands = append(commands, check.Command())
		}
	}
	return commands
}
