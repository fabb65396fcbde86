package store

// FixSettings says what a fix may change and what it must pass.
type FixSettings struct {
	Gate string `yaml:"gate" json:"gate,omitempty"`
}
