package llm

import (
	"cmp"
	"errors"
)

const (
	// BytesPerToken is on the safe side for code and logs.
	BytesPerToken = 3
	// DefaultMaxOutput leaves room for a model that reasons before it answers.
	DefaultMaxOutput = 16384
	// UnknownContext is assumed of a model that is not in the price table, until its server says otherwise.
	UnknownContext = 128000
)

// ErrTooLong means that a prompt was refused for the model's context size.
var ErrTooLong = errors.New("the prompt is too long for the model")

// PromptBudget is how many bytes of prompt fit the model's context beside a reply of
// maxOutput tokens; zero means the default cap.
func PromptBudget(m Model, maxOutput int) int {
	context := cmp.Or(m.Info().ContextTokens, UnknownContext)
	return (context - OutputCap(context, maxOutput)) * BytesPerToken
}

// OutputCap is the reply's share of the context, which is at most a third.
func OutputCap(context, wanted int) int {
	return min(cmp.Or(wanted, DefaultMaxOutput), context/3)
}
