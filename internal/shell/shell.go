// Package shell analyses a script before it is run: which shell it needs, and which variables and programs it expects
// to find.
package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// Script is a parsed shell script.
type Script struct {
	source string
	file   *syntax.File
	bash   bool
}

// Parse reads source as bash, or failing that as POSIX shell.
func Parse(source string) (*Script, error) {
	asBash, bashErr := parseAs(syntax.LangBash, source)
	asPOSIX, posixErr := parseAs(syntax.LangPOSIX, source)
	switch {
	case bashErr == nil:
		return &Script{source, asBash, posixErr != nil || usesBash(asBash)}, nil
	case posixErr == nil:
		return &Script{source, asPOSIX, false}, nil
	}
	return nil, bashErr
}

func parseAs(language syntax.LangVariant, source string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(source), "")
}

// NeedsBash reports whether a POSIX shell would refuse the script, or take it to mean something else.
func (s *Script) NeedsBash() bool {
	first := shebang().FindStringSubmatch(s.source)
	return s.bash || first != nil && (first[1] == "bash" || strings.Contains(first[2], "pipefail"))
}

// shebang matches a first line such as "#!/bin/bash -e", which a shell that is given the script takes for a comment.
var shebang = lazy.Regexp(`\A\s*#!.*?[/ ](bash|sh|dash)\b(.*)`)

// Options returns the shell's options from the script's first line that decide when it stops.
func (s *Script) Options() (options []string) {
	first := shebang().FindStringSubmatch(s.source)
	if first == nil {
		return nil
	}
	for word := range strings.FieldsSeq(first[2]) {
		if slices.Contains([]string{"errexit", "nounset", "pipefail"}, word) {
			options = append(options, "-o", word)
		}
		for _, letter := range []string{"e", "u"} {
			if strings.LastIndex(word, "-") == 0 && strings.Contains(word, letter) {
				options = append(options, "-"+letter)
			}
		}
	}
	return options
}

var (
	bashBuiltins  = []string{"source", "shopt", "pushd", "popd", "mapfile", "readarray", "disown", "builtin", "compgen"}
	bashVariables = []string{
		"RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "EPOCHREALTIME",
		"PIPESTATUS", "UID", "EUID", "HOSTNAME", "OSTYPE", "LINENO", "FUNCNAME",
	}
	// bashArguments lists, for builtins that both shells have, the arguments that only bash knows.
	bashArguments = map[string][]string{
		"echo": {"-e", "-ne", "-en", "-E"}, "set": {"pipefail"}, "[": {"=="}, "test": {"=="}, "trap": {"ERR"},
		"read": {"-a", "-d", "-n", "-s", "-t", "-ra"}, "printf": {"-v"},
	}
)

func setByBash(name string) bool {
	return slices.Contains(bashVariables, name) || strings.HasPrefix(name, "BASH")
}

// usesBash reports whether the script uses a bash feature that also parses as POSIX shell, with another meaning.
func usesBash(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		found := false
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TimeClause, *syntax.CoprocClause:
			found = true
		case *syntax.DeclClause:
			found = !slices.Contains([]string{"export", "readonly", "local"}, node.Variant.Value)
		case *syntax.Redirect:
			found = node.Op == syntax.RdrAll || node.Op == syntax.AppAll
		case *syntax.Assign:
			found = node.Append
		case *syntax.SglQuoted:
			found = node.Dollar
		case *syntax.ParamExp:
			found = node.Param != nil && setByBash(node.Param.Value)
		case *syntax.CallExpr:
			name := programName(node)
			found = slices.Contains(bashBuiltins, name) || slices.ContainsFunc(node.Args, func(arg *syntax.Word) bool {
				return slices.Contains(bashArguments[name], arg.Lit()) || hasBraces(arg)
			})
		case *syntax.WordIter:
			found = slices.ContainsFunc(node.Items, hasBraces)
		}
		if found {
			return true
		}
	}
	return false
}

// hasBraces reports whether bash would expand the word, as it does {1..3} and {a,b}.
func hasBraces(word *syntax.Word) bool {
	split := *word
	return syntax.SplitBraces(&split) && slices.ContainsFunc(split.Parts, func(part syntax.WordPart) bool {
		_, expands := part.(*syntax.BraceExp)
		return expands
	})
}

// programName returns the name of the program that a call runs, or "" if it is known only at run time.
func programName(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}

// nestedScript returns the script of a call such as sh -c '...', if it is a literal. Otherwise it returns nil.
func nestedScript(call *syntax.CallExpr) *Script {
	name := path.Base(programName(call))
	isShell := name == "sh" || name == "bash"
	if !isShell || len(call.Args) < 3 || !strings.HasSuffix(call.Args[1].Lit(), "c") {
		return nil
	}
	quoted, written := call.Args[2].Parts[0].(*syntax.SglQuoted)
	if !written || len(call.Args[2].Parts) > 1 {
		return nil
	}
	script, _ := Parse(quoted.Value)
	return script
}

// LoadsCode reports whether the script uses source or eval. The code that they run may set any variable, or PATH.
func (s *Script) LoadsCode() bool {
	for node := range syntax.Preorder(s.file) {
		if call, is := node.(*syntax.CallExpr); is && slices.Contains([]string{".", "source", "eval"}, programName(call)) {
			return true
		}
	}
	return false
}
