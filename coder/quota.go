package coder

import (
	"time"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
)

// quotaPattern is needed because Codex and Kimi distinguish a spent quota from a passing rate limit only in a
// message's words.
var quotaPattern = lazy.Regexp(
	`(?i)(?:hit|reached) (?:[\w-]+ ){1,3}(?:usage limit|spend cap)|usage limit reached|^quota exceeded|` +
		`exceeded your current (?:token )?quota|insufficient[ _](?:quota|balance)|credit balance|out of credits|no credits remaining`,
)

// quotaError returns an error if a program's message says that a quota is spent, and otherwise nil.
func quotaError(message string) error {
	if !quotaPattern().MatchString(message) {
		return nil
	}
	return &llm.QuotaError{Cause: shortLine(message), Resets: llm.StatedReset(message, time.Now())}
}
