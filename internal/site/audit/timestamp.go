package audit

import (
	"strconv"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// recent is how near to now a time must be. An older one, such as a file's, is the same in the next check anyway.
const recent = time.Hour

// cacheBuster matches a Unix time in a query, alone or under a name that such times have.
var cacheBuster = lazy.Regexp(
	`([?&](?:(?:_|t|ts|time|timestamp|v|ver|version|cb|cache|nocache)=)?)(\d{10})(?:\d{3})?\b`,
)

// withoutTimestamp makes the addresses in s the same in every check, where a page adds the present time to
// defeat caches.
func withoutTimestamp(s string) string {
	if !strings.Contains(s, "?") {
		return s
	}
	return cacheBuster().ReplaceAllStringFunc(s, func(match string) string {
		parts := cacheBuster().FindStringSubmatch(match)
		seconds, _ := strconv.ParseInt(parts[2], 10, 64) // They are ten digits.
		if time.Since(time.Unix(seconds, 0)).Abs() > recent {
			return match
		}
		return parts[1] + "TIME"
	})
}
