package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapper is a program that runs another, which its arguments name.
type wrapper struct {
	// withValue lists the options that take the next argument. operands is how many arguments come before the program.
	withValue string
	operands  int
}

var wrappers = map[string]wrapper{
	"timeout": {"-s -k --signal --kill-after", 1},
	"xargs":   {"-a -d -E -I -L -n -P -s", 0},
	"env":     {"-u --unset", 0},
	"nice":    {"-n", 0},
	"stdbuf":  {"-i -o -e", 0},
	"nohup":   {},
	"exec":    {"-a", 0},
}

// calledBy returns the program that args name, and those that it runs in turn, as in "timeout 5 curl". A name is ""
// if it is known only at run time.
func calledBy(args []*syntax.Word) []string {
	if len(args) == 0 {
		return nil
	}
	// A backslash only keeps an alias from being used.
	name := strings.TrimPrefix(args[0].Lit(), `\`)
	return append([]string{name}, calledBy(wrappedCall(path.Base(name), args[1:]))...)
}

// wrappedCall returns the arguments from the wrapped program on, or nil if there is none or it cannot be told.
func wrappedCall(name string, args []*syntax.Word) []*syntax.Word {
	if name == "find" {
		at := slices.IndexFunc(args, func(arg *syntax.Word) bool { return arg.Lit() == "-exec" })
		if at < 0 || at == len(args)-1 || strings.Contains(wordText(args[at+1]), "{}") {
			return nil
		}
		return args[at+1:]
	}
	w, wraps := wrappers[name]
	for i := 0; wraps && i < len(args); i++ {
		switch word := wordText(args[i]); {
		case slices.Contains(strings.Fields(w.withValue), word):
			i++
		// These change where the program is looked for, or hide which it is.
		case name == "env" && (strings.HasPrefix(word, "PATH=") || strings.HasPrefix(word, "-")):
			return nil
		// A long option, or a group of short ones, may take the next argument too.
		case strings.HasPrefix(word, "--") && name != "timeout" && !strings.Contains(word, "="),
			name == "xargs" && strings.HasPrefix(word, "-") && strings.ContainsAny(word[len(word)-1:], "adEILnPs"):
			return nil
		case strings.HasPrefix(word, "-"), name == "env" && strings.Contains(word, "="):
		case w.operands > 0:
			w.operands--
		default:
			return args[i:]
		}
	}
	return nil
}
