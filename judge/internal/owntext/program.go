package owntext

import (
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// language is what differs between the languages of inline programs.
type language struct {
	comment string
	// interpolation opens an expression within any string.
	interpolation string
	// inlineFlags are the letters of the flags that take a program.
	inlineFlags string
	// printsValue means that the program's own value is printed.
	printsValue bool
	// filters means that it looks only at its input, and alwaysLooks that it cannot be told not to look.
	filters, alwaysLooks bool
}

var (
	python          = &language{comment: "#", inlineFlags: "c"}
	javaScript      = &language{comment: "//", inlineFlags: "ep"}
	javaScriptValue = &language{comment: "//", printsValue: true}
	rubyOrPerl      = &language{comment: "#", interpolation: "#{", inlineFlags: "eE", alwaysLooks: true}
	php             = &language{comment: "//", inlineFlags: "r", alwaysLooks: true}
	awk             = &language{comment: "#", filters: true}
	jq              = &language{comment: "#", interpolation: `\(`, printsValue: true, filters: true}

	languages = map[string]*language{
		"python": python, "node": javaScript, "nodejs": javaScript, "bun": javaScript, "tsx": javaScript,
		"ruby": rubyOrPerl, "perl": rubyOrPerl, "php": php,
	}
)

func languageOf(program string) *language {
	return languages[strings.TrimRight(path.Base(program), "0123456789.")]
}

var (
	printFunctions = set("print pprint printf puts say echo")
	repeaters      = set("for while forEach map flatMap each")
	// pure are the names that a program can use without looking at anything.
	pure = set(`print pprint console JSON json math Math str String int float Number bool repr len sum min max round abs sorted
		range list dict enumerate zip import def function return const let var for in of while if elif else and or not is
		true false True False null None undefined lambda async await typeof new Array Object Promise`)
	// filterLookers let awk and jq look beyond their input.
	filterLookers = set("system getline ENVIRON env $ENV now")
	numeric       = lazy.Regexp(`^[-\d.\x{F0000}]+$`)
)

// interpreter follows the agent's program, if that is what an interpreter is given. The project's own is the system.
func (t *Tracker) interpreter(language *language, arguments []string, stdin []piece) []piece {
	operands := operandsOf(arguments)
	script := slices.IndexFunc(arguments, func(a string) bool { return a == "-" || !strings.HasPrefix(a, "-") })
	flags := arguments[:max(script, 0)]
	switch {
	case flagIndex(flags, language.inlineFlags, "eval") >= 0:
		if language == javaScript && flagIndex(flags, "p", "") >= 0 {
			language = javaScriptValue
		}
		return t.follow(language, arguments[script])
	case stdin != nil && (script < 0 || arguments[script] == "-"):
		return t.follow(language, joined(stdin))
	case len(operands) > 0 && t.fileNamed(operands[0]) != nil:
		return t.follow(language, joined(t.fileNamed(operands[0]).content))
	}
	t.handOver(arguments)
	return t.systemOutput()
}

func (t *Tracker) browserEval(arguments []string) []piece {
	// Each option has a value, in the same word or in the next.
	for len(arguments) > 1 && strings.HasPrefix(arguments[0], "--") {
		if arguments[0] != "--" && !strings.Contains(arguments[0], "=") {
			arguments = arguments[1:]
		}
		arguments = arguments[1:]
	}
	if len(arguments) == 0 {
		return t.systemOutput()
	}
	return t.follow(javaScriptValue, arguments[0])
}

// program is what is known of an inline program. The order of its statements plays no part.
type program struct {
	*Tracker
	nodes []node
	// bindings list what each name may be given.
	bindings map[string]*binding
	// loops and functions count what may run more than once.
	loops, functions int
	printed          []piece
	// usedItem means that the value last worked out holds a loop's variable.
	usedItem bool
	budget   int
}

type binding struct {
	expressions [][]node
	// mutated means that its value is built up as the program runs.
	mutated, isItem, isParameter, evaluating bool
}

// follow works out what a program prints of its own.
func (t *Tracker) follow(language *language, source string) []piece {
	z := tokenizer{language: language, rest: source}
	p := &program{Tracker: t, nodes: z.until(0), bindings: map[string]*binding{}, budget: maxSteps}
	walk(p.nodes, p.noteBinding)
	p.findPrints(language)
	if statements := split(p.nodes, ";"); language.printsValue && len(statements) > 0 {
		p.printResult(statements[len(statements)-1])
	}
	if p.looks(language) || source == "" || !isLiteral(source) {
		return append(optional(p.printed), t.systemOutput()...)
	}
	// It looked at nothing, so even the values that were not worked out are its own.
	return optional(changed(p.printed, func(piece *piece) {
		if !language.filters && t.hasOutside(piece.text) {
			piece.text = ""
		}
	}))
}

// looks reports whether the program uses a name that is neither its own nor pure.
func (p *program) looks(language *language) bool {
	looks := language.alwaysLooks
	walk(p.nodes, func(nodes []node, i int) {
		word := nodes[i].text
		isKey := at(nodes, i+1).is(":") && (i == 0 || nodes[i-1].is(","))
		switch {
		case nodes[i].kind != name:
		case language.filters:
			looks = looks || filterLookers[word]
		case !at(nodes, i-1).is(".", "?.") && !isKey:
			looks = looks || !pure[word] && p.bindings[word] == nil
		}
	})
	return looks
}

func (p *program) binding(name string) *binding {
	if p.bindings[name] == nil {
		p.bindings[name] = &binding{}
	}
	return p.bindings[name]
}

func (p *program) noteBinding(nodes []node, i int) {
	n, next := nodes[i], at(nodes, i+1)
	switch {
	case n.is("=>", "lambda", "function", "def"):
		p.functions++
		p.noteFunction(nodes, i)
	case n.kind != name:
	case repeaters[n.text]:
		p.loops++
	case at(nodes, i-1).is(".", "?."):
	case next.is("="):
		b := p.binding(n.text)
		b.expressions = append(b.expressions, upTo(nodes[i+2:], ";", ","))
		b.mutated = b.mutated || at(nodes, i-1).is(",") && at(nodes, i-2).kind == name // As in a, b = f().
	case next.is("+=", "-=", "*=", "/=", "|=", "&=", "++", "--") || at(nodes, i-1).is("++", "--"):
		p.binding(n.text).mutated = true
	case next.is("in", "of") && at(nodes, i-1).is("for", "const", "let", "var"):
		b, list := p.binding(n.text), at(nodes, i+2)
		b.isItem, b.mutated = true, b.mutated || list.kind != group
		b.expressions = append(b.expressions, split(list.children, ",")...)
	}
}

// noteFunction binds the parameters of the function whose keyword or arrow is at i to the arguments of its calls.
func (p *program) noteFunction(nodes []node, i int) {
	function, parameters := at(nodes, i+1), at(nodes, i+2)
	if nodes[i].is("=>") {
		function, parameters = at(nodes, i-3), at(nodes, i-1)
		if at(nodes, i-2).is("async") {
			function = at(nodes, i-4)
		}
	}
	names := split(parameters.children, ",")
	if parameters.kind == name {
		names = [][]node{{parameters}}
	}
	if function.kind != name {
		return
	}
	p.binding(function.text).mutated = true
	walk(p.nodes, func(siblings []node, j int) {
		if !siblings[j].is(function.text) || !at(siblings, j+1).isGroup("(") || at(siblings, j-1).is("def", "function") {
			return
		}
		for k, argument := range split(siblings[j+1].children, ",") {
			if k < len(names) {
				b := p.binding(names[k][0].text)
				b.expressions, b.isParameter = append(b.expressions, argument), true
			}
		}
	})
}

func (p *program) findPrints(language *language) {
	var opened []node
	walk(p.nodes, func(nodes []node, i int) {
		n, receiver := nodes[i], at(nodes, i-2)
		arguments := split(at(nodes, i+1).children, ",")
		isCall := at(nodes, i+1).isGroup("(")
		switch {
		case n.is("return", "=>"):
			if language.printsValue && (n.is("return") || !at(nodes, i+1).isGroup("{")) {
				p.printResult(upTo(nodes[i+1:], ";", ","))
			}
		case n.kind != name:
		case printFunctions[n.text] && !isCall:
			p.print(split(upTo(nodes[i+1:], ";"), ","), "")
		case !isCall || len(arguments) == 0:
		case n.is("write") && receiver.is("stdout", "stderr"), n.is("printf"):
			p.print(arguments, "")
		case printFunctions[n.text] || receiver.is("console"):
			p.print(arguments, "\n")
		case n.is("open", "Path"):
			opened = arguments[0]
		case n.is("write", "write_text") && opened != nil:
			p.write(p.value(opened), []piece{{text: p.value(arguments[0])}}, true)
		case n.is("writeFileSync", "appendFileSync") && len(arguments) > 1:
			p.write(p.value(arguments[0]), []piece{{text: p.value(arguments[1])}}, true)
		}
	})
}

func (p *program) print(arguments [][]node, end string) {
	p.usedItem = false
	var values []string
	for _, argument := range arguments {
		if !at(argument, 1).is("=") {
			values = append(values, p.value(argument))
		} else if argument[0].is("end") {
			end = p.value(argument[2:])
		}
	}
	if len(values) > 1 && formatVerb().MatchString(values[0]) {
		first, rest := fill(values[0], values[1:])
		values = append([]string{first}, rest...)
	}
	// The only loop prints each of its items once.
	once := p.functions+p.loops == 0 || p.functions == 0 && p.loops == 1 && p.usedItem
	p.printed = append(p.printed, piece{text: strings.Join(values, " ") + end, repeats: !once})
}

// printResult prints a value that may come out as JSON, or within a larger one.
func (p *program) printResult(expression []node) {
	text := p.value(expression)
	p.printed = append(p.printed, piece{text: text + "\n", reshaped: true, repeats: p.loops > 0})
}
