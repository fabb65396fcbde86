package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	// bytesPerToken is on the safe side for code and logs; prose has about proseBytesPerToken.
	bytesPerToken      = 3
	proseBytesPerToken = 4

	minContext = 2048
	// defaultMaxOutput leaves room for a model that reasons before it answers.
	defaultMaxOutput = 16384
	unknownMaxOutput = 8192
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

// outputCap never lets the reply take more than a third of the context.
func outputCap(context, wanted int) int {
	return min(cmp.Or(wanted, defaultMaxOutput), context/3)
}

func checkFits(prompt string, context, output int) error {
	if tokens := len(prompt) / proseBytesPerToken; tokens+output > context {
		return fmt.Errorf("%w: about %d tokens and %d for the reply, in a context of %d; %s", ErrTooLong, tokens, output, context, contextRemedy)
	}
	return nil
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

// promptText is the text of the messages, which any server counts in full.
func promptText(messages []Message) string {
	var all strings.Builder
	for _, raw := range messages {
		var message textMessage
		if json.Unmarshal(raw, &message) == nil {
			all.WriteString(message.Content + "\n")
		}
	}
	return all.String()
}
