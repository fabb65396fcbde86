package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/store"
)

// DescribeCaps says what bounds a request.
func DescribeCaps(r *store.TriageRequest) string {
	if !r.Priced {
		return fmt.Sprintf("one request, %d tokens out; no dollar cap without a price", r.MaxOutput)
	}
	return fmt.Sprintf("one request, %d tokens out, $%g", r.MaxOutput, r.MaxCost)
}

// DescribeOmissions counts, by kind, what a request leaves out.
func DescribeOmissions(r *store.TriageRequest) string {
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(r.Omissions)) {
		counts = append(counts, fmt.Sprintf("%s: %d", kind, r.Omissions[kind]))
	}
	return cmp.Or(strings.Join(counts, ", "), "nothing")
}
