package flow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/internal/yamlfile"
)

// Rewrite returns source, the bytes of a file that says before, with just the changes that make it
// say after. Both flows have their ids; one that a title would give anyway is not written in.
// The file may have keys that are not a flow's, as a suite's has.
func Rewrite(source string, before, after Flow) (string, error) {
	original, err := asWritten(source)
	if err != nil {
		return "", err
	}
	// Steps are told apart by their ids, so those that need not be written are taken out in a second pass.
	edited, err := yamlfile.Rewrite(source, before.YAML(), after.YAML())
	if err != nil {
		return "", err
	}
	written, err := asWritten(edited)
	if err != nil {
		return "", err
	}
	wanted := after.withFewestIDs(original)
	if edited, err = yamlfile.Rewrite(edited, written.YAML(), wanted.YAML()); err != nil {
		return "", err
	}
	if written, err = asWritten(edited); err != nil || !written.Equal(wanted) {
		return "", errors.Join(errors.New("the file's layout does not allow this edit; make it by hand"), err)
	}
	return edited, nil
}

// asWritten decodes a file's bytes without giving ids, and ignores keys that are not a flow's.
func asWritten(source string) (Flow, error) {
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

// withFewestIDs keeps the ids that original has, and those that the titles would not give.
func (f Flow) withFewestIDs(original Flow) Flow {
	steps, needed := f.AllSteps(), map[string]bool{}
	for _, step := range original.AllSteps() {
		needed[step.ID] = true
	}
	// An id that is written is taken, which can change what the other titles give.
	for {
		bare, settled := slices.Clone(steps), true
		for i, step := range steps {
			if !needed[step.ID] {
				bare[i].ID = ""
			}
		}
		for i, derived := range (Flow{Steps: bare}).WithIDs().Steps {
			if id := steps[i].ID; derived.ID != id && !needed[id] {
				needed[id], settled = true, false
			}
		}
		if settled {
			return f.withSteps(bare)
		}
	}
}
