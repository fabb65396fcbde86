package owntext

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

var (
	// wrappers run the rest of their arguments, and launchers run a program that is somewhere among them.
	wrappers  = text.WordSet("sudo env nohup exec builtin command timeout nice stdbuf")
	launchers = text.WordSet("docker podman kubectl uv poetry pipenv npx bundle")
	shells    = text.WordSet("sh bash zsh dash ksh")
	// filters pass their input on. Each takes this many operands before the files that it reads.
	filters = map[string]int{
		"cat": 0, "tac": 0, "head": 0, "tail": 0, "sort": 0, "uniq": 0, "rev": 0, "nl": 0, "wc": 0, "base64": 0, "xxd": 0,
		"cut": 0, "column": 0, "grep": 1, "egrep": 1, "fgrep": 1, "rg": 1, "sed": 1, "awk": 1, "jq": 1, "tr": 2,
	}
	// readOnlyPrograms programs leave the files that they are given as they are.
	readOnlyPrograms = text.WordSet("chmod ls stat test [ diff cmp find file mkdir touch")
)

var (
	optionPattern = lazy.Regexp(`^(?:-.*|\+?[\d.,]+[smh]?)$`)
	echoOption    = lazy.Regexp(`^-[neE]+$`)
	formatVerb    = lazy.Regexp(`%[-+ #\d.]*[a-zA-Z%]`)
	curlValue     = lazy.Regexp(`%(?:header)?\{[^}]*\}`)
	sedReplaces   = lazy.Regexp(`s/(?:[^/\\]|\\.)*/((?:[^/\\]|\\.)*)/|s\|[^|]*\|([^|]*)\||s#[^#]*#([^#]*)#`)
	sedGroup      = lazy.Regexp(`\\\d|&`)
)

// evalCall evaluates one simple command.
func (t *Tracker) evalCall(words []string, stdin []piece) ([]piece, exitStatus) {
	if len(words) == 0 {
		return nil, statusUnknown
	}
	name := path.Base(words[0])
	arguments := words[1:]
	if body := t.functions[words[0]]; body != nil {
		return t.evalNested(arguments, func() ([]piece, exitStatus) { return t.evalStatement(body, stdin) })
	}
	if f := t.fileNamed(words[0]); f != nil && strings.Contains(words[0], "/") {
		return t.evalFile(f, arguments, stdin)
	}
	switch {
	case shells[name]:
		return t.evalShell(arguments, stdin)
	case name == "eval" || name == "trap" && len(arguments) > 1:
		if name == "trap" {
			arguments = arguments[:1]
		}
		return t.evalNested(t.parameters, func() ([]piece, exitStatus) {
			return t.evalScript(strings.Join(arguments, " "), stdin)
		})
	case (name == "source" || name == ".") && len(arguments) > 0 && t.fileNamed(arguments[0]) != nil:
		return t.evalFile(t.fileNamed(arguments[0]), arguments[1:], stdin)
	case wrappers[name] && !slices.Contains(arguments[:min(1, len(arguments))], "-v"):
		if i := slices.IndexFunc(arguments, func(a string) bool {
			return !optionPattern().MatchString(a) && !strings.Contains(a, "=")
		}); i >= 0 {
			return t.evalCall(arguments[i:], stdin)
		}
	case launchers[name]:
		if i := slices.IndexFunc(arguments, func(a string) bool {
			return shells[path.Base(a)] || languageOf(a) != nil
		}); i >= 0 {
			t.readExternal = true
			return t.evalCall(arguments[i:], stdin)
		}
	case name == "echo":
		return t.evalEcho(arguments), statusZero
	case name == "printf":
		return t.evalPrintf(arguments), statusZero
	}
	if exit, ok := t.evalBuiltin(name, arguments, stdin); ok {
		return nil, exit
	}
	return t.evalExecutable(name, arguments, stdin), statusUnknown
}

// evalBuiltin evaluates the shell's commands that print nothing. It returns false for any other name.
func (t *Tracker) evalBuiltin(name string, arguments []string, stdin []piece) (exitStatus, bool) {
	switch name {
	case "true", ":", "sleep", "unset", "break", "continue":
	case "false":
		return statusFailure, true
	case "exit", "return":
		t.mayExit = t.mayExit || t.conditionDepth > 0 && !slices.Equal(arguments, []string{"0"})
		if len(arguments) == 0 || !isLiteral(arguments[0]) {
			return statusUnknown, true
		}
		if arguments[0] != "0" {
			return statusFailure, true
		}
	case "set":
		t.mayExit = t.mayExit || flagIndex(arguments, "e", "errexit") >= 0
		t.tracing = t.tracing || flagIndex(arguments, "x", "xtrace") >= 0
	case "shift":
		t.parameters = t.parameters[min(1, len(t.parameters)):]
	case "cd":
		t.readExternal = true // The folder may be missing.
		if len(arguments) > 0 {
			t.dir = t.resolve(arguments[len(arguments)-1])
		}
	case "read", "mapfile", "readarray":
		t.readVariables(operandsOf(arguments), stdin)
		return statusUnknown, true
	default:
		return statusUnknown, false
	}
	return statusZero, true
}

func (t *Tracker) readVariables(names []string, stdin []piece) {
	for _, name := range names {
		t.setVariable(name, t.newExternal())
	}
	if input := strings.TrimSpace(joinText(stdin)); len(names) == 1 && input != "" {
		t.setVariable(names[0], t.oneOf(strings.Split(input, "\n")...))
	}
}

// evalExecutable evaluates a command that is not part of the shell.
func (t *Tracker) evalExecutable(name string, arguments []string, stdin []piece) []piece {
	operands := operandsOf(arguments)
	if _, ok := filters[name]; ok {
		return t.evalFilter(name, arguments, stdin)
	}
	if language := languageOf(name); language != nil {
		return t.evalInterpreter(language, arguments, stdin)
	}
	switch {
	case name == "tee":
		for _, target := range operands {
			if isTerminal(target) {
				t.stderr = append(t.stderr, stdin...)
			} else {
				t.writeFile(target, stdin, slices.Contains(arguments, "-a"))
			}
		}
		return stdin
	case name == "yes":
		return asRepeated(t.evalEcho(arguments))
	case name == "seq" || name == "expr" || name == "bc":
		return t.evalCalculator(name, arguments, stdin)
	case name == "curl":
		return t.evalCurl(arguments)
	case name == "ssh" && len(operands) > 1:
		afterHost := arguments[slices.Index(arguments, operands[0])+1:]
		remote, _ := t.evalShell([]string{"-c", strings.Join(afterHost, " ")}, stdin)
		return slices.Concat(t.externalOutput(), remote)
	case name == "xargs" && len(operands) > 0:
		command := slices.Clone(arguments[slices.Index(arguments, operands[0]):])
		printed, _ := t.evalCall(append(command, t.substitutionValue(stdin)), nil)
		return slices.Concat(t.externalOutput(), asRepeated(printed))
	case name == "browser" && slices.Contains(arguments, "eval"):
		return t.evalBrowserScript(arguments[slices.Index(arguments, "eval")+1:])
	case (name == "cp" || name == "mv") && len(operands) == 2:
		t.writeFile(operands[1], t.readFile(operands[0]), false)
		if name == "mv" {
			t.removeFiles(operands[0])
		}
	case name == "rm":
		for _, target := range operands {
			t.removeFiles(target)
		}
	case !readOnlyPrograms[name]:
		t.markMayBeRewritten(arguments)
	}
	return t.externalOutput()
}

func operandsOf(arguments []string) []string {
	return slices.DeleteFunc(slices.Clone(arguments), optionPattern().MatchString)
}

// flagIndex finds a flag by one of its letters, which may be grouped with others, or by its long name.
func flagIndex(arguments []string, letters, long string) int {
	return slices.IndexFunc(arguments, func(a string) bool {
		short := len(a) > 1 && a[0] == '-' && strings.TrimFunc(a[1:], isWordRune) == ""
		return short && strings.ContainsAny(a, letters) || long != "" && strings.TrimPrefix(a, "--") == long
	})
}

func flagValue(arguments []string, letters, long string) (string, bool) {
	if i := flagIndex(arguments, letters, long); i >= 0 && i+1 < len(arguments) {
		return arguments[i+1], true
	}
	return "", false
}

func (t *Tracker) evalShell(arguments []string, stdin []piece) ([]piece, exitStatus) {
	dir := t.dir
	defer func() { t.dir = dir }()
	at := flagIndex(arguments, "c", "")
	if at < 0 {
		return t.evalShellFile(operandsOf(arguments), stdin)
	}
	t.evalBuiltin("set", arguments[:at+1], nil)
	if at+1 == len(arguments) {
		return t.externalOutput(), statusUnknown
	}
	parameters := arguments[min(at+3, len(arguments)):]
	return t.evalNested(parameters, func() ([]piece, exitStatus) { return t.evalScript(arguments[at+1], stdin) })
}

func (t *Tracker) evalShellFile(operands []string, stdin []piece) ([]piece, exitStatus) {
	if len(operands) == 0 {
		return t.evalFile(&file{content: stdin}, nil, nil)
	}
	if f := t.fileNamed(operands[0]); f != nil {
		return t.evalFile(f, operands[1:], stdin)
	}
	t.markMayBeRewritten(operands)
	return t.externalOutput(), statusUnknown
}

// evalFile evaluates a script that the agent wrote, in the language that its first line names.
func (t *Tracker) evalFile(f *file, arguments []string, stdin []piece) ([]piece, exitStatus) {
	source := joinText(f.content)
	if source == "" {
		return t.externalOutput(), statusUnknown
	}
	if first, _, _ := strings.Cut(source, "\n"); strings.HasPrefix(first, "#!") {
		if language := languageOf(first[strings.LastIndexByte(first, ' ')+1:]); language != nil {
			return t.evalProgram(language, source), statusUnknown
		}
	}
	return t.evalNested(arguments, func() ([]piece, exitStatus) { return t.evalScript(source, stdin) })
}

func (t *Tracker) evalEcho(arguments []string) []piece {
	end := "\n"
	for len(arguments) > 0 && echoOption().MatchString(arguments[0]) {
		if strings.Contains(arguments[0], "n") {
			end = ""
		}
		arguments = arguments[1:]
	}
	line := strings.Join(arguments, " ")
	if strings.Contains(line, `\`) {
		line = t.oneOf(line, unescape(line)) // Shells differ.
	}
	return []piece{{text: line + end}}
}

func unescape(s string) string {
	unescaped, _, err := expand.Format(&expand.Config{}, s, nil)
	if err != nil {
		return s
	}
	return unescaped
}

func (t *Tracker) evalPrintf(arguments []string) []piece {
	switch {
	case len(arguments) == 0:
		return nil
	case arguments[0] == "--":
		return t.evalPrintf(arguments[1:])
	case arguments[0] == "-v" && len(arguments) > 2:
		t.updateVariable(arguments[1], joinText(t.evalPrintf(arguments[2:])))
		return nil
	}
	format := unescape(arguments[0])
	values := arguments[1:]
	var printed []piece
	for {
		line, rest := fillFormat(format, values)
		printed = append(printed, piece{text: line})
		if len(rest) == 0 || len(rest) == len(values) {
			return printed
		}
		values = rest
	}
}

// fillFormat replaces a format's verbs with values, and returns the values left over. Padding is left out.
func fillFormat(format string, values []string) (string, []string) {
	filled := formatVerb().ReplaceAllStringFunc(format, func(verb string) string {
		if verb == "%%" {
			return "%"
		}
		if len(values) == 0 {
			return ""
		}
		value := values[0]
		values = values[1:]
		if isLiteral(value) && strings.ContainsAny(verb, "dif") {
			return string(ownNumber)
		}
		return value
	})
	return filled, values
}

func (t *Tracker) evalCalculator(name string, arguments []string, stdin []piece) []piece {
	if t.hasExternal(strings.Join(arguments, "") + joinText(stdin)) {
		return t.externalOutput()
	}
	if name != "seq" {
		return []piece{{text: string(ownNumber) + "\n"}}
	}
	bounds := append([]string{"1"}, arguments...)
	from, _ := strconv.Atoi(bounds[max(len(bounds)-2, 0)])
	to, err := strconv.Atoi(bounds[len(bounds)-1])
	if err != nil || len(arguments) > 2 || from < 0 || to > from+maxVariants {
		return t.externalOutput()
	}
	var printed []piece
	for n := from; n <= to; n++ {
		printed = append(printed, piece{text: strconv.Itoa(n) + "\n"})
	}
	return printed
}

func (t *Tracker) evalCurl(arguments []string) []piece {
	if target, ok := flagValue(arguments, "o", "output"); ok {
		t.removeFiles(target)
	}
	printed := t.externalOutput()
	if format, ok := flagValue(arguments, "w", "write-out"); ok {
		printed = append(printed, piece{text: curlValue().ReplaceAllString(unescape(format), t.newExternal()), repeats: true})
	}
	return printed
}

func (t *Tracker) evalFilter(name string, arguments []string, stdin []piece) []piece {
	operands := operandsOf(arguments)
	patterns := min(filters[name], len(operands))
	files := operands[patterns:]
	recursive := strings.HasSuffix(name, "grep") && flagIndex(arguments, "rR", "recursive") >= 0 ||
		name == "rg" && stdin == nil
	if recursive && len(files) == 0 {
		files = []string{"."}
	}
	printed := slices.Clone(stdin)
	for _, file := range files {
		if recursive {
			printed = append(printed, t.readTree(file)...)
		} else {
			printed = append(printed, t.readFile(file)...)
		}
	}
	if name == "cat" && len(operands) == len(arguments) {
		return printed
	}
	printed = asReshaped(printed)
	switch {
	case patterns == 0:
	case name == "sed":
		for _, match := range sedReplaces().FindAllStringSubmatch(strings.Join(arguments, "\n"), -1) {
			replacement := sedGroup().ReplaceAllString(strings.Join(match[1:], ""), t.newExternal())
			printed = append(printed, piece{text: replacement, optional: true, repeats: true, reshaped: true})
		}
	case name == "awk":
		printed = append(printed, asRepeated(t.evalProgram(awk, slices.MaxFunc(operands, byLength)))...)
	case name == "jq":
		printed = append(printed, asRepeated(t.evalProgram(jq, slices.MaxFunc(operands, byLength)))...)
	}
	return printed
}

func byLength(a, b string) int { return len(a) - len(b) }
