package llm

import "time"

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
