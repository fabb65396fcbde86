package modeltest

import (
	"encoding/json"
	"fmt"
	"strings"
)

type fault int

const (
	noFault fault = iota
	cutOff
	stall
	flood
	drop
	endEarly
)

// Answer is what the model does with one request: an agent's turn, a
// supervisor's reply, or a fault.
type Answer struct {
	text   string
	calls  []call
	fault  fault
	status int
	// raw makes text the whole HTTP body.
	raw        bool
	retryAfter string

	inputTokens, outputTokens int
	noUsage                   bool
	release                   <-chan struct{}

	// pieces, if set, are the deltas that text is streamed in.
	pieces []string
	// signature, if set, seals some reasoning that comes before the answer.
	signature string
	// cachedTokens are among inputTokens.
	cachedTokens int
	// lostEvents is how many of the stream's last events an endEarly fault leaves out.
	lostEvents  int
	beforeEvent func(event string)
}

// call names a tool, or has only a command for whichever shell tool the agent offers.
type call struct {
	tool      string
	arguments any
	command   string
}

// Say answers with text and calls no tool, which ends an agent's work.
func Say(text string) Answer { return Answer{text: text} }

// SayInPieces is Say with each piece in an event of its own.
func SayInPieces(pieces ...string) Answer {
	return Answer{text: strings.Join(pieces, ""), pieces: pieces}
}

// EndingEarly closes the stream cleanly, without its last events.
func (a Answer) EndingEarly(lost int) Answer {
	a.fault, a.lostEvents = endEarly, lost
	return a
}

// Pausing calls wait before each event of the stream is sent.
func (a Answer) Pausing(wait func(event string)) Answer {
	a.beforeEvent = wait
	return a
}

func (a Answer) deltas() []string {
	if a.pieces == nil {
		return []string{a.text}
	}
	return a.pieces
}

// Shell runs each command with the agent's own shell tool, in one turn.
func Shell(commands ...string) Answer {
	var a Answer
	for _, command := range commands {
		a.calls = append(a.calls, call{command: command})
	}
	return a
}

// Tool calls the tool of that name. A string is taken as the arguments' JSON.
func Tool(name string, arguments any) Answer {
	return Answer{calls: []call{{tool: name, arguments: arguments}}}
}

// Status fails with an HTTP error that may be retried at once.
func Status(code int, message string) Answer {
	body := object{"type": "error", "error": object{"type": "error", "message": message}}
	return Raw(code, encode(body)).RetryAfter("0")
}

// Raw sends exactly this status and body.
func Raw(code int, body string) Answer { return Answer{status: code, text: body, raw: true} }

// CutOff sends reply, as in Script.Reply, but says that the output limit ended it.
func CutOff(reply any) Answer { return Answer{text: encode(reply), fault: cutOff} }

// Stall sends headers, then nothing until the client or the test gives up.
func Stall() Answer { return Answer{fault: stall} }

// Flood sends text without end.
func Flood() Answer { return Answer{fault: flood} }

// Drop closes the connection in the middle of the reply.
func Drop() Answer { return Answer{fault: drop} }

// JSON answers with the value as JSON.
func JSON(value any) Answer { return Say(encode(value)) }

// Saying puts text before the tool calls.
func (a Answer) Saying(text string) Answer {
	a.text = text
	return a
}

// Using sets the reported tokens. The default is a token for four bytes of request, and 20 out.
func (a Answer) Using(input, output int) Answer {
	a.inputTokens = input
	a.outputTokens = output
	return a
}

// WithoutUsage leaves the token counts out of a chat completion.
func (a Answer) WithoutUsage() Answer {
	a.noUsage = true
	return a
}

// RetryAfter sets that header.
func (a Answer) RetryAfter(value string) Answer {
	a.retryAfter = value
	return a
}

// Once holds the answer back until release is closed.
func (a Answer) Once(release <-chan struct{}) Answer {
	a.release = release
	return a
}

func answerTo(r Request, reply any) Answer {
	switch reply := reply.(type) {
	case Answer:
		return reply
	case func(Request) any:
		return answerTo(r, reply(r))
	}
	return JSON(reply)
}

// object is a piece of wire format.
type object = map[string]any

func encode(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("modeltest: cannot encode %T: %v", value, err))
	}
	return string(encoded)
}
