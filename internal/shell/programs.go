package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var builtins = strings.Fields(
	`: . [ alias bg break builtin cd command continue echo eval exec exit false fg getopts hash jobs kill printf
	pwd read return set shift test times trap true type ulimit umask unalias unset wait`,
)

// Programs returns the sorted names of the programs that the script calls. Builtins and its own functions are left
// out.
func (s *Script) Programs() []string { return s.programs(func(syntax.Node) bool { return true }, true) }

// RequiredPrograms is like Programs, but leaves out those that the script calls only in some cases. It returns none
// if the script tests whether a program exists, changes PATH, or loads other code. Without withWrapped, it also leaves
// out those that a program such as timeout or xargs would run.
func (s *Script) RequiredPrograms(withWrapped bool) []string {
	optional := map[syntax.Node]bool{}
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Name.Value == "PATH" {
				return nil
			}
		case *syntax.CallExpr:
			if slices.Contains([]string{"command", "which", "type", "hash", "alias", ".", "source", "eval"}, programName(node)) {
				return nil
			}
		case *syntax.BinaryCmd:
			// In "a || b", either program will do, unless b calls none and so only reports that a failed.
			if node.Op == syntax.OrStmt {
				fallback := &Script{file: &syntax.File{Stmts: []*syntax.Stmt{node.Y}}}
				optional[node.Y] = true
				optional[node.X] = len(fallback.Programs()) > 0
			}
		case *syntax.IfClause:
			for _, statement := range node.Then {
				optional[statement] = true
			}
			optional[node.Else] = true
		case *syntax.CaseItem:
			optional[node] = true
		}
	}
	return s.programs(func(node syntax.Node) bool { return !optional[node] }, withWrapped)
}

func (s *Script) programs(enter func(syntax.Node) bool, withWrapped bool) []string {
	var names, defined []string
	syntax.Walk(s.file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			if node.Name != nil {
				defined = append(defined, node.Name.Value)
			}
		case *syntax.CallExpr:
			called := calledBy(node.Args)
			if !withWrapped {
				called = called[:min(1, len(called))]
			}
			names = append(names, called...)
		}
		return enter(node)
	})
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == "" || slices.Contains(defined, name) ||
			slices.Contains(builtins, name) || slices.Contains(bashBuiltins, name)
	})
}

// Folders returns the folders that the script may work in, relative to where it starts. known is false if it also
// changes to others.
func (s *Script) Folders() (folders []string, known bool) {
	folders, known = []string{"."}, true
	for node := range syntax.Preorder(s.file) {
		call, is := node.(*syntax.CallExpr)
		if !is || programName(call) != "cd" && programName(call) != "pushd" {
			continue
		}
		folder := wordText(call.Args[len(call.Args)-1])
		if len(call.Args) != 2 || strings.ContainsAny(folder, "$`*") || strings.IndexAny(folder, "/~-") == 0 {
			known = false
			continue
		}
		// The cd before this one may have been in a subshell.
		folders = append(folders, folder, path.Join(folders[len(folders)-1], folder))
	}
	return folders, known
}

// Negates reports whether the script has a command that must fail, as in "! grep".
func (s *Script) Negates() bool {
	for node := range syntax.Preorder(s.file) {
		if statement, is := node.(*syntax.Stmt); is && statement.Negated {
			return true
		}
	}
	return false
}

// ReadsWhatItWrites reports whether the script redirects output to a file without allowing for failure, and names
// that file again.
func (s *Script) ReadsWhatItWrites() bool {
	var written []string
	named := map[string]int{}
	mayFail := map[syntax.Node]bool{}
	syntax.Walk(s.file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			mayFail[node] = mayFail[node] || node.Negated
		case *syntax.BinaryCmd:
			mayFail[node.X] = node.Op == syntax.OrStmt
		case *syntax.IfClause:
			for _, condition := range node.Cond {
				mayFail[condition] = true
			}
		case *syntax.Redirect:
			if slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, node.Op) {
				written = append(written, wordText(node.Word))
			}
		}
		return !mayFail[node]
	})
	for node := range syntax.Preorder(s.file) {
		if word, is := node.(*syntax.Word); is {
			named[wordText(word)]++
		}
	}
	return slices.ContainsFunc(written, func(file string) bool {
		return named[file] > 1 && !strings.HasPrefix(file, "/dev/")
	})
}

// wordText returns a word as it is written, without its quotes.
func wordText(word *syntax.Word) string {
	var out strings.Builder
	_ = syntax.NewPrinter().Print(&out, word) // Writing to a strings.Builder cannot fail.
	return strings.NewReplacer(`"`, "", "'", "").Replace(out.String())
}
