package owntext

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// exitStatus is a command's exit status, as far as the agent's own text determines it.
type exitStatus int

const (
	statusUnknown exitStatus = iota
	statusZero
	statusFailure
)

// evalScript evaluates a shell script up to its first syntax error, which is as far as a shell would run it. Like
// the other eval methods, it returns what is printed and the exit status.
func (t *Tracker) evalScript(source string, stdin []piece) ([]piece, exitStatus) {
	var statements []*syntax.Stmt
	broken := false
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(strings.ToValidUTF8(source, "\uFFFD"))) {
		if err != nil {
			broken = true
		} else if !broken {
			t.deferArithmetic(statement)
			statements = append(statements, statement)
		}
	}
	printed, exit := t.evalList(statements, stdin)
	if broken {
		return append(printed, t.externalOutput()...), statusUnknown
	}
	if t.mayExit {
		exit = statusUnknown
	}
	return printed, exit
}

// evalNested evaluates a function's body or another script, with its own parameters.
func (t *Tracker) evalNested(parameters []string, eval func() ([]piece, exitStatus)) ([]piece, exitStatus) {
	if t.depth >= maxDepth || t.steps >= maxSteps {
		return t.externalOutput(), statusUnknown
	}
	outer := t.parameters
	t.parameters = parameters
	t.depth++
	defer func() {
		t.parameters = outer
		t.depth--
	}()
	return eval()
}

func (t *Tracker) evalList(statements []*syntax.Stmt, stdin []piece) ([]piece, exitStatus) {
	var printed []piece
	exit := statusZero
	for _, statement := range statements {
		var more []piece
		more, exit = t.evalStatement(statement, stdin)
		printed = append(printed, more[:min(len(more), max(maxSteps-len(printed), 0))]...)
	}
	return printed, exit
}

// evalBranch evaluates statements that may not run.
func (t *Tracker) evalBranch(statements []*syntax.Stmt, stdin []piece) ([]piece, exitStatus) {
	t.conditionDepth++
	defer func() { t.conditionDepth-- }()
	printed, exit := t.evalList(statements, stdin)
	return asOptional(printed), exit
}

// evalLoop evaluates statements that may run any number of times.
func (t *Tracker) evalLoop(statements []*syntax.Stmt, stdin []piece) []piece {
	before := len(t.stderr)
	printed, _ := t.evalBranch(statements, stdin)
	t.stderr = append(t.stderr[:before], asRepeated(t.stderr[before:])...)
	return asRepeated(printed)
}

func (t *Tracker) evalSubshell(statements []*syntax.Stmt, stdin []piece) ([]piece, exitStatus) {
	dir := t.dir
	defer func() { t.dir = dir }()
	return t.evalList(statements, stdin)
}

func (t *Tracker) evalStatement(s *syntax.Stmt, stdin []piece) ([]piece, exitStatus) {
	t.steps++
	for _, r := range s.Redirs {
		if input, ok := t.redirectInput(r); ok {
			stdin = input
		}
	}
	printed, exit := t.evalCommand(s.Cmd, stdin)
	for _, r := range s.Redirs {
		if !redirectsOutput(r) {
			continue
		}
		if t.redirectOutput(r, printed) {
			t.readExternal = true
			exit = statusUnknown
		}
		printed = nil
	}
	if s.Negated {
		exit = statusUnknown
	}
	return printed, exit
}

func (t *Tracker) redirectInput(r *syntax.Redirect) ([]piece, bool) {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return []piece{{text: t.expandHeredoc(r)}}, true
	case syntax.WordHdoc:
		return []piece{{text: t.expandWord(r.Word) + "\n"}}, true
	case syntax.RdrIn:
		return t.readFile(t.expandWord(r.Word)), true
	default:
		return nil, false
	}
}

func redirectsOutput(r *syntax.Redirect) bool {
	writes := []syntax.RedirOperator{
		syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll, syntax.DplOut,
	}
	return slices.Contains(writes, r.Op) && (r.N == nil || r.N.Value == "1")
}

// redirectOutput sends standard output where a redirection says. It reports whether that is a file, since writing
// to a file can fail.
func (t *Tracker) redirectOutput(r *syntax.Redirect, printed []piece) bool {
	switch target := t.expandWord(r.Word); {
	case target == "/dev/null":
		return false
	case r.Op == syntax.DplOut || isTerminal(target):
		t.stderr = append(t.stderr, printed[:min(len(printed), max(maxSteps-len(t.stderr), 0))]...)
		return false
	default:
		t.writeFile(target, printed, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
		return true
	}
}

func isTerminal(name string) bool {
	return slices.Contains([]string{"/dev/stdout", "/dev/stderr", "/dev/tty"}, name) || strings.Contains(name, "/fd/")
}

func (t *Tracker) evalCommand(command syntax.Command, stdin []piece) ([]piece, exitStatus) {
	switch c := command.(type) {
	case *syntax.CallExpr:
		for _, assignment := range c.Assigns {
			t.assign(assignment, false)
		}
		if len(c.Args) == 0 {
			return nil, statusUnknown
		}
		return t.evalCall(t.expandFields(c.Args), stdin)
	case *syntax.DeclClause:
		for _, assignment := range c.Args {
			t.assign(assignment, c.Variant.Value == "local")
		}
		return nil, statusZero
	case *syntax.FuncDecl:
		if c.Name != nil {
			t.functions[c.Name.Value] = c.Body
		}
		return nil, statusZero
	case *syntax.Block:
		return t.evalList(c.Stmts, stdin)
	case *syntax.Subshell:
		return t.evalSubshell(c.Stmts, stdin)
	case *syntax.BinaryCmd:
		return t.evalBinary(c, stdin)
	case *syntax.IfClause:
		return t.evalIf(c, stdin)
	case *syntax.CaseClause:
		t.readExternal = t.readExternal || t.hasExternal(t.expandWord(c.Word))
		var printed []piece
		for _, item := range c.Items {
			more, _ := t.evalBranch(item.Stmts, stdin)
			printed = append(printed, more...)
		}
		return printed, statusUnknown
	case *syntax.WhileClause:
		return t.evalLoop(slices.Concat(c.Cond, c.Do), stdin), statusUnknown
	case *syntax.ForClause:
		return t.evalFor(c, stdin), statusUnknown
	case *syntax.TimeClause:
		t.readExternal = true
		if c.Stmt != nil {
			return t.evalStatement(c.Stmt, stdin)
		}
	case *syntax.ArithmCmd:
		if result := t.expandArithmetic(c.X); t.hasExternal(result) {
			t.readExternal = true
		}
	case *syntax.LetClause:
		for _, expression := range c.Exprs {
			t.expandArithmetic(expression)
		}
	case nil:
		return stdin, statusZero // As in $(< file).
	default:
		t.readExternal = true
	}
	return nil, statusUnknown
}

func (t *Tracker) evalBinary(c *syntax.BinaryCmd, stdin []piece) ([]piece, exitStatus) {
	left, first := t.evalStatement(c.X, stdin)
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		return t.evalStatement(c.Y, left)
	}
	// The right side runs after the status goesOn, and never after the status stops.
	goesOn, stops := statusZero, statusFailure
	if c.Op == syntax.OrStmt {
		goesOn, stops = stops, goesOn
	}
	if first == goesOn {
		right, second := t.evalStatement(c.Y, stdin)
		return slices.Concat(left, right), second
	}
	right, second := t.evalBranch([]*syntax.Stmt{c.Y}, stdin)
	if first == stops || second == stops {
		return slices.Concat(left, right), stops
	}
	return slices.Concat(left, right), statusUnknown
}

func (t *Tracker) evalIf(c *syntax.IfClause, stdin []piece) ([]piece, exitStatus) {
	tested, _ := t.evalList(c.Cond, stdin)
	then, exit := t.evalBranch(c.Then, stdin)
	if len(c.Cond) == 0 {
		return then, exit // This is an else.
	}
	var otherwise []piece
	otherExit := statusZero
	if c.Else != nil {
		otherwise, otherExit = t.evalBranch([]*syntax.Stmt{{Cmd: c.Else}}, stdin)
	}
	if exit != otherExit {
		exit = statusUnknown
	}
	return slices.Concat(tested, then, otherwise), exit
}

// evalFor evaluates the body once for each word that the agent listed, so that what it prints can be counted.
func (t *Tracker) evalFor(c *syntax.ForClause, stdin []piece) []piece {
	words, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		if counter, ok := c.Loop.(*syntax.CStyleLoop); ok && counter.Init != nil {
			t.expandArithmetic(counter.Init)
			t.conditionDepth++
			t.expandArithmetic(counter.Init) // Set again under a condition, the counter is no longer known.
			t.conditionDepth--
		}
		return t.evalLoop(c.Do, stdin)
	}
	items := t.parameters
	if words.InPos.IsValid() {
		items = t.expandFields(words.Items)
	}
	var printed []piece
	for i, item := range items {
		if i == maxVariants || t.steps >= maxSteps {
			t.setVariable(words.Name.Value, t.oneOf(items[i:]...))
			return asRepeated(append(printed, t.evalLoop(c.Do, stdin)...))
		}
		if strings.Contains(item, "*") {
			item = t.newExternal()
		}
		t.setVariable(words.Name.Value, item)
		if isLiteral(item) {
			more, _ := t.evalList(c.Do, stdin)
			printed = append(printed, more...)
		} else {
			printed = append(printed, t.evalLoop(c.Do, stdin)...)
		}
	}
	return printed
}
