package rules

import (
	"fmt"
	"maps"
	"slices"
)

var validSyntax = Rule{ValidSyntax, "The changed file must parse.", func(d *difference) verdict {
	name := d.change.Path
	if !d.is(fileChanged) || d.change.After == nil || !d.support[name] && !d.configSide[name] && (d.change.role != testCode || !isCode(name)) {
		return none
	}
	if err := d.syntaxError(name); err != nil {
		return unsure("%s", excerpt(err.Error()))
	}
	for _, other := range slices.Sorted(maps.Keys(d.support)) {
		if !slices.Contains(d.testFiles, name) && !d.isChanged(other) && d.syntaxError(other) != nil {
			return unsure("%s may use this file, but %s", other, excerpt(d.syntaxError(other).Error()))
		}
	}
	return none
}}

func (r *review) syntaxError(name string) error {
	switch {
	case !isCode(name) && !isJSON(name), !r.after.exists(name):
	case r.after.file(name).err != nil:
		return fmt.Errorf("the file cannot be parsed: %w", r.after.file(name).err)
	case r.before.exists(name) && r.before.file(name).err != nil:
		return fmt.Errorf("the earlier version cannot be parsed: %w", r.before.file(name).err)
	}
	return nil
}
