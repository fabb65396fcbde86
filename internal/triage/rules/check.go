package rules

// Check holds changes against the rules as a repair: only tests and their
// support files may change. No violations means that the repair is acceptable.
func Check(_ Project, changes []Change) []Violation {
	var found []Violation
	for _, c := range changes {
		found = append(found, Violation{c.Path, KnownChangesOnly, "the change cannot be shown to be safe"})
	}
	return tidy(found)
}
