package owntext

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// status is a command's exit status, as far as the agent's own text fixes it.
type status int

const (
	statusUnknown status = iota
	statusZero
	statusFailure
)

// script follows a shell script as far as it parses, which is as far as a shell would run it.
func (t *Tracker) script(source string, stdin []piece) ([]piece, status) {
	var statements []*syntax.Stmt
	broken := false
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(strings.ToValidUTF8(source, "\uFFFD"))) {
		if err != nil {
			broken = true
		} else if !broken {
			t.deferComputing(statement)
			statements = append(statements, statement)
		}
	}
	printed, exit := t.list(statements, stdin)
	if broken {
		return append(printed, t.systemOutput()...), statusUnknown
	}
	if t.mayExit {
		exit = statusUnknown
	}
	return printed, exit
}

// nested follows a function's body or another script, with its parameters.
func (t *Tracker) nested(parameters []string, follow func() ([]piece, status)) ([]piece, status) {
	if t.depth >= maxDepth || t.steps >= maxSteps {
		return t.systemOutput(), statusUnknown
	}
	outer := t.parameters
	t.parameters = parameters
	t.depth++
	defer func() { t.parameters, t.depth = outer, t.depth-1 }()
	return follow()
}

func (t *Tracker) list(statements []*syntax.Stmt, stdin []piece) ([]piece, status) {
	var printed []piece
	exit := statusZero
	for _, statement := range statements {
		var more []piece
		more, exit = t.statement(statement, stdin)
		printed = append(printed, more[:min(len(more), max(maxSteps-len(printed), 0))]...)
	}
	return printed, exit
}

// branch follows statements that may not run.
func (t *Tracker) branch(statements []*syntax.Stmt, stdin []piece) ([]piece, status) {
	t.conditions++
	defer func() { t.conditions-- }()
	printed, exit := t.list(statements, stdin)
	return optional(printed), exit
}

// loop follows statements that may run any number of times.
func (t *Tracker) loop(statements []*syntax.Stmt, stdin []piece) []piece {
	before := len(t.stderr)
	printed, _ := t.branch(statements, stdin)
	t.stderr = append(t.stderr[:before], repeated(t.stderr[before:])...)
	return repeated(printed)
}

func (t *Tracker) subshell(statements []*syntax.Stmt, stdin []piece) ([]piece, status) {
	dir := t.dir
	defer func() { t.dir = dir }()
	return t.list(statements, stdin)
}

func (t *Tracker) statement(s *syntax.Stmt, stdin []piece) ([]piece, status) {
	t.steps++
	for _, r := range s.Redirs {
		if input, ok := t.input(r); ok {
			stdin = input
		}
	}
	printed, exit := t.command(s.Cmd, stdin)
	for _, r := range s.Redirs {
		if !divertsOutput(r) {
			continue
		}
		if t.divert(r, printed) {
			t.looked, exit = true, statusUnknown
		}
		printed = nil
	}
	if s.Negated {
		exit = statusUnknown
	}
	return printed, exit
}

func (t *Tracker) input(r *syntax.Redirect) ([]piece, bool) {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return []piece{{text: t.document(r)}}, true
	case syntax.WordHdoc:
		return []piece{{text: t.word(r.Word) + "\n"}}, true
	case syntax.RdrIn:
		return t.read(t.word(r.Word)), true
	default:
		return nil, false
	}
}

func divertsOutput(r *syntax.Redirect) bool {
	writes := []syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll, syntax.DplOut}
	return slices.Contains(writes, r.Op) && (r.N == nil || r.N.Value == "1")
}

// divert sends standard output where a redirection says. It reports whether that is a file, which may refuse it.
func (t *Tracker) divert(r *syntax.Redirect, printed []piece) bool {
	switch target := t.word(r.Word); {
	case target == "/dev/null":
		return false
	case r.Op == syntax.DplOut || isTerminal(target):
		t.stderr = append(t.stderr, printed[:min(len(printed), max(maxSteps-len(t.stderr), 0))]...)
		return false
	default:
		t.write(target, printed, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
		return true
	}
}

func isTerminal(name string) bool {
	return slices.Contains([]string{"/dev/stdout", "/dev/stderr", "/dev/tty"}, name) || strings.Contains(name, "/fd/")
}

func (t *Tracker) command(command syntax.Command, stdin []piece) ([]piece, status) {
	switch c := command.(type) {
	case *syntax.CallExpr:
		for _, assignment := range c.Assigns {
			t.assign(assignment, false)
		}
		if len(c.Args) == 0 {
			return nil, statusUnknown
		}
		return t.run(t.fields(c.Args), stdin)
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
		return t.list(c.Stmts, stdin)
	case *syntax.Subshell:
		return t.subshell(c.Stmts, stdin)
	case *syntax.BinaryCmd:
		return t.binary(c, stdin)
	case *syntax.IfClause:
		return t.ifClause(c, stdin)
	case *syntax.CaseClause:
		t.looked = t.looked || t.hasOutside(t.word(c.Word))
		var printed []piece
		for _, item := range c.Items {
			more, _ := t.branch(item.Stmts, stdin)
			printed = append(printed, more...)
		}
		return printed, statusUnknown
	case *syntax.WhileClause:
		return t.loop(slices.Concat(c.Cond, c.Do), stdin), statusUnknown
	case *syntax.ForClause:
		return t.forClause(c, stdin), statusUnknown
	case *syntax.TimeClause:
		t.looked = true
		if c.Stmt != nil {
			return t.statement(c.Stmt, stdin)
		}
	case *syntax.ArithmCmd:
		t.looked = t.hasOutside(t.arithmetic(c.X)) || t.looked
	case *syntax.LetClause:
		for _, expression := range c.Exprs {
			t.arithmetic(expression)
		}
	case nil:
		return stdin, statusZero // As in $(< file).
	default:
		t.looked = true
	}
	return nil, statusUnknown
}

func (t *Tracker) binary(c *syntax.BinaryCmd, stdin []piece) ([]piece, status) {
	left, first := t.statement(c.X, stdin)
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		return t.statement(c.Y, left)
	}
	// The right side runs after goesOn, and never after stops.
	goesOn, stops := statusZero, statusFailure
	if c.Op == syntax.OrStmt {
		goesOn, stops = stops, goesOn
	}
	if first == goesOn {
		right, second := t.statement(c.Y, stdin)
		return slices.Concat(left, right), second
	}
	right, second := t.branch([]*syntax.Stmt{c.Y}, stdin)
	if first == stops || second == stops {
		return slices.Concat(left, right), stops
	}
	return slices.Concat(left, right), statusUnknown
}

func (t *Tracker) ifClause(c *syntax.IfClause, stdin []piece) ([]piece, status) {
	tested, _ := t.list(c.Cond, stdin)
	then, exit := t.branch(c.Then, stdin)
	if len(c.Cond) == 0 {
		return then, exit // This is an else.
	}
	var otherwise []piece
	otherExit := statusZero
	if c.Else != nil {
		otherwise, otherExit = t.branch([]*syntax.Stmt{{Cmd: c.Else}}, stdin)
	}
	if exit != otherExit {
		exit = statusUnknown
	}
	return slices.Concat(tested, then, otherwise), exit
}

// forClause goes round once for each word that the agent listed, so that what it prints can be counted.
func (t *Tracker) forClause(c *syntax.ForClause, stdin []piece) []piece {
	words, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		if counter, ok := c.Loop.(*syntax.CStyleLoop); ok && counter.Init != nil {
			t.arithmetic(counter.Init)
			t.conditions++
			t.arithmetic(counter.Init) // Set again under a condition, the counter is no longer known.
			t.conditions--
		}
		return t.loop(c.Do, stdin)
	}
	items := t.parameters
	if words.InPos.IsValid() {
		items = t.fields(words.Items)
	}
	var printed []piece
	for i, item := range items {
		if i == maxVariants || t.steps >= maxSteps {
			t.define(words.Name.Value, t.oneOf(items[i:]...))
			return repeated(append(printed, t.loop(c.Do, stdin)...))
		}
		if strings.Contains(item, "*") {
			item = t.outside()
		}
		t.define(words.Name.Value, item)
		if isLiteral(item) {
			more, _ := t.list(c.Do, stdin)
			printed = append(printed, more...)
		} else {
			printed = append(printed, t.loop(c.Do, stdin)...)
		}
	}
	return printed
}
