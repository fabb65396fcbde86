// Package owntext tells which parts of a call's output the agent's own command printed.
//
// It reads each command without running it, and works out what that could print:
// text, with placeholders where values come from elsewhere. Only the places in the
// output that match such text are the agent's. The rest is the system's, even
// where it repeats something that the agent stored.
package owntext

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/proctor-qa/proctor/store"
)

// Tracker follows the agent's variables, functions and files through one step's calls.
type Tracker struct {
	placeholders
	files     []*file
	dir       string
	variables map[string]expand.Variable
	functions map[string]*syntax.Stmt
	// computed maps the stand-ins made by deferComputing to the nodes that they replace.
	computed map[*syntax.CmdSubst]syntax.WordPart
	callState
}

// callState starts afresh with each call.
type callState struct {
	// looked means that the call ran or read something that is not the agent's.
	looked bool
	// stderr reaches the output past pipes and substitutions.
	stderr     []piece
	parameters []string
	// conditions counts the branches and open-ended loops around the current command.
	conditions int
	// mayExit means that the script could have ended before its last command.
	mayExit, tracing bool
	steps, depth     int
}

// NewTracker starts a step.
func NewTracker() *Tracker {
	t := &Tracker{
		variables: map[string]expand.Variable{},
		functions: map[string]*syntax.Stmt{},
		computed:  map[*syntax.CmdSubst]syntax.WordPart{},
	}
	t.dir = t.outside()
	return t
}

// The coders' tools that work on files. Their input is a path, or "PATTERN in PATH".
var (
	writingTools   = set("write edit multiedit notebookedit writefile strreplacefile apply_patch")
	readingTools   = set("read readfile")
	searchingTools = set("grep search")
)

// Add takes the step's next call.
func (t *Tracker) Add(tool, input, output string) *Output {
	t.callState = callState{}
	var printed []piece
	exit := statusUnknown
	switch tool = strings.ToLower(tool); {
	case tool == store.ShellTool || tool == "":
		printed, exit = t.script(input, nil)
	case writingTools[tool]:
		for change := range strings.SplitSeq(input, ", ") {
			t.writeUnseen(change[strings.LastIndexByte(change, ' ')+1:])
		}
	case readingTools[tool]:
		printed = reshaped(t.read(input))
	case searchingTools[tool]:
		printed = reshaped(t.readTree(input[strings.LastIndexByte(input, ' ')+1:]))
	default:
		t.looked = true
	}
	printed = slices.Concat(printed, t.stderr)
	if t.tracing {
		printed = repeated(reshaped(printed))
	}
	whole := !t.looked && !slices.ContainsFunc(printed, func(p piece) bool { return t.hasOutside(p.text) })
	return &Output{text: output, whole: whole, templates: t.templates(printed), SetsExit: whole || exit != statusUnknown}
}

func set(names string) map[string]bool {
	members := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		members[name] = true
	}
	return members
}
