package text

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// lineCommand matches a line that starts with ::name::, which GitHub's runner treats as a command. It also treats
// ##[name] anywhere in a line as one.
var lineCommand = lazy.Regexp(`(?m)^([\t\p{Z}]*:)(:[A-Za-z].*::)`)

// InertLog inserts a space into anything that a CI runner would read as a command. s must have been through Clean.
func InertLog(s string) string {
	if strings.Contains(s, "::") {
		s = lineCommand().ReplaceAllString(s, "$1 $2")
	}
	return strings.ReplaceAll(s, "##[", "## [")
}
