package judge

import (
	"regexp"
	"slices"
	"strings"
)

func set(names string) map[string]bool {
	members := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		members[name] = true
	}
	return members
}

// What programs do with the words that they are given.
var (
	// printers print them.
	printers = set(`echo printf yes seq expr`)
	// filters pass their input on, and print none of their words. Each reads a
	// file only when it has more operands than this.
	filters = map[string]int{
		"cat": 0, "tac": 0, "head": 0, "tail": 0, "sort": 0, "uniq": 0, "rev": 0, "nl": 0, "wc": 0, "base64": 0, "xxd": 0,
		"cut": 0, "strings": 0, "column": 0, "grep": 1, "egrep": 1, "fgrep": 1, "sed": 1, "awk": 1, "jq": 1, "tr": 2, "tee": 99,
	}
	// lookers print a word only if it is really there.
	lookers = set(`mkdir touch chmod ls find stat which command type test [ [[ rg pgrep diff cmp cp mv`)
	// scripted filters and interpreters may print any of them.
	scripted     = set(`sed awk jq`)
	interpreters = regexp.MustCompile(`^(?:python[\d.]*|node|nodejs|deno|bun|tsx|ruby|perl|php|lua|xargs)$`)
	// shells run them as commands, here or elsewhere.
	shells = set(`sh bash zsh dash ksh eval ssh source .`)
	// idlers look at nothing.
	idlers   = set(`true false : exit return sleep cd set unset export local declare readonly for`)
	closers  = set(`done fi esac }`)
	prefixes = set(`if then elif else while until do ! { time sudo env nohup exec builtin timeout`)
)

var (
	assignment   = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)
	variable     = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)\}?`)
	fromOutside  = regexp.MustCompile(`\$[{A-Za-z_]|(?:^|/)\*|\*$`)
	fileName     = regexp.MustCompile(`[\w.*-]+`)
	quotedPath   = regexp.MustCompile(`(?m)(?:^|["' ])([\w-]+\.\w+)(?:$|["'\\\s])|/([\w.-]+)(?:$|["'\s])`)
	urlWhole     = regexp.MustCompile(`https?://\S*`)
	writesFiles  = regexp.MustCompile(`(?i)write|edit|patch|change|dump\(|["'][wa]b?["']`)
	readsFiles   = regexp.MustCompile(`(?i)read|grep|glob|search`)
	recursive    = regexp.MustCompile(`^-[a-zA-Z]*[rR]`)
	curlWriteOut = regexp.MustCompile(`^(?:-[a-zA-Z]*w|--write-out)$`)
	inlineCode   = regexp.MustCompile(`^(?:-[a-zA-Z]*[ceEpr]|--eval|--print|eval)$`)
	jqPath       = regexp.MustCompile(`\.[A-Za-z_]\w*|select\([^)]*\)`)
	optionValue  = regexp.MustCompile(`^(?:-.*|\+?[\d.,]+[smh]?)$`)
)

// through returns the agent's text in a command's output, given that in its input.
func (h *history) through(input *authored, c *command, name string, arguments []string) *authored {
	out := &authored{blind: input.blind}
	out.include(input)
	for _, document := range c.input {
		out.print(h.expand(document))
		out.blind = out.blind && !strings.ContainsAny(document, "$`")
	}
	sweeps := name == "rg" || name == "find" || strings.HasSuffix(name, "grep") && slices.ContainsFunc(arguments, recursive.MatchString)
	files := h.contents(slices.Concat(arguments, c.reads), sweeps)
	operands := slices.DeleteFunc(slices.Clone(arguments), optionValue.MatchString)
	switch patterns, isFilter := filters[name]; {
	case name == "" || idlers[name] || closers[name]:
	case printers[name]:
		for _, argument := range append(arguments, strings.Join(arguments, " ")) {
			out.print(argument)
		}
		out.blind = out.blind && !slices.ContainsFunc(arguments, fromOutside.MatchString)
	case isFilter || lookers[name]:
		out.include(files)
		out.blind = out.blind && isFilter && !sweeps && len(operands) <= patterns && len(c.reads) == 0
		h.filter(out, name, operands)
	case shells[name]:
		out.include(files)
		h.shell(out, name, operands)
	case h.files[name] != nil:
		out.include(h.files[name])
		out.execute()
	case name == "curl":
		// Its other words are addresses, which may end like a file's name.
		uploads := slices.DeleteFunc(operands, func(word string) bool { return !strings.Contains(word, "@") && !strings.HasPrefix(word, "file:") })
		out.include(h.contents(slices.Concat(uploads, c.reads), false))
		return handOver(out, arguments)
	case interpreters.MatchString(name):
		return h.interpret(out, files, arguments, operands)
	default:
		out.include(files)
		return handOver(out, arguments)
	}
	return out
}

func (h *history) filter(out *authored, name string, operands []string) {
	switch {
	case len(operands) == 0:
	case scripted[name]:
		out.run(jqPath.ReplaceAllString(operands[0], " "))
	case name == "tee":
		h.write(out, operands...)
	case name == "cp" || name == "mv":
		h.write(out, operands[len(operands)-1])
	}
}

// shell follows the scripts that a shell is handed, in a file, on its input or as an argument.
func (h *history) shell(out *authored, name string, operands []string) {
	scripts := out.sources
	*out = authored{given: out.given, programs: out.programs, blind: name != "ssh" && len(operands) > 0}
	if name == "ssh" && len(operands) > 1 {
		operands = []string{strings.Join(operands[1:], " "), operands[len(operands)-1]}
	} else if name == "eval" {
		operands = []string{strings.Join(operands, " ")}
	}
	for _, script := range slices.Concat(scripts, operands) {
		if h.budget--; h.budget < 0 {
			out.run(script)
			continue
		}
		inner := h.script(script)
		out.include(inner)
		out.blind, out.setsExit = out.blind && inner.blind, inner.setsExit
	}
}

// interpret tells the agent's program from the project's, which only gets the agent's data.
func (h *history) interpret(out, files *authored, arguments, operands []string) *authored {
	inline := slices.IndexFunc(arguments, inlineCode.MatchString)
	switch {
	case inline >= 0 && inline+1 < len(arguments):
		out.include(files)
		code := arguments[inline+1]
		out.run(code)
		if out.blind = false; writesFiles.MatchString(code) {
			h.write(out, pathsIn(code)...)
		}
	case len(operands) == 0 || len(h.contents(operands[:1], false).sources) > 0 || printers[operands[0]]:
		out.include(files)
		out.print(strings.Join(operands, " "))
		out.execute()
		for _, code := range out.sources {
			if writesFiles.MatchString(code) {
				h.write(out, pathsIn(code)...)
			}
		}
	default:
		out.include(files)
		return handOver(out, arguments)
	}
	return out
}

// handOver gives text to a real program. What that prints is its own, unless it only repeats the text.
func handOver(input *authored, arguments []string) *authored {
	out := &authored{given: slices.Concat(input.given, input.programs)}
	for _, source := range append(slices.Clone(input.sources), strings.Join(arguments, " ")) {
		out.give(source)
	}
	if i := slices.IndexFunc(arguments, curlWriteOut.MatchString); i >= 0 && i+1 < len(arguments) {
		out.print(arguments[i+1])
	}
	return out
}
