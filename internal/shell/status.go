package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// TestsStatus reports whether the script looks at a command's exit status, with !, if, || or $?.
func (s *Script) TestsStatus() bool {
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.IfClause:
			return true
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt {
				return true
			}
		}
	}
	return s.Negates() || readsStatus(s.file)
}

// IgnoresStatus reports whether the script goes on from a program or a write without looking at its exit status, as
// in "make; ./app", "make | tail" and "make || true".
func (s *Script) IgnoresStatus() bool {
	for node := range syntax.Preorder(s.file) {
		var list []*syntax.Stmt
		switch node := node.(type) {
		case *syntax.File:
			list = node.Stmts
		case *syntax.Block:
			list = node.Stmts
		case *syntax.Subshell:
			list = node.Stmts
		case *syntax.CmdSubst:
			list = node.Stmts
		case *syntax.IfClause:
			list = node.Then
		case *syntax.ForClause:
			list = node.Do
		case *syntax.BinaryCmd:
			call, _ := node.Y.Cmd.(*syntax.CallExpr)
			excused := node.Op == syntax.OrStmt && call != nil && slices.Contains([]string{"true", ":"}, programName(call))
			if (excused || node.Op == syntax.Pipe || node.Op == syntax.PipeAll) && canFailUnseen(node.X) {
				return true
			}
		}
		for i := 1; i < len(list); i++ {
			if canFailUnseen(list[i-1]) && !readsStatus(list[i]) {
				return true
			}
		}
	}
	return false
}

// canFailUnseen reports whether a statement runs a program or writes a file, and does not itself handle a failure.
func canFailUnseen(statement *syntax.Stmt) (found bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			return !node.Negated
		case *syntax.IfClause:
			found = found || slices.ContainsFunc(node.Then, canFailUnseen)
			return false
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt {
				found = found || canFailUnseen(node.Y)
				return false
			}
		case *syntax.Redirect:
			found = found || node.Op == syntax.RdrOut || node.Op == syntax.AppOut
		case *syntax.CallExpr:
			found = found || len(node.Args) > 0 && !slices.Contains(builtins, programName(node))
		}
		return true
	})
	return found
}

func readsStatus(root syntax.Node) bool {
	for node := range syntax.Preorder(root) {
		if parameter, is := node.(*syntax.ParamExp); is && parameter.Param != nil && parameter.Param.Value == "?" {
			return true
		}
	}
	return false
}

// AllowsFailureOf reports whether the script is written so that a call of program may fail: it tests that call, retries
// it, discards or searches its error, or switches -e off.
func (s *Script) AllowsFailureOf(program string) bool {
	calls := func(statements ...*syntax.Stmt) bool {
		return slices.Contains((&Script{file: &syntax.File{Stmts: statements}}).Programs(), program)
	}
	for node := range syntax.Preorder(s.file) {
		allows := false
		switch node := node.(type) {
		case *syntax.Stmt:
			allows = (node.Negated || slices.ContainsFunc(node.Redirs, discardsErrors)) && calls(node)
		case *syntax.IfClause:
			allows = calls(node.Cond...)
		case *syntax.WhileClause:
			allows = calls(node.Cond...)
		case *syntax.CallExpr:
			allows = programName(node) == "set" && hasWord(node, "+e", "+eu")
		case *syntax.BinaryCmd:
			// "wait … && click …" is an optional step, and "… && break" a retry.
			isCondition := node.Op == syntax.AndStmt &&
				(hasWord(node.X, "wait") || hasWord(node.Y, "break", "continue", "exit", "return"))
			searchesError := node.Op == syntax.PipeAll ||
				node.Op == syntax.Pipe && slices.ContainsFunc(node.X.Redirs, isOfErrors)
			allows = (node.Op == syntax.OrStmt || isCondition || searchesError && hasWord(node.Y, "grep")) && calls(node.X)
		}
		if allows {
			return true
		}
	}
	return readsStatus(s.file)
}

func isOfErrors(r *syntax.Redirect) bool { return r.N != nil && r.N.Value == "2" }

func discardsErrors(r *syntax.Redirect) bool { return isOfErrors(r) && r.Word.Lit() == "/dev/null" }

func hasWord(root syntax.Node, words ...string) bool {
	for node := range syntax.Preorder(root) {
		if word, is := node.(*syntax.Word); is && slices.Contains(words, word.Lit()) {
			return true
		}
	}
	return false
}
