package text

import "time"

// Duration formats a length of time for a person to read, such as 120ms, 4.2s or 3m5s.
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

// Elapsed formats the time from start to end. It returns "" unless both are set.
func Elapsed(start, end time.Time) string {
	if start.IsZero() || end.Before(start) {
		return ""
	}
	return Duration(end.Sub(start))
}
