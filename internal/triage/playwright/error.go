package playwright

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

// Place is a line of a file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Error is a test's error, split into message, stack and code frame, without colour codes.
type Error struct {
	Message string
	// Stack runs from where the error was thrown outwards.
	Stack []Place
	// Frame is the source around Stack[0] as the report quotes it, from line FrameStart.
	Frame      []string
	FrameStart int
}

var (
	frameLine = lazy.Regexp(`^>? *(\d*) \|(?: (.*))?$`)
	stackLine = lazy.Regexp(`^ +at (?:[^/\\]*? \()?(?:file://(?:/([A-Za-z]:))?)?(.+?):(\d+)(:\d+)?\)?$`)
)

// UnmarshalJSON separates the code frame and the stack that Playwright appends to a message.
func (e *Error) UnmarshalJSON(data []byte) error {
	var raw struct {
		Message, Value string
		Location       *Place
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	if raw.Location != nil {
		e.Stack = []Place{{withSlashes(raw.Location.File), raw.Location.Line}}
	}
	var message []string
	for line := range strings.SplitSeq(text.Clean(cmp.Or(raw.Message, raw.Value)), "\n") {
		if !e.parseFrameLine(line) && !e.parseStackLine(line) && strings.TrimSpace(line) != "" {
			message = append(message, line)
		}
	}
	e.Message = strings.Join(message, "\n")
	return nil
}

// IsBrowserLaunchFailure reports whether the error is that the browser did not start.
func (e *Error) IsBrowserLaunchFailure() bool {
	return strings.HasPrefix(e.Message, "Error: browserType.launch")
}

// parseFrameLine reports whether line belongs to a code frame, and if so adds it to e.
func (e *Error) parseFrameLine(line string) bool {
	if !strings.Contains(line, " |") {
		return false
	}
	match := frameLine().FindStringSubmatch(line)
	if match == nil {
		return false
	}
	if number, err := strconv.Atoi(match[1]); err == nil {
		e.FrameStart = cmp.Or(e.FrameStart, number)
		e.Frame = append(e.Frame, match[2])
	}
	return true
}

// parseStackLine reports whether line belongs to a stack trace, and if so adds it to e.
func (e *Error) parseStackLine(line string) bool {
	if !strings.Contains(line, "  at ") {
		return false
	}
	match := stackLine().FindStringSubmatch(line)
	if match == nil {
		return false
	}
	number, _ := strconv.Atoi(match[3])
	place := Place{withSlashes(match[1] + match[2]), number}
	// Without a column, the line is the heading of a code frame.
	if match[4] != "" && (len(e.Stack) == 0 || e.Stack[len(e.Stack)-1] != place) {
		e.Stack = append(e.Stack, place)
	}
	return true
}
