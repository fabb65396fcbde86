package owntext

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var (
	// wrappers run the rest of their arguments, and launchers run a program that is somewhere among them.
	wrappers  = set("sudo env nohup exec builtin command timeout nice stdbuf")
	launchers = set("docker podman kubectl uv poetry pipenv npx bundle")
	shells    = set("sh bash zsh dash ksh")
	// filters pass their input on. Each takes this many operands before the files that it reads.
	filters = map[string]int{
		"cat": 0, "tac": 0, "head": 0, "tail": 0, "sort": 0, "uniq": 0, "rev": 0, "nl": 0, "wc": 0, "base64": 0, "xxd": 0,
		"cut": 0, "column": 0, "grep": 1, "egrep": 1, "fgrep": 1, "rg": 1, "sed": 1, "awk": 1, "jq": 1, "tr": 2,
	}
	// readOnly programs leave the files that they are given as they are.
	readOnly = set("chmod ls stat test [ diff cmp find file mkdir touch")
)

var (
	option      = lazy.Regexp(`^(?:-.*|\+?[\d.,]+[smh]?)$`)
	echoOption  = lazy.Regexp(`^-[neE]+$`)
	formatVerb  = lazy.Regexp(`%[-+ #\d.]*[a-zA-Z%]`)
	curlValue   = lazy.Regexp(`%(?:header)?\{[^}]*\}`)
	sedReplaces = lazy.Regexp(`s/(?:[^/\\]|\\.)*/((?:[^/\\]|\\.)*)/|s\|[^|]*\|([^|]*)\||s#[^#]*#([^#]*)#`)
	sedGroup    = lazy.Regexp(`\\\d|&`)
)

// run follows one simple command.
func (t *Tracker) run(words []string, stdin []piece) ([]piece, status) {
	if len(words) == 0 {
		return nil, statusUnknown
	}
	name, arguments := path.Base(words[0]), words[1:]
	if body := t.functions[words[0]]; body != nil {
		return t.nested(arguments, func() ([]piece, status) { return t.statement(body, stdin) })
	}
	if f := t.fileNamed(words[0]); f != nil && strings.Contains(words[0], "/") {
		return t.runFile(f, arguments, stdin)
	}
	switch {
	case shells[name]:
		return t.shell(arguments, stdin)
	case name == "eval" || name == "trap" && len(arguments) > 1:
		if name == "trap" {
			arguments = arguments[:1]
		}
		return t.nested(t.parameters, func() ([]piece, status) { return t.script(strings.Join(arguments, " "), stdin) })
	case (name == "source" || name == ".") && len(arguments) > 0 && t.fileNamed(arguments[0]) != nil:
		return t.runFile(t.fileNamed(arguments[0]), arguments[1:], stdin)
	case wrappers[name] && !slices.Contains(arguments[:min(1, len(arguments))], "-v"):
		if i := slices.IndexFunc(arguments, func(a string) bool { return !option().MatchString(a) && !strings.Contains(a, "=") }); i >= 0 {
			return t.run(arguments[i:], stdin)
		}
	case launchers[name]:
		if i := slices.IndexFunc(arguments, func(a string) bool { return shells[path.Base(a)] || languageOf(a) != nil }); i >= 0 {
			t.looked = true
			return t.run(arguments[i:], stdin)
		}
	case name == "echo":
		return t.echo(arguments), statusZero
	case name == "printf":
		return t.printf(arguments), statusZero
	}
	if exit, ok := t.builtin(name, arguments, stdin); ok {
		return nil, exit
	}
	return t.program(name, arguments, stdin), statusUnknown
}

// builtin follows the commands that print nothing of their own.
func (t *Tracker) builtin(name string, arguments []string, stdin []piece) (status, bool) {
	switch name {
	case "true", ":", "sleep", "unset", "break", "continue":
	case "false":
		return statusFailure, true
	case "exit", "return":
		t.mayExit = t.mayExit || t.conditions > 0 && !slices.Equal(arguments, []string{"0"})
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
		t.looked = true // The folder may be missing.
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
		t.define(name, t.outside())
	}
	if input := strings.TrimSpace(joined(stdin)); len(names) == 1 && input != "" {
		t.define(names[0], t.oneOf(strings.Split(input, "\n")...))
	}
}

// program follows a command that is not part of the shell.
func (t *Tracker) program(name string, arguments []string, stdin []piece) []piece {
	operands := operandsOf(arguments)
	if _, ok := filters[name]; ok {
		return t.filter(name, arguments, stdin)
	}
	if language := languageOf(name); language != nil {
		return t.interpreter(language, arguments, stdin)
	}
	switch {
	case name == "tee":
		for _, target := range operands {
			if isTerminal(target) {
				t.stderr = append(t.stderr, stdin...)
			} else {
				t.write(target, stdin, slices.Contains(arguments, "-a"))
			}
		}
		return stdin
	case name == "yes":
		return repeated(t.echo(arguments))
	case name == "seq" || name == "expr" || name == "bc":
		return t.calculate(name, arguments, stdin)
	case name == "curl":
		return t.curl(arguments)
	case name == "ssh" && len(operands) > 1:
		remote, _ := t.shell([]string{"-c", strings.Join(arguments[slices.Index(arguments, operands[0])+1:], " ")}, stdin)
		return slices.Concat(t.systemOutput(), remote)
	case name == "xargs" && len(operands) > 0:
		printed, _ := t.run(append(slices.Clone(arguments[slices.Index(arguments, operands[0]):]), t.captured(stdin)), nil)
		return slices.Concat(t.systemOutput(), repeated(printed))
	case name == "browser" && slices.Contains(arguments, "eval"):
		return t.browserEval(arguments[slices.Index(arguments, "eval")+1:])
	case (name == "cp" || name == "mv") && len(operands) == 2:
		t.write(operands[1], t.read(operands[0]), false)
		if name == "mv" {
			t.remove(operands[0])
		}
	case name == "rm":
		for _, target := range operands {
			t.remove(target)
		}
	case !readOnly[name]:
		t.handOver(arguments)
	}
	return t.systemOutput()
}

func operandsOf(arguments []string) []string {
	return slices.DeleteFunc(slices.Clone(arguments), option().MatchString)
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

func (t *Tracker) shell(arguments []string, stdin []piece) ([]piece, status) {
	dir := t.dir
	defer func() { t.dir = dir }()
	if flagIndex(arguments, "c", "") < 0 {
		return t.shellFile(operandsOf(arguments), stdin)
	}
	at := flagIndex(arguments, "c", "")
	t.builtin("set", arguments[:at+1], nil)
	if at+1 == len(arguments) {
		return t.systemOutput(), statusUnknown
	}
	parameters := arguments[min(at+3, len(arguments)):]
	return t.nested(parameters, func() ([]piece, status) { return t.script(arguments[at+1], stdin) })
}

func (t *Tracker) shellFile(operands []string, stdin []piece) ([]piece, status) {
	if len(operands) == 0 {
		return t.runFile(&file{content: stdin}, nil, nil)
	}
	if f := t.fileNamed(operands[0]); f != nil {
		return t.runFile(f, operands[1:], stdin)
	}
	t.handOver(operands)
	return t.systemOutput(), statusUnknown
}

// runFile follows a script that the agent wrote, in the language that its first line names.
func (t *Tracker) runFile(f *file, arguments []string, stdin []piece) ([]piece, status) {
	source := joined(f.content)
	if source == "" {
		return t.systemOutput(), statusUnknown
	}
	if first, _, _ := strings.Cut(source, "\n"); strings.HasPrefix(first, "#!") {
		if language := languageOf(first[strings.LastIndexByte(first, ' ')+1:]); language != nil {
			return t.follow(language, source), statusUnknown
		}
	}
	return t.nested(arguments, func() ([]piece, status) { return t.script(source, stdin) })
}

func (t *Tracker) echo(arguments []string) []piece {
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

func (t *Tracker) printf(arguments []string) []piece {
	switch {
	case len(arguments) == 0:
		return nil
	case arguments[0] == "--":
		return t.printf(arguments[1:])
	case arguments[0] == "-v" && len(arguments) > 2:
		t.update(arguments[1], joined(t.printf(arguments[2:])))
		return nil
	}
	format, values := unescape(arguments[0]), arguments[1:]
	var printed []piece
	for {
		line, rest := fill(format, values)
		printed = append(printed, piece{text: line})
		if len(rest) == 0 || len(rest) == len(values) {
			return printed
		}
		values = rest
	}
}

// fill puts values in the place of a format's verbs, and returns those left over. Padding is left out.
func fill(format string, values []string) (string, []string) {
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

func (t *Tracker) calculate(name string, arguments []string, stdin []piece) []piece {
	if t.hasOutside(strings.Join(arguments, "") + joined(stdin)) {
		return t.systemOutput()
	}
	if name != "seq" {
		return []piece{{text: string(ownNumber) + "\n"}}
	}
	bounds := append([]string{"1"}, arguments...)
	from, _ := strconv.Atoi(bounds[max(len(bounds)-2, 0)])
	to, err := strconv.Atoi(bounds[len(bounds)-1])
	if err != nil || len(arguments) > 2 || from < 0 || to > from+maxVariants {
		return t.systemOutput()
	}
	var printed []piece
	for n := from; n <= to; n++ {
		printed = append(printed, piece{text: strconv.Itoa(n) + "\n"})
	}
	return printed
}

func (t *Tracker) curl(arguments []string) []piece {
	if target, ok := flagValue(arguments, "o", "output"); ok {
		t.remove(target)
	}
	printed := t.systemOutput()
	if format, ok := flagValue(arguments, "w", "write-out"); ok {
		printed = append(printed, piece{text: curlValue().ReplaceAllString(unescape(format), t.outside()), repeats: true})
	}
	return printed
}

func (t *Tracker) filter(name string, arguments []string, stdin []piece) []piece {
	operands := operandsOf(arguments)
	patterns := min(filters[name], len(operands))
	files := operands[patterns:]
	recursive := strings.HasSuffix(name, "grep") && flagIndex(arguments, "rR", "recursive") >= 0 || name == "rg" && stdin == nil
	if recursive && len(files) == 0 {
		files = []string{"."}
	}
	printed := slices.Clone(stdin)
	for _, file := range files {
		if recursive {
			printed = append(printed, t.readTree(file)...)
		} else {
			printed = append(printed, t.read(file)...)
		}
	}
	if name == "cat" && len(operands) == len(arguments) {
		return printed
	}
	printed = reshaped(printed)
	switch {
	case patterns == 0:
	case name == "sed":
		for _, match := range sedReplaces().FindAllStringSubmatch(strings.Join(arguments, "\n"), -1) {
			replacement := sedGroup().ReplaceAllString(strings.Join(match[1:], ""), t.outside())
			printed = append(printed, piece{text: replacement, optional: true, repeats: true, reshaped: true})
		}
	case name == "awk":
		printed = append(printed, repeated(t.follow(awk, slices.MaxFunc(operands, byLength)))...)
	case name == "jq":
		printed = append(printed, repeated(t.follow(jq, slices.MaxFunc(operands, byLength)))...)
	}
	return printed
}

func byLength(a, b string) int { return len(a) - len(b) }
