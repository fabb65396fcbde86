package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// setByShell lists what every shell provides.
var setByShell = []string{"IFS", "OLDPWD", "OPTARG", "OPTIND", "PPID", "PWD", "REPLY", "MAPFILE", "_"}

// setters are the builtins whose arguments name variables to set.
var setters = []string{"read", "mapfile", "readarray", "getopts", "unset"}

// RequiredVariables returns, sorted, the variables whose value must come from outside:
// the script reads them, gives them no default, and has not set them itself.
func (s *Script) RequiredVariables() []string {
	var names []string
	for _, read := range s.externalReads() {
		names = append(names, read.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// RequireVariables returns the script rewritten so that it exits with message when it reads one of names while that is
// unset.
func (s *Script) RequireVariables(names []string, message string) string {
	source := s.source
	for _, read := range slices.Backward(s.externalReads()) {
		if read.plain != nil && slices.Contains(names, read.name) {
			source = source[:read.plain.Pos().Offset()] +
				fmt.Sprintf("${%s?%s}", read.name, message) + source[read.plain.End().Offset():]
		}
	}
	return source
}

type variableRead struct {
	name string
	// plain is set for a bare $NAME or ${NAME}.
	plain *syntax.ParamExp
}

func (s *Script) externalReads() []variableRead {
	var reads []variableRead
	set := map[string]bool{}
	hasDefault := map[string]bool{}
	// selfAssigned holds the reads that are assigned to the same name, as in PORT=$PORT. They still need an outside
	// value.
	selfAssigned := map[*syntax.ParamExp]bool{}
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil && !set[node.Name.Value] && len(node.Value.Parts) == 1 {
				if passed := onlyParameter(node.Value.Parts[0]); passed != nil && passed.Param.Value == node.Name.Value {
					selfAssigned[passed] = true
					continue
				}
			}
			if node.Name != nil {
				set[node.Name.Value] = true
			}
		case *syntax.WordIter:
			set[node.Name.Value] = true
		case *syntax.BinaryArithm:
			if target, is := node.X.(*syntax.Word); is && strings.HasSuffix(node.Op.String(), "=") && !isComparison(node.Op) {
				set[target.Lit()] = true
			}
		case *syntax.UnaryArithm:
			if target, is := node.X.(*syntax.Word); is && (node.Op == syntax.Inc || node.Op == syntax.Dec) {
				set[target.Lit()] = true
			}
		case *syntax.CallExpr:
			for i, arg := range node.Args {
				if i > 0 &&
					(slices.Contains(setters, programName(node)) || programName(node) == "printf" && node.Args[i-1].Lit() == "-v") {
					set[arg.Lit()] = true
				}
			}
			if inner := nestedScript(node); inner != nil && !inner.LoadsCode() {
				for _, name := range inner.RequiredVariables() {
					reads = append(reads, variableRead{name: name})
				}
			}
		case *syntax.ParamExp:
			switch {
			case node.Param == nil || node.Excl || !syntax.ValidName(node.Param.Value):
			case node.Exp != nil && allowsUnset(node.Exp.Op):
				hasDefault[node.Param.Value] = true
			case node.Exp == nil && node.Index == nil && node.Slice == nil && node.Repl == nil && !node.Length:
				reads = append(reads, variableRead{node.Param.Value, node})
			default:
				reads = append(reads, variableRead{name: node.Param.Value})
			}
		}
	}
	return slices.DeleteFunc(reads, func(r variableRead) bool {
		return !selfAssigned[r.plain] && (set[r.name] || hasDefault[r.name]) ||
			slices.Contains(setByShell, r.name) || setByBash(r.name)
	})
}

// onlyParameter returns the expansion if part is exactly $NAME or "$NAME", and otherwise nil.
func onlyParameter(part syntax.WordPart) *syntax.ParamExp {
	if quoted, is := part.(*syntax.DblQuoted); is && len(quoted.Parts) == 1 {
		part = quoted.Parts[0]
	}
	if parameter, is := part.(*syntax.ParamExp); is && parameter.Param != nil && parameter.Exp == nil {
		return parameter
	}
	return nil
}

func isComparison(op syntax.BinAritOperator) bool {
	return op == syntax.Eql || op == syntax.Neq || op == syntax.Leq || op == syntax.Geq
}

func allowsUnset(op syntax.ParExpOperator) bool {
	return slices.Contains([]syntax.ParExpOperator{
		syntax.AlternateUnset, syntax.AlternateUnsetOrNull, syntax.DefaultUnset,
		syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
	}, op)
}
