package text

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// GitHub's runner obeys a line that starts with ::name::, and ##[name] anywhere in a line.
var lineCommand = lazy.Regexp(`(?m)^([\t\p{Z}]*:)(:[A-Za-z].*::)`)

// InertLog puts a space into whatever a CI runner would take for a command. s must be Clean.
func InertLog(s string) string {
	if strings.Contains(s, "::") {
		s = lineCommand().ReplaceAllString(s, "$1 $2")
	}
	return strings.ReplaceAll(s, "##[", "## [")
}
