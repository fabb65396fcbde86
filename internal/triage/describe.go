package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/store"
)

func countRequests(r *store.TriageRequest) string {
	if r.Requests > 1 {
		return fmt.Sprint(r.Requests, " requests")
	}
	return "one request"
}

// Question returns the question that asks the user to approve the stage.
func (s *Stage) Question() string {
	switch r := s.Triage.Request; {
	case r == nil:
		return "Apply this diff, and allow these commands?"
	case r.Requests > 1:
		return "Send these " + countRequests(r) + "?"
	default:
		return "Send this request?"
	}
}

// DescribeCaps says what bounds the requests of one approval.
func DescribeCaps(r *store.TriageRequest) string {
	each, inAll := "", ""
	if r.Requests > 1 {
		each, inAll = " each", " in all"
	}
	switch count := countRequests(r); {
	case r.Program != "" && r.Requests > 1 && r.MaxCost > 0:
		return fmt.Sprintf("%s, and none starts after $%g is spent; %s limits each reply itself", count, r.MaxCost, r.Program)
	case r.Program != "":
		return fmt.Sprintf("%s; no dollar cap, and %s limits the reply itself", count, r.Program)
	case !r.Priced:
		return fmt.Sprintf("%s, %d tokens out%s; no dollar cap without a price", count, r.MaxOutput, each)
	default:
		return fmt.Sprintf("%s, %d tokens out%s, $%g%s", count, r.MaxOutput, each, r.MaxCost, inAll)
	}
}

// DescribeHash says what the hash covers. It is empty when that is simply the bytes that are sent.
func DescribeHash(r *store.TriageRequest) string {
	if r.Program == "" {
		return ""
	}
	return "covers what proctor hands to " + r.Program + ", which adds its own instructions"
}

// DescribeOmissions counts, by kind, what a request leaves out.
func DescribeOmissions(r *store.TriageRequest) string {
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(r.Omissions)) {
		counts = append(counts, fmt.Sprintf("%s: %d", kind, r.Omissions[kind]))
	}
	return cmp.Or(strings.Join(counts, ", "), "nothing")
}
