package runner

import (
	"fmt"
	"testing"
)

func TestParseFinalMessage(t *testing.T) {
	for message, want := range map[string]string{
		"All passed!": `[] []`,
		"Great.\nPROBLEMS:\n- slow\n- 500 on /x\nFACTS:\n- id 4": `["slow" "500 on /x"] ["id 4"]`,
		"## Problems\n\nNone.\n\n**Facts:** id 4":                `[] ["id 4"]`,
		"PROBLEMS:\n1. 遅い\nOverall it passed.":                   `["遅い"] []`,
		"PROBLEMS:\n- none\n\nEverything works as specified.":    `[] []`,
		"Problems were not found, so it passed.":                 `[] []`,
	} {
		problems, facts := parseFinalMessage(message)
		if got := fmt.Sprintf("%q %q", problems, facts); got != want {
			t.Errorf("%q gave %s, want %s", message, got, want)
		}
	}
}
