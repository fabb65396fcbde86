package flow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/internal/yamlfile"
)

// Rewrite edits source, a file that holds the flow before, so that it holds the flow after. It changes as little as
// it can. Both flows must have their ids; an id that the title would give anyway is not written. Keys that are not a
// flow's, such as those of a suite's file, are kept.
func Rewrite(source string, before, after Flow) (string, error) {
	original, err := decodeAsWritten(source)
	if err != nil {
		return "", err
	}
	// Steps are matched by their ids, so all ids are written first. A second pass removes those that are not needed.
	edited, err := yamlfile.Rewrite(source, before.YAML(), after.YAML())
	if err != nil {
		return "", err
	}
	written, err := decodeAsWritten(edited)
	if err != nil {
		return "", err
	}
	wanted := after.withFewestIDs(original)
	edited, err = yamlfile.Rewrite(edited, written.YAML(), wanted.YAML())
	if err != nil {
		return "", err
	}
	written, err = decodeAsWritten(edited)
	if err != nil || !written.Equal(wanted) {
		return "", errors.Join(errors.New("the file's layout does not allow this edit; make it by hand"), err)
	}
	return edited, nil
}

// decodeAsWritten decodes a file without assigning ids, and ignores keys that are not a flow's.
func decodeAsWritten(source string) (Flow, error) {
	decoded, err := yamlfile.Text(source)
	if err != nil {
		return Flow{}, err
	}
	var f Flow
	if err := yamlfile.DecodeKnown(decoded, &f); err != nil {
		return Flow{}, fmt.Errorf("the file cannot be edited: %w", err)
	}
	return f, nil
}

// withFewestIDs keeps only the ids that original has, and those that cannot be derived from the titles.
func (f Flow) withFewestIDs(original Flow) Flow {
	steps := f.AllSteps()
	needed := map[string]bool{}
	for _, step := range original.AllSteps() {
		needed[step.ID] = true
	}
	// Writing an id reserves it, which can change the ids derived from other titles. So repeat until nothing changes.
	for {
		bare := slices.Clone(steps)
		stable := true
		for i, step := range steps {
			if !needed[step.ID] {
				bare[i].ID = ""
			}
		}
		for i, derived := range (Flow{Steps: bare}).WithIDs().Steps {
			if id := steps[i].ID; derived.ID != id && !needed[id] {
				needed[id] = true
				stable = false
			}
		}
		if stable {
			return f.withSteps(bare)
		}
	}
}
