package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
)

// variantCounts counts the addresses that differ from one path only by their query.
type variantCounts struct{ sampled, leftOut int }

// addToSample reports whether a link to r is followed, and takes a query variant into the sample if there is room.
// Sorting and filtering can give one page endless addresses.
func (c *crawler) addToSample(r *resource) bool {
	if r.state != notRequested || r.inSample || !c.scope.crawls(r.url) || r.url.Resource() == r.url.Path() {
		return true
	}
	counts := c.variants[r.url.Path()]
	switch {
	case r.leftOut:
	case counts.sampled < c.options.Settings.MaxQueryVariants:
		r.inSample = true
		counts.sampled++
	default:
		r.leftOut = true
		counts.leftOut++
	}
	c.variants[r.url.Path()] = counts
	return r.inSample
}

// sampleEarlier puts the addresses of open findings in the sample, so that these are checked again.
func (c *crawler) sampleEarlier() {
	for _, f := range c.options.Earlier {
		for _, address := range []string{f.Page, f.Target} {
			if !strings.Contains(address, "?") {
				continue
			}
			if u, err := weburl.Parse(address); err == nil && c.scope.crawls(u) && u.Resource() != u.Path() {
				c.addToSample(c.resource(u))
			}
		}
	}
}

// samplingNotice says what was left out; "" if nothing was.
func (c *crawler) samplingNotice() string {
	paths := slices.SortedFunc(maps.Keys(c.variants), func(a, b string) int {
		return cmp.Or(c.variants[b].leftOut-c.variants[a].leftOut, strings.Compare(a, b))
	})
	var named []string
	left := 0
	for _, path := range paths {
		if c.variants[path].leftOut > 0 {
			named = append(named, quote(path))
			left += c.variants[path].leftOut
		}
	}
	if left == 0 {
		return ""
	}
	return fmt.Sprintf("Query variants were sampled, %d for each path (max_query_variants): %s of %s went unchecked.",
		c.options.Settings.MaxQueryVariants, text.Count(left, "other"), strings.Join(text.FirstFew(named, 3), ", "))
}
