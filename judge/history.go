package judge

import (
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/store"
)

// maxExpansion bounds a word in which variables were replaced.
const maxExpansion = 64 << 10

const maxScripts = 64

// history follows the agent's own text through a step's variables and files.
type history struct {
	variables map[string]string
	// files go by base name, since one path has many spellings.
	files map[string]*authored
	// budget is how many more scripts within scripts may be followed in this call.
	budget int
}

func newHistory() *history {
	return &history{variables: map[string]string{}, files: map[string]*authored{}}
}

// add returns what the agent put into the call.
func (h *history) add(call Call) *authored {
	own := &authored{}
	h.budget = maxScripts
	switch {
	case call.Tool == store.ShellTool || call.Tool == "":
		return h.script(call.Command)
	case writesFiles.MatchString(call.Tool):
		own.print(call.Command)
		own.run(call.Command)
		h.write(own, pathsIn(call.Command)...)
		own.blind = true
	case readsFiles.MatchString(call.Tool):
		own = h.contents([]string{call.Command}, !strings.Contains(strings.ToLower(call.Tool), "read"))
	default:
		own.give(call.Command)
	}
	return own
}

func (h *history) script(source string) *authored {
	all := &authored{blind: true}
	commands := parseScript(source)
	flowing := &authored{blind: true}
	for i, c := range commands {
		if c.joiner != "|" {
			flowing = &authored{blind: true}
		}
		name, arguments := h.resolve(c)
		// What a group or a loop prints has been counted already.
		if name == "" || closers[name] {
			h.write(all, c.writes...)
		}
		flowing = h.through(flowing, c, name, arguments)
		h.write(flowing, c.writes...)
		all.blind = all.blind && flowing.blind
		all.setsExit = flowing.setsExit || (printers[name] || idlers[name]) && c.joiner != "&&"
		if c.diverted {
			flowing = &authored{blind: true}
		}
		if i+1 == len(commands) || commands[i+1].joiner != "|" {
			all.include(flowing)
		}
	}
	return all
}

// resolve notes assignments, fills in known variables and finds the program's name.
func (h *history) resolve(c *command) (name string, arguments []string) {
	for _, word := range c.words {
		word = h.expand(word)
		declaring := name == "" || idlers[name]
		switch match := assignment.FindStringSubmatch(word); {
		case match != nil && declaring:
			h.variables[match[1]] = match[2]
		case name != "":
			arguments = append(arguments, word)
		case !prefixes[word] && !optionValue.MatchString(word):
			name = path.Base(word)
		}
	}
	if name == "for" && len(arguments) > 2 {
		h.variables[arguments[0]] = strings.Join(arguments[2:], "\n")
	}
	return name, arguments
}

func (h *history) expand(word string) string {
	grown := 0
	return variable.ReplaceAllStringFunc(word, func(reference string) string {
		value, known := h.variables[strings.Trim(reference, "${}")]
		if grown += len(value); !known || grown > maxExpansion {
			return reference
		}
		return value
	})
}

// contents gathers the agent's text in the files that some words name; with sweeps, in all files.
func (h *history) contents(mentions []string, sweeps bool) *authored {
	found := &authored{}
	names := fileName.FindAllString(urlWhole.ReplaceAllString(strings.Join(mentions, " "), " "), -1)
	for file, content := range h.files {
		if sweeps || slices.ContainsFunc(names, func(pattern string) bool {
			matches, _ := path.Match(pattern, file)
			return matches
		}) {
			found.include(content)
		}
	}
	return found
}

func (h *history) write(content *authored, files ...string) {
	for _, file := range files {
		name := path.Base(h.expand(file))
		if name == "null" {
			continue
		}
		if h.files[name] == nil {
			h.files[name] = &authored{}
		}
		h.files[name].include(content)
	}
}

func pathsIn(s string) []string {
	var names []string
	for _, match := range quotedPath.FindAllStringSubmatch(s, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}
