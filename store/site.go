package store

// SiteSettings says how to check a project's live site.
type SiteSettings struct {
	URL string `yaml:"url" json:"url"`
}
