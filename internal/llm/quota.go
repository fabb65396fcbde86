package llm

import (
	"cmp"
	"time"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// QuotaError means that an account has spent its credit or its usage limit, so
// that a short wait will not help. A run that meets one stops, and can be resumed.
type QuotaError struct {
	// Cause says whose quota it is, in the server's or the program's own words.
	Cause string
	// Resets is zero if the time is not known.
	Resets time.Time
}

func (e *QuotaError) Error() string {
	if e.Resets.IsZero() {
		return "the quota is spent (" + e.Cause + "); add credit to the account, or wait until its limit resets"
	}
	return "the quota is spent (" + e.Cause + "); it resets at " + e.Resets.Local().Format("15:04 MST on 2 January")
}

var (
	anthropicReset = lazy.Regexp(`\d{4}-\d\d-\d\d at \d\d:\d\d UTC`)
	codexReset     = lazy.Regexp(`(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
)

// StatedReset is the time at which a message says that a quota comes back, or zero.
func StatedReset(message string, now time.Time) time.Time {
	if resets, err := time.Parse("2006-01-02 at 15:04 MST", anthropicReset().FindString(message)); err == nil {
		return resets
	}
	match := codexReset().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	// Codex leaves out the date if it is today's.
	day := cmp.Or(match[1]+match[2], now.Format("Jan 2, 2006"))
	resets, _ := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+match[3], now.Location())
	return resets
}
