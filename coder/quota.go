package coder

import (
	"regexp"
	"time"

	"github.com/proctor-qa/proctor/internal/llm"
)

// Codex and Kimi tell a spent quota from a passing rate limit only in words.
var (
	quotaWords = regexp.MustCompile(`(?i)(?:hit|reached) (?:[\w-]+ ){1,3}(?:usage limit|spend cap)|usage limit reached|^quota exceeded|` +
		`exceeded your current (?:token )?quota|insufficient[ _](?:quota|balance)|credit balance|out of credits|no credits remaining`)
	codexReset     = regexp.MustCompile(`(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
	anthropicReset = regexp.MustCompile(`regain access on (\d{4}-\d\d-\d\d at \d\d:\d\d) UTC`)
)

// spentQuota returns an error if a program's complaint is about a spent quota, and otherwise nil.
func spentQuota(complaint string) error {
	if !quotaWords.MatchString(complaint) {
		return nil
	}
	return &llm.QuotaError{Cause: brief(complaint), Resets: resetTime(complaint, time.Now())}
}

// resetTime is zero unless the complaint gives a time. Codex leaves out the date if it is today's.
func resetTime(complaint string, now time.Time) time.Time {
	var resets time.Time
	if match := anthropicReset.FindStringSubmatch(complaint); match != nil {
		resets, _ = time.Parse("2006-01-02 at 15:04", match[1])
	} else if match := codexReset.FindStringSubmatch(complaint); match != nil {
		day := match[1] + match[2]
		if day == "" {
			day = now.Format("Jan 2, 2006")
		}
		resets, _ = time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+match[3], now.Location())
	}
	return resets
}
