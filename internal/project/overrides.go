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

// VariablesDigest returns a hash of the variables' names and values. It is never empty.
func VariablesDigest(env map[string]string) string {
	return store.Digest("variables", fmt.Sprintf("%q", env))
}

// OverridesLabel returns a readable, masked label for a set of variables. If masking or shortening hides part of it, a
// hash is added, so that different values still get different labels.
func OverridesLabel(a *app.App, p store.Project, env map[string]string) string {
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
