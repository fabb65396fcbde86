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

// Needs returns, sorted, the variables whose value must come from outside:
// the script reads them, gives them no default, and has not set them itself.
func (s *Script) Needs() []string {
	var names []string
	for _, read := range s.outsideReads() {
		names = append(names, read.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Insisting returns the script changed so that it stops with message where it reads one of names unset.
func (s *Script) Insisting(names []string, message string) string {
	source := s.source
	for _, read := range slices.Backward(s.outsideReads()) {
		if read.plain != nil && slices.Contains(names, read.name) {
			source = source[:read.plain.Pos().Offset()] + fmt.Sprintf("${%s?%s}", read.name, message) + source[read.plain.End().Offset():]
		}
	}
	return source
}

type read struct {
	name string
	// plain is set for a bare $NAME or ${NAME}.
	plain *syntax.ParamExp
}

func (s *Script) outsideReads() []read {
	var reads []read
	set, hasDefault := map[string]bool{}, map[string]bool{}
	// own holds the reads that feed an assignment to the same name, as in PORT=$PORT.
	own := map[*syntax.ParamExp]bool{}
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil && !set[node.Name.Value] && len(node.Value.Parts) == 1 {
				if passed := onlyParameter(node.Value.Parts[0]); passed != nil && passed.Param.Value == node.Name.Value {
					own[passed] = true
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
				if i > 0 && (slices.Contains(setters, program(node)) || program(node) == "printf" && node.Args[i-1].Lit() == "-v") {
					set[arg.Lit()] = true
				}
			}
			if inner := nested(node); inner != nil && !inner.Loads() {
				for _, name := range inner.Needs() {
					reads = append(reads, read{name: name})
				}
			}
		case *syntax.ParamExp:
			switch {
			case node.Param == nil || node.Excl || !syntax.ValidName(node.Param.Value):
			case node.Exp != nil && allowsUnset(node.Exp.Op):
				hasDefault[node.Param.Value] = true
			case node.Exp == nil && node.Index == nil && node.Slice == nil && node.Repl == nil && !node.Length:
				reads = append(reads, read{node.Param.Value, node})
			default:
				reads = append(reads, read{name: node.Param.Value})
			}
		}
	}
	return slices.DeleteFunc(reads, func(r read) bool {
		return !own[r.plain] && (set[r.name] || hasDefault[r.name]) || slices.Contains(setByShell, r.name) || setByBash(r.name)
	})
}

// onlyParameter returns the $NAME or "$NAME" that part is, if it is no more than that.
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
		syntax.AlternateUnset, syntax.AlternateUnsetOrNull, syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
	}, op)
}
