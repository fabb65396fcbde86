package config

import (
	"cmp"
	"os"
	"reflect"
)

// Supervisor names the model that generates, edits, judges, reports and diagnoses.
type Supervisor struct {
	Provider string `yaml:"provider"`
	Model    string `yaml:"model"`
	BaseURL  string `yaml:"base_url"`
	APIKey   string `yaml:"api_key"`
	// KeyVariable, if set, is the variable for APIKey in place of PROCTOR_API_KEY.
	KeyVariable string `yaml:"-"`
	// API is chat, responses or messages. Empty leaves the choice to the provider and the address.
	API string `yaml:"api"`
	// Headers go with each request. $NAME in a value stands for that variable.
	Headers map[string]string `yaml:"headers"`
	// HeaderLines holds more of them from the environment, one "Name: value" on a line.
	HeaderLines string `yaml:"-"`
	// ContextTokens overrides the model's known context size.
	ContextTokens int `yaml:"context_tokens"`
	// JSONSchema, when set, says whether to ask the server for structured output.
	JSONSchema *bool `yaml:"json_schema"`
	// Images set to false keeps screenshots from the model.
	Images *bool `yaml:"images"`
}

// HasOwnJudge reports whether anything is set for the judge alone.
func (s *Settings) HasOwnJudge() bool { return !reflect.ValueOf(s.Judge).IsZero() }

// ForJudge returns the settings with the judge as their supervisor. A judge at
// an endpoint of its own inherits only the ban on images, so that no key follows it there.
func (s *Settings) ForJudge() Settings {
	judging := *s
	if s.Judge.leaves(s.Supervisor) {
		judging.Supervisor = Supervisor{Images: s.Images}
	}
	judging.Supervisor = s.Judge.over(judging.Supervisor)
	if s.Judge.leaves(s.Supervisor) || s.Judge.APIKey != "" {
		judging.KeyVariable = "PROCTOR_JUDGE_API_KEY"
	}
	return judging
}

func (s *Settings) applyModelVariables() {
	supervisor := modelFromVariables("PROCTOR_")
	judge := modelFromVariables("PROCTOR_JUDGE_")
	// The file's key and models belong to the file's endpoint; they must not follow the environment elsewhere.
	if s.namesEndpoint() && supervisor.leaves(s.Supervisor) {
		s.Supervisor = Supervisor{Images: s.Images}
		if !s.Judge.namesEndpoint() {
			s.Judge = Supervisor{Images: s.Judge.Images}
		}
	}
	if judge.leaves(s.Judge) {
		s.Judge = Supervisor{Images: s.Judge.Images}
	}
	s.Supervisor, s.Judge = supervisor.over(s.Supervisor), judge.over(s.Judge)
}

func modelFromVariables(prefix string) Supervisor {
	return Supervisor{
		Provider: os.Getenv(prefix + "PROVIDER"), Model: os.Getenv(prefix + "MODEL"), BaseURL: os.Getenv(prefix + "BASE_URL"),
		APIKey: os.Getenv(prefix + "API_KEY"), API: os.Getenv(prefix + "API"),
		HeaderLines: os.Getenv(prefix + "CUSTOM_HEADERS"),
	}
}

func (s Supervisor) namesEndpoint() bool { return s.Provider != "" || s.BaseURL != "" }

// leaves reports whether s names another provider or address than base does.
func (s Supervisor) leaves(base Supervisor) bool {
	return s.Provider != "" && s.Provider != base.Provider || s.BaseURL != "" && s.BaseURL != base.BaseURL
}

// over fills what s leaves unset from base.
func (s Supervisor) over(base Supervisor) Supervisor {
	if s.Headers == nil {
		s.Headers = base.Headers
	}
	return Supervisor{
		Provider: cmp.Or(s.Provider, base.Provider),
		Model:    cmp.Or(s.Model, base.Model), BaseURL: cmp.Or(s.BaseURL, base.BaseURL),
		APIKey: cmp.Or(s.APIKey, base.APIKey), API: cmp.Or(s.API, base.API),
		Headers: s.Headers, HeaderLines: cmp.Or(s.HeaderLines, base.HeaderLines),
		ContextTokens: cmp.Or(s.ContextTokens, base.ContextTokens),
		JSONSchema:    cmp.Or(s.JSONSchema, base.JSONSchema), Images: cmp.Or(s.Images, base.Images),
	}
}
