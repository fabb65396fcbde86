package flow

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// reference matches $NAME and ${NAME}, but not ${NAME:-default}, which needs no value.
	reference  = regexp.MustCompile(`\$(?:([A-Z_][A-Z0-9_]+)\b|\{([A-Z_][A-Z0-9_]+)(?:\}|:?\?))`)
	assignment = regexp.MustCompile(`(?:^|[\s;&|(])(?:([A-Z_][A-Z0-9_]+)=|(?:for|read(?: -r)?) ([A-Z_][A-Z0-9_]+)\b)`)
	// shellQuoting matches a string in double quotes, an escaped character or a string in single quotes.
	shellQuoting = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|\\.|'[^']*'`)
)

// alwaysSet lists what the shell or the system provides.
var alwaysSet = []string{"HOME", "HOSTNAME", "IFS", "LANG", "LOGNAME", "OLDPWD", "PATH", "PPID", "PWD", "RANDOM", "SHELL", "TERM", "TMPDIR", "UID", "USER"}

// Variables returns, sorted, the upper-case variables that f uses and that
// neither f, the system nor proctor sets.
func (f Flow) Variables() []string {
	prose, commands := f.texts()
	var names []string
	for _, s := range prose {
		names = append(names, matchedNames(reference, s)...)
	}
	for _, command := range commands {
		expanded := shellQuoting.ReplaceAllStringFunc(command, func(piece string) string {
			if piece[0] == '"' {
				return strings.ReplaceAll(piece, `\$`, "")
			}
			return " "
		})
		assigned := matchedNames(assignment, expanded)
		used := matchedNames(reference, expanded)
		names = append(names, slices.DeleteFunc(used, func(name string) bool {
			// In "PORT=$PORT npm start" the value still comes from outside.
			passedOn := strings.Contains(expanded, name+"=$"+name) || strings.Contains(expanded, name+`="$`+name)
			return slices.Contains(assigned, name) && !passedOn
		})...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return slices.Contains(alwaysSet, name) || strings.HasPrefix(name, "PROCTOR_")
	})
}

func matchedNames(pattern *regexp.Regexp, s string) []string {
	var names []string
	for _, match := range pattern.FindAllStringSubmatch(s, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

// texts returns what f says to agents, and what it gives to the shell.
func (f Flow) texts() (prose, commands []string) {
	prose = []string{f.Goal, f.Expected}
	for _, note := range f.Notes {
		prose = append(prose, note.Title, note.Text)
	}
	for _, service := range f.Services {
		commands = append(commands, service.Setup, service.Run, service.Ready)
	}
	for _, step := range f.Steps {
		prose = append(append(append(prose, step.Title, step.Do), step.Points...), step.Criteria...)
		for _, branch := range step.Branches {
			prose = append(prose, branch.When)
		}
		for _, check := range step.Checks {
			commands = append(commands, check.Run)
		}
	}
	return prose, slices.DeleteFunc(commands, blank)
}
