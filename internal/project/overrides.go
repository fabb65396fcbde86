package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// VariablesDigest differs for variables that differ, and is never empty.
func VariablesDigest(env map[string]string) string {
	return store.FindingID("variables", fmt.Sprintf("%q", env))
}

// Overrides names a set of variables for a person, masked, and so that other values give another name.
func Overrides(a *app.App, p store.Project, env map[string]string) string {
	const longest = 100
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	whole := strings.Join(pairs, " ")
	if shown := text.Head(text.Line(a.Safe(p)(whole)), longest); shown != whole {
		return shown + " #" + VariablesDigest(env)[:4]
	}
	return whole
}
