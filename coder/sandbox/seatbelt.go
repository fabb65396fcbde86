package sandbox

import (
	"fmt"
	"strings"
)

// seatbeltArgs gives sandbox-exec's options. In a profile the last match wins,
// which suits rules sorted from the outside in. Paths go in as parameters, so
// they need no quoting.
func seatbeltArgs(all rules) []string {
	profile := []string{`(version 1)`, `(allow default)`, `(deny file-write*)`, `(allow file-write* (subpath "/dev"))`}
	var args []string
	add := func(path string, clauses ...string) {
		name := fmt.Sprintf("P%d", len(args)/2)
		args = append(args, "-D", name+"="+path)
		for _, clause := range clauses {
			profile = append(profile, fmt.Sprintf(clause, `(param "`+name+`")`))
		}
	}
	for _, each := range all {
		switch each.Access {
		case writable:
			add(each.Path, `(allow file-read-data file-write* (subpath %s))`)
		case hidden:
			add(each.Path, `(deny file-read-data file-write* (subpath %s))`)
		default:
			add(each.Path, `(allow file-read-data (subpath %s))`, `(deny file-write* (subpath %s))`)
		}
	}
	for _, each := range all {
		if each.Link != "" {
			add(each.Link, `(deny file-write* (literal %s))`)
		}
	}
	for _, ancestor := range all.pinnedAncestors() {
		add(ancestor, `(deny file-write-unlink (literal %s))`)
	}
	return append(args, "-p", strings.Join(profile, "\n"))
}
