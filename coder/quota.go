package coder

import (
	"regexp"
	"time"

	"github.com/proctor-qa/proctor/internal/llm"
)

// Codex and Kimi tell a spent quota from a passing rate limit only in words.
var quotaWords = regexp.MustCompile(`(?i)(?:hit|reached) (?:[\w-]+ ){1,3}(?:usage limit|spend cap)|usage limit reached|^quota exceeded|` +
	`exceeded your current (?:token )?quota|insufficient[ _](?:quota|balance)|credit balance|out of credits|no credits remaining`)

// spentQuota returns an error if a program's complaint is about a spent quota, and otherwise nil.
func spentQuota(complaint string) error {
	if !quotaWords.MatchString(complaint) {
		return nil
	}
	return &llm.QuotaError{Cause: brief(complaint), Resets: llm.StatedReset(complaint, time.Now())}
}
