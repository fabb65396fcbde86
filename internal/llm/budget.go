package llm

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/proctor-qa/proctor/internal/cost"
)

const (
	// bytesPerToken is on the safe side for code and logs; prose has about proseBytesPerToken.
	bytesPerToken      = 3
	proseBytesPerToken = 4
	denseBytesPerToken = 2
	imageTokens        = 2000

	minContext = 2048
	// defaultMaxOutput leaves room for a model that reasons before it answers.
	defaultMaxOutput = 16384
	// largestOutput is the most that is asked for after a reply was cut off.
	largestOutput = 64000
	// unknownContext is assumed of a model that is not in the price table, until its server says otherwise.
	unknownContext = 128000
	// No server has a smaller context than this, so a lower count is no sign of a cut by itself.
	smallestWindow = 256
	// windowSlack is how near to its context size a server leaves a prompt that it cut.
	windowSlack = 8
)

// ErrTooLong means that a prompt was refused for the model's context size.
var ErrTooLong = errors.New("the prompt is too long for the model")

const contextRemedy = "give the model a larger context, and set context_tokens in config.yaml to its real size"

// Room is how many bytes of prompt fit the model's context beside a reply of
// maxOutput tokens; zero means the default cap.
func Room(m Model, maxOutput int) int {
	context := cmp.Or(m.Info().ContextTokens, unknownContext)
	return (context - outputCap(context, maxOutput)) * bytesPerToken
}

// outputCap is the reply's share of the context, which is at most a third.
func outputCap(context, wanted int) int {
	return min(cmp.Or(wanted, defaultMaxOutput), context/3)
}

// fitOutput gives the cap for a reply: its share of the context, and more if the prompt surely leaves more.
func fitOutput(p prompt, limits cost.Limits) (int, error) {
	wanted := min(cmp.Or(p.wantedOutput, defaultMaxOutput), limits.MaxOutput)
	share := outputCap(limits.Context, min(wanted, defaultMaxOutput))
	if tokens := len(p.text()) / proseBytesPerToken; tokens+share > limits.Context {
		return 0, fmt.Errorf("%w: about %d tokens and %d for the reply, in a context of %d; %s", ErrTooLong, tokens, share, limits.Context, contextRemedy)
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
			read, max(words, len(prompt)/bytesPerToken), contextRemedy)
	}
	return nil
}
