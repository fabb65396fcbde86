package provider

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
)

const (
	// Prose has more bytes to a token than llm.BytesPerToken assumes, and dense data has fewer.
	proseBytesPerToken = 4
	denseBytesPerToken = 2
	imageTokens        = 2000

	minContext = 2048
	// largestOutput is the most that is asked for after a reply was cut off.
	largestOutput = 64000
	// No server has a smaller context than this, so a lower count is no sign of a cut by itself.
	smallestWindow = 256
	// windowSlack is how near to its context size a server leaves a prompt that it cut.
	windowSlack = 8
)

const contextRemedy = "give the model a larger context, and set context_tokens in config.yaml to its real size"

// fitOutput gives the cap for a reply: its share of the context, and more if the prompt surely leaves more.
func fitOutput(p prompt, limits cost.Limits) (int, error) {
	wanted := min(cmp.Or(p.wantedOutput, llm.DefaultMaxOutput), limits.MaxOutput)
	share := llm.OutputCap(limits.Context, min(wanted, llm.DefaultMaxOutput))
	if tokens := len(p.text()) / proseBytesPerToken; tokens+share > limits.Context {
		return 0, fmt.Errorf("%w: about %d tokens and %d for the reply, in a context of %d; %s",
			llm.ErrTooLong, tokens, share, limits.Context, contextRemedy)
	}
	left := limits.Context - p.Size()/denseBytesPerToken - len(p.images)*imageTokens
	return min(wanted, max(share, left)), nil
}

// checkUncut compares the tokens that the server says it read with the words
// that were sent, each of which takes at least one token.
func checkUncut(prompt string, read, context int) error {
	words := 0
	for range strings.FieldsFuncSeq(prompt, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		words++
	}
	tooFew := read < words*3/4 && (read >= smallestWindow || words > minContext)
	if read > 0 && (tooFew || context-windowSlack <= read && read <= context) {
		return fmt.Errorf("the server cut the prompt: it read %d tokens of about %d, so its answer is void; %s",
			read, max(words, len(prompt)/llm.BytesPerToken), contextRemedy)
	}
	return nil
}
