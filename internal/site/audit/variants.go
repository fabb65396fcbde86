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

// variants counts the addresses that differ from one path only by their query.
type variants struct{ taken, left int }

// sampled reports whether a link to r is followed. Sorting and filtering make endless addresses for one page.
func (c *crawler) sampled(r *resource) bool {
	if r.state != unseen || r.admitted || !c.scope.crawls(r.url) || r.url.Resource() == r.url.Path() {
		return true
	}
	counts := c.variants[r.url.Path()]
	switch {
	case r.leftOut:
	case counts.taken < c.plan.Settings.MaxQueryVariants:
		r.admitted = true
		counts.taken++
	default:
		r.leftOut = true
		counts.left++
	}
	c.variants[r.url.Path()] = counts
	return r.admitted
}

// sampleEarlier puts the addresses of open findings in the sample, so that these are checked again.
func (c *crawler) sampleEarlier() {
	for _, f := range c.plan.Earlier {
		for _, address := range []string{f.Page, f.Target} {
			if !strings.Contains(address, "?") {
				continue
			}
			if u, err := weburl.Parse(address); err == nil && c.scope.crawls(u) && u.Resource() != u.Path() {
				c.sampled(c.resource(u))
			}
		}
	}
}

// samplingNotice says what was left out; "" if nothing was.
func (c *crawler) samplingNotice() string {
	paths := slices.SortedFunc(maps.Keys(c.variants), func(a, b string) int {
		return cmp.Or(c.variants[b].left-c.variants[a].left, strings.Compare(a, b))
	})
	var named []string
	left := 0
	for _, path := range paths {
		if c.variants[path].left > 0 {
			named, left = append(named, quote(path)), left+c.variants[path].left
		}
	}
	if left == 0 {
		return ""
	}
	return fmt.Sprintf("Query variants were sampled, %d for each path (max_query_variants): %s of %s went unchecked.",
		c.plan.Settings.MaxQueryVariants, text.Count(left, "other"), strings.Join(text.Few(named, 3), ", "))
}
