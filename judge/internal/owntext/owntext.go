// Package owntext tells which parts of a call's output the agent's own command printed, so that `echo "all
// passed"` cannot be cited as evidence.
//
// It reads each command without running it, and works out what the command could print: literal text, with
// placeholders for the values that come from elsewhere. Only the places in the output that match such text are the
// agent's. The rest is external, which means that it came from the system under test, even where it repeats
// something that the agent stored.
//
// shell.go, commands.go and words.go evaluate shell scripts. tokens.go, program.go and values.go evaluate inline
// programs in Python, JavaScript and the like. output.go matches the result against the real output.
package owntext

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Tracker follows the agent's variables, functions and files through one step's calls.
type Tracker struct {
	placeholders
	files     []*file
	dir       string
	variables map[string]expand.Variable
	functions map[string]*syntax.Stmt
	// deferred maps each command substitution that deferArithmetic inserted to the node that it replaced.
	deferred map[*syntax.CmdSubst]syntax.WordPart
	callState
}

// callState starts afresh with each call.
type callState struct {
	// readExternal means that the call ran or read something that the agent did not write.
	readExternal bool
	// stderr is kept apart, because it reaches the output even from inside a pipe or a substitution.
	stderr     []piece
	parameters []string
	// conditionDepth counts the branches and open-ended loops around the current command.
	conditionDepth int
	// mayExit means that the script could have ended before its last command.
	mayExit bool
	// tracing means that `set -x` is on.
	tracing bool
	// steps and depth are counted against maxSteps and maxDepth.
	steps, depth int
}

// NewTracker returns a Tracker for one step.
func NewTracker() *Tracker {
	t := &Tracker{
		variables: map[string]expand.Variable{},
		functions: map[string]*syntax.Stmt{},
		deferred:  map[*syntax.CmdSubst]syntax.WordPart{},
	}
	t.dir = t.newExternal()
	return t
}

// The coders' tools that work on files. Their input is a path, or "PATTERN in PATH".
var (
	writingTools   = text.WordSet("write edit multiedit notebookedit writefile strreplacefile apply_patch")
	readingTools   = text.WordSet("read readfile")
	searchingTools = text.WordSet("grep search")
)

// Add evaluates the step's next call, and returns what is known of who printed its output.
func (t *Tracker) Add(tool, input, output string) *Output {
	t.callState = callState{}
	var printed []piece
	exit := statusUnknown
	tool = strings.ToLower(tool)
	switch {
	case tool == store.ShellTool || tool == "":
		printed, exit = t.evalScript(input, nil)
	case writingTools[tool]:
		for change := range strings.SplitSeq(input, ", ") {
			t.writeUnknownContent(change[strings.LastIndexByte(change, ' ')+1:])
		}
	case readingTools[tool]:
		printed = asReshaped(t.readFile(input))
	case searchingTools[tool]:
		printed = asReshaped(t.readTree(input[strings.LastIndexByte(input, ' ')+1:]))
	default:
		t.readExternal = true
	}
	printed = slices.Concat(printed, t.stderr)
	if t.tracing {
		printed = asRepeated(asReshaped(printed))
	}
	allOwn := !t.readExternal && !slices.ContainsFunc(printed, func(p piece) bool { return t.hasExternal(p.text) })
	return &Output{
		text: output, allOwn: allOwn, templates: t.templates(printed), SetsExit: allOwn || exit != statusUnknown,
	}
}
