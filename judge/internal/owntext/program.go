package owntext

import (
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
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
	// isFilter means that a program reads only its input, unless it uses one of externalFilterNames.
	isFilter bool
	// assumeExternal means that the language is not analysed well enough to rule out an external read.
	assumeExternal bool
}

var (
	python          = &language{comment: "#", inlineFlags: "c"}
	javaScript      = &language{comment: "//", inlineFlags: "ep"}
	javaScriptValue = &language{comment: "//", printsValue: true}
	rubyOrPerl      = &language{comment: "#", interpolation: "#{", inlineFlags: "eE", assumeExternal: true}
	php             = &language{comment: "//", inlineFlags: "r", assumeExternal: true}
	awk             = &language{comment: "#", isFilter: true}
	jq              = &language{comment: "#", interpolation: `\(`, printsValue: true, isFilter: true}

	languages = map[string]*language{
		"python": python, "node": javaScript, "nodejs": javaScript, "bun": javaScript, "tsx": javaScript,
		"ruby": rubyOrPerl, "perl": rubyOrPerl, "php": php,
	}
)

func languageOf(program string) *language {
	return languages[strings.TrimRight(path.Base(program), "0123456789.")]
}

var (
	printFunctions = text.WordSet("print pprint printf puts say echo")
	loopNames      = text.WordSet("for while forEach map flatMap each")
	// pureNames are the names that a program can use without reading anything external.
	pureNames = text.WordSet(
		`print pprint console JSON json math Math str String int float Number bool repr len sum min max round abs sorted
		range list dict enumerate zip import def function return const let var for in of while if elif else and or not is
		true false True False null None undefined lambda async await typeof new Array Object Promise`,
	)
	// externalFilterNames are the names by which awk and jq read something other than their input.
	externalFilterNames = text.WordSet("system getline ENVIRON env $ENV now")
	numeric             = lazy.Regexp(`^[-\d.\x{F0000}]+$`)
)

// evalInterpreter evaluates the program that an interpreter is given, if the agent wrote it. The output of any
// other program is external.
func (t *Tracker) evalInterpreter(language *language, arguments []string, stdin []piece) []piece {
	operands := operandsOf(arguments)
	script := slices.IndexFunc(arguments, func(a string) bool { return a == "-" || !strings.HasPrefix(a, "-") })
	flags := arguments[:max(script, 0)]
	switch {
	case flagIndex(flags, language.inlineFlags, "eval") >= 0:
		if language == javaScript && flagIndex(flags, "p", "") >= 0 {
			language = javaScriptValue
		}
		return t.evalProgram(language, arguments[script])
	case stdin != nil && (script < 0 || arguments[script] == "-"):
		return t.evalProgram(language, joinText(stdin))
	case len(operands) > 0 && t.fileNamed(operands[0]) != nil:
		return t.evalProgram(language, joinText(t.fileNamed(operands[0]).content))
	}
	t.markMayBeRewritten(arguments)
	return t.externalOutput()
}

func (t *Tracker) evalBrowserScript(arguments []string) []piece {
	// Each option has a value, in the same word or in the next.
	for len(arguments) > 1 && strings.HasPrefix(arguments[0], "--") {
		if arguments[0] != "--" && !strings.Contains(arguments[0], "=") {
			arguments = arguments[1:]
		}
		arguments = arguments[1:]
	}
	if len(arguments) == 0 {
		return t.externalOutput()
	}
	return t.evalProgram(javaScriptValue, arguments[0])
}

// program is what is known of an inline program. The order of its statements is ignored.
type program struct {
	*Tracker
	nodes []node
	// bindings list what each name may be given.
	bindings map[string]*binding
	// loops and functions count what may run more than once.
	loops, functions int
	printed          []piece
	// usedLoopVariable means that the value last worked out holds a loop's variable.
	usedLoopVariable bool
	budget           int
}

type binding struct {
	expressions [][]node
	// mutated means that its value is built up as the program runs.
	mutated                     bool
	isLoopVariable, isParameter bool
	// evaluating guards against a name that is defined in terms of itself.
	evaluating bool
}

// evalProgram works out which text of its own a program prints.
func (t *Tracker) evalProgram(language *language, source string) []piece {
	z := tokenizer{language: language, rest: source}
	p := &program{Tracker: t, nodes: z.readUntil(0), bindings: map[string]*binding{}, budget: maxSteps}
	walk(p.nodes, p.recordBinding)
	p.findPrints(language)
	if statements := splitNodes(p.nodes, ";"); language.printsValue && len(statements) > 0 {
		p.printResult(statements[len(statements)-1])
	}
	if p.readsExternal(language) || source == "" || !isLiteral(source) {
		return append(asOptional(p.printed), t.externalOutput()...)
	}
	// The program read nothing external, so even the values that were not worked out are its own.
	return asOptional(mapPieces(p.printed, func(piece *piece) {
		if !language.isFilter && t.hasExternal(piece.text) {
			piece.text = ""
		}
	}))
}

// readsExternal reports whether the program uses a name that is neither its own nor in pureNames.
func (p *program) readsExternal(language *language) bool {
	external := language.assumeExternal
	walk(p.nodes, func(nodes []node, i int) {
		word := nodes[i].text
		isKey := nodeAt(nodes, i+1).is(":") && (i == 0 || nodes[i-1].is(","))
		switch {
		case nodes[i].kind != nameNode:
		case language.isFilter:
			external = external || externalFilterNames[word]
		case !nodeAt(nodes, i-1).is(".", "?.") && !isKey:
			external = external || !pureNames[word] && p.bindings[word] == nil
		}
	})
	return external
}

func (p *program) binding(name string) *binding {
	if p.bindings[name] == nil {
		p.bindings[name] = &binding{}
	}
	return p.bindings[name]
}

func (p *program) recordBinding(nodes []node, i int) {
	n, next := nodes[i], nodeAt(nodes, i+1)
	switch {
	case n.is("=>", "lambda", "function", "def"):
		p.functions++
		p.recordFunction(nodes, i)
	case n.kind != nameNode:
	case loopNames[n.text]:
		p.loops++
	case nodeAt(nodes, i-1).is(".", "?."):
	case next.is("="):
		b := p.binding(n.text)
		b.expressions = append(b.expressions, upTo(nodes[i+2:], ";", ","))
		b.mutated = b.mutated || nodeAt(nodes, i-1).is(",") && nodeAt(nodes, i-2).kind == nameNode // As in a, b = f().
	case next.is("+=", "-=", "*=", "/=", "|=", "&=", "++", "--") || nodeAt(nodes, i-1).is("++", "--"):
		p.binding(n.text).mutated = true
	case next.is("in", "of") && nodeAt(nodes, i-1).is("for", "const", "let", "var"):
		b := p.binding(n.text)
		list := nodeAt(nodes, i+2)
		b.isLoopVariable = true
		b.mutated = b.mutated || list.kind != groupNode
		b.expressions = append(b.expressions, splitNodes(list.children, ",")...)
	}
}

// recordFunction binds the parameters of the function whose keyword or arrow is at i to the arguments of its calls.
func (p *program) recordFunction(nodes []node, i int) {
	function := nodeAt(nodes, i+1)
	parameters := nodeAt(nodes, i+2)
	if nodes[i].is("=>") {
		function = nodeAt(nodes, i-3)
		parameters = nodeAt(nodes, i-1)
		if nodeAt(nodes, i-2).is("async") {
			function = nodeAt(nodes, i-4)
		}
	}
	names := splitNodes(parameters.children, ",")
	if parameters.kind == nameNode {
		names = [][]node{{parameters}}
	}
	if function.kind != nameNode {
		return
	}
	p.binding(function.text).mutated = true
	walk(p.nodes, func(siblings []node, j int) {
		if !siblings[j].is(function.text) || !nodeAt(siblings, j+1).isGroup("(") ||
			nodeAt(siblings, j-1).is("def", "function") {
			return
		}
		for k, argument := range splitNodes(siblings[j+1].children, ",") {
			if k < len(names) {
				b := p.binding(names[k][0].text)
				b.expressions = append(b.expressions, argument)
				b.isParameter = true
			}
		}
	})
}

func (p *program) findPrints(language *language) {
	var opened []node
	walk(p.nodes, func(nodes []node, i int) {
		n, receiver := nodes[i], nodeAt(nodes, i-2)
		arguments := splitNodes(nodeAt(nodes, i+1).children, ",")
		isCall := nodeAt(nodes, i+1).isGroup("(")
		switch {
		case n.is("return", "=>"):
			if language.printsValue && (n.is("return") || !nodeAt(nodes, i+1).isGroup("{")) {
				p.printResult(upTo(nodes[i+1:], ";", ","))
			}
		case n.kind != nameNode:
		case printFunctions[n.text] && !isCall:
			p.print(splitNodes(upTo(nodes[i+1:], ";"), ","), "")
		case !isCall || len(arguments) == 0:
		case n.is("write") && receiver.is("stdout", "stderr"), n.is("printf"):
			p.print(arguments, "")
		case printFunctions[n.text] || receiver.is("console"):
			p.print(arguments, "\n")
		case n.is("open", "Path"):
			opened = arguments[0]
		case n.is("write", "write_text") && opened != nil:
			p.writeFile(p.value(opened), []piece{{text: p.value(arguments[0])}}, true)
		case n.is("writeFileSync", "appendFileSync") && len(arguments) > 1:
			p.writeFile(p.value(arguments[0]), []piece{{text: p.value(arguments[1])}}, true)
		}
	})
}

func (p *program) print(arguments [][]node, end string) {
	p.usedLoopVariable = false
	var values []string
	for _, argument := range arguments {
		if !nodeAt(argument, 1).is("=") {
			values = append(values, p.value(argument))
		} else if argument[0].is("end") {
			end = p.value(argument[2:])
		}
	}
	if len(values) > 1 && formatVerb().MatchString(values[0]) {
		first, rest := fillFormat(values[0], values[1:])
		values = append([]string{first}, rest...)
	}
	// A print runs once if nothing repeats it. A single loop also prints each of its items once.
	once := p.functions+p.loops == 0 || p.functions == 0 && p.loops == 1 && p.usedLoopVariable
	p.printed = append(p.printed, piece{text: strings.Join(values, " ") + end, repeats: !once})
}

// printResult prints a value that may come out as JSON, or within a larger one.
func (p *program) printResult(expression []node) {
	text := p.value(expression)
	p.printed = append(p.printed, piece{text: text + "\n", reshaped: true, repeats: p.loops > 0})
}
