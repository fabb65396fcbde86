package audit

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// cacheBuster matches a Unix time in a query, alone or under a name that such times have.
var cacheBuster = lazy.Regexp(
	`([?&](?:(?:_|t|ts|time|timestamp|v|ver|version|cb|cache|nocache)=)?)[12]\d{9}(?:\d{3})?\b`,
)

// withoutTimestamp makes the addresses in s the same in every check, where a page adds the time to defeat caches.
func withoutTimestamp(s string) string {
	if !strings.Contains(s, "?") {
		return s
	}
	return cacheBuster().ReplaceAllString(s, "${1}TIME")
}

// withStableTarget keeps a finding from being fixed and new again in each check. One that is already stored with its
// time stays as it is, since it may be ignored.
func (au *auditor) withStableTarget(f draft) draft {
	target := withoutTimestamp(f.target)
	if target == f.target {
		return f
	}
	if au.earlierWithTime == nil {
		au.earlierWithTime = map[string]bool{}
		for _, earlier := range au.options.Earlier {
			if withoutTimestamp(earlier.Target) != earlier.Target {
				au.earlierWithTime[earlier.Target] = true
			}
		}
	}
	if !au.earlierWithTime[f.target] {
		f.target = target
		f.title = withoutTimestamp(f.title)
		f.hint = withoutTimestamp(f.hint)
	}
	return f
}
