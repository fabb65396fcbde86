package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/store"
)

const maxFacts = 60

// facts are the "name: value" notes that steps pass on to later steps, oldest first.
type facts []fact

type fact struct {
	text, step string
}

// parseFact splits "name: value". A fact in another form is both its own name and its own value.
func parseFact(fact string) (name, value string) {
	name, value, found := strings.Cut(fact, ": ")
	if !found {
		value = fact
	}
	return strings.ToLower(strings.Trim(name, "`* ")), strings.Trim(value, "`. ")
}

// with adds a step's facts. Each replaces an earlier fact of the same name.
func (known facts) with(step store.Step) facts {
	known = slices.DeleteFunc(known, func(old fact) bool {
		return slices.ContainsFunc(step.Facts, func(text string) bool { return sameName(old.text, text) })
	})
	for _, text := range step.Facts {
		known = append(known, fact{text, fmt.Sprintf("step %d, %s", step.Number, step.Title)})
	}
	return known[max(0, len(known)-maxFacts):]
}

func sameName(a, b string) bool {
	nameA, _ := parseFact(a)
	nameB, _ := parseFact(b)
	return nameA == nameB
}

func (known facts) lines() (lines []string) {
	for _, f := range known {
		lines = append(lines, fmt.Sprintf("%s (from %s)", f.text, f.step))
	}
	return lines
}

// mergeFacts adds to the agent's facts those of the judge that say something more.
func mergeFacts(agent, judge []string) []string {
	merged := slices.Clone(agent)
	for _, text := range judge {
		_, value := parseFact(text)
		if !slices.ContainsFunc(agent, func(known string) bool {
			_, knownValue := parseFact(known)
			return sameName(known, text) || knownValue == value
		}) {
			merged = append(merged, text)
		}
	}
	return merged
}
