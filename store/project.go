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
	//
	// Deprecated: only the demo set it, and its project is now known by its Origin.
	NoFollowUp bool `json:"no_follow_up,omitempty"`

	// Suite marks a project that only holds the history of the suite in the folder Origin.
	Suite bool `json:"suite,omitempty"`
	// FirstVariables is a digest of the variables that a one-shot project was first run with. Runs with others
	// are kept apart.
	FirstVariables string `json:"first_variables,omitempty"`
	// File is set while the project stands for one flow file. It is never stored.
	File *FlowFile `json:"file,omitempty"`

	Site *SiteSettings `json:"site,omitempty"`
	Fix  *FixSettings  `json:"fix,omitempty"`
}

// FlowFile is a flow that lives in a file, as it is run in one environment.
type FlowFile struct {
	// Path is the flow's file, which may not exist yet if Plan, the file of its plan, does.
	Path string `json:"path"`
	Plan string `json:"plan,omitempty"`
	// SuiteFile and Name are empty outside a suite.
	SuiteFile string `json:"suite_file,omitempty"`
	Name      string `json:"name,omitempty"`
	// Scope is what the ids of its findings are derived from; empty means the project's id.
	Scope string `json:"scope,omitempty"`

	Environment string `json:"environment,omitempty"`
	Overrides   string `json:"overrides,omitempty"`
	// Services, Setup and Teardown are the suite's, and go around the flow's own.
	Services []flow.Service `json:"services,omitempty"`
	Setup    []flow.Step    `json:"setup,omitempty"`
	Teardown []flow.Step    `json:"teardown,omitempty"`
	Known    []Known        `json:"known,omitempty"`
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
	// Source is the file's bytes, for a flow that was read from one.
	Source string `json:"-"`
}

// ChatEntry is one exchange in a project's flow-editing chat.
type ChatEntry struct {
	Time        time.Time `json:"time"`
	Instruction string    `json:"instruction"`
	Summary     string    `json:"summary"`
	Accepted    bool      `json:"accepted"`
}
