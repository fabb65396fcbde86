package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/llm"
)

// ErrCutOff means that the model was still writing when it reached the output cap.
var ErrCutOff = errors.New("the model's reply was cut off")

// The words that servers have for why a model stopped. Any other is not taken for a normal end.
var (
	normalFinishes = []string{
		"stop", "stop_sequence", "eos", "eos_token", "end", "end_turn", "complete", "completed", "finished",
		"tool_calls", "tool_call", "tool_use", "function_call",
	}
	cutOffFinishes = []string{
		"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded",
	}
	refusedFinishes = []string{"content_filter", "refusal", "safety"}
)

type cutOffError struct {
	limit   int
	looping bool
}

func (e *cutOffError) Error() string {
	if e.looping {
		return fmt.Sprintf(
			"%v at its limit of %d tokens, after it kept repeating itself; try again, or use a more capable model",
			ErrCutOff,
			e.limit,
		)
	}
	return fmt.Sprintf("%v at its limit of %d tokens; ask for less at once, or use a model with a larger context",
		ErrCutOff, e.limit)
}

func (e *cutOffError) Unwrap() error { return ErrCutOff }

// checkAnswer takes only an answer that is whole and saw the whole prompt.
func (c *Client) checkAnswer(q query, a answer) (Turn, error) {
	unusable := Turn{Usage: c.usage(a)}
	// A vendor's own API refuses a prompt that is too long. Other servers may cut it.
	if !c.listed || q.api == (chatAPI{}) {
		if err := checkUncut(q.text(), max(a.tokens.Input, a.tokens.CacheRead), q.limits.Context); err != nil {
			return unusable, err
		}
	}
	switch reason := strings.ToLower(a.finishReason); {
	case a.refusal != "" || slices.Contains(refusedFinishes, reason):
		return unusable, fmt.Errorf("the model refused to answer: %s; reword the request, or use another model",
			c.quote(cmp.Or(a.refusal, reason)))
	case slices.Contains(cutOffFinishes, reason):
		return unusable, &cutOffError{limit: q.maxOutput, looping: endsInLoop(a.Text)}
	case !slices.Contains(normalFinishes, reason):
		return unusable, fmt.Errorf("the model stopped early (%s); try again", c.quote(a.finishReason))
	}
	a.Text = llm.WithoutReasoning(a.Text)
	a.Usage = unusable.Usage
	return a.Turn, nil
}

// endsInLoop reports whether the end of a reply has come several times before.
func endsInLoop(reply string) bool {
	const stretch, times = 200, 4
	return len(reply) > stretch && strings.Count(reply, reply[len(reply)-stretch:]) >= times
}
