package store

// seenPagesBucket holds a sample of the pages that the last whole check of a site read.
const seenPagesBucket bucket = "seen_pages" // project/view

// SeenPage is a page that a site check read.
type SeenPage struct {
	URL string `json:"url"`
	// TitleDigest shows whether the title has changed.
	TitleDigest string `json:"title_digest"`
	// Unique means that no other address gave the same page.
	Unique bool `json:"unique,omitempty"`
}

// SeenPages returns what SaveSeenPages last stored for this view of the project's site, if anything.
func (s *Store) SeenPages(projectID, view string) ([]SeenPage, error) {
	return viewValue(s, func(t txn) (pages []SeenPage, err error) {
		_, err = t.get(seenPagesBucket, projectID+"/"+view, &pages)
		return pages, err
	})
}

// SaveSeenPages replaces the pages of one view. A view is a name for checks that should see the same pages.
func (s *Store) SaveSeenPages(projectID, view string, pages []SeenPage) error {
	return s.update(func(t txn) error { return t.put(seenPagesBucket, projectID+"/"+view, pages) })
}
