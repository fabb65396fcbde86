package text

import "time"

// Duration gives a length of time as exactly as a person wants it: 120ms, 4.2s or 3m5s.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(time.Second / 10).String()
	default:
		return d.Round(time.Second).String()
	}
}

// Elapsed is the Duration of something that has both started and ended, and otherwise empty.
func Elapsed(start, end time.Time) string {
	if start.IsZero() || end.Before(start) {
		return ""
	}
	return Duration(end.Sub(start))
}
