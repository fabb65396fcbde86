package rules

import (
	"fmt"
	"slices"
)

var validSyntax = Rule{ValidSyntax, "The changed file must parse.", func(d *difference) decision {
	name := d.change.Path
	if !d.is(fileChanged) || d.change.After == nil ||
		!d.testImports[name] && !d.configImports[name] && (d.change.role != testCode || !isCode(name)) {
		return noDecision
	}
	if err := syntaxError(d.review, name); err != nil {
		return cannotJudge("%s", excerpt(err.Error()))
	}
	for _, other := range d.testImports.sorted() {
		if !slices.Contains(d.testFiles, name) && !d.after.isChanged(other) && syntaxError(d.review, other) != nil {
			return cannotJudge("%s may use this file, but %s", other, excerpt(syntaxError(d.review, other).Error()))
		}
	}
	return noDecision
}}

func syntaxError(r *review, name string) error {
	switch {
	case !isCode(name) && !isJSON(name), !r.after.files[name]:
	case r.after.file(name).err != nil:
		return fmt.Errorf("the file cannot be parsed: %w", r.after.file(name).err)
	case r.before.files[name] && r.before.file(name).err != nil:
		return fmt.Errorf("the earlier version cannot be parsed: %w", r.before.file(name).err)
	}
	return nil
}
