package store

import (
	"time"

	"github.com/proctor-qa/proctor/flow"
)

// Project is something under test, with all that its runs need.
type Project struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// Origin is the file, folder or URL of a project that a one-shot command made.
	Origin string `json:"origin,omitempty"`

	Repos []Repo `json:"repos"`
	Coder string `json:"coder,omitempty"`
	// Plan is the plain text that the flow is generated from.
	Plan  string            `json:"plan,omitempty"`
	Notes string            `json:"notes,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	// Secrets are variable names; their values are read at each run and never stored.
	Secrets []string `json:"secrets,omitempty"`
	// NoFollowUp keeps the agent from looking into a pinned check that failed.
	NoFollowUp bool `json:"no_follow_up,omitempty"`

	Site *SiteSettings `json:"site,omitempty"`
	Fix  *FixSettings  `json:"fix,omitempty"`
}

// Repo is a git URL that proctor clones, or a local folder that it uses in place.
type Repo struct {
	// Name is unique within the project.
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
}

// Revision is one version of a project's flow.
type Revision struct {
	Number  int       `json:"number"`
	Time    time.Time `json:"time"`
	Summary string    `json:"summary"`
	Flow    flow.Flow `json:"flow"`
}

// ChatEntry is one exchange in a project's flow-editing chat.
type ChatEntry struct {
	Time        time.Time `json:"time"`
	Instruction string    `json:"instruction"`
	Summary     string    `json:"summary"`
	Accepted    bool      `json:"accepted"`
}
