package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// TestsStatus reports whether the script looks at a command's exit status, with !, if, while, || or $?.
func (s *Script) TestsStatus() bool {
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.IfClause:
			return true
		case *syntax.WhileClause:
			// "while read" tests no program.
			if slices.ContainsFunc(node.Cond, canFailUnseen) {
				return true
			}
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
