// Package config resolves settings: the environment, then config.yaml.
// Commands apply their flags on top.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/yamlfile"
)

const maxFileSize = 1 << 20

// Settings is everything a user can set outside a project.
type Settings struct {
	DataDir   string `yaml:"-"`
	ConfigDir string `yaml:"-"`

	Coder  string           `yaml:"coder"`
	Coders map[string]Coder `yaml:"coders"`

	Supervisor `yaml:",inline"`
	// Judge holds what differs for the model that judges.
	Judge Supervisor `yaml:"judge"`

	Prices   map[string]cost.Price `yaml:"prices"`
	Sandbox  Sandbox               `yaml:"sandbox"`
	Timeouts Timeouts              `yaml:"timeouts"`
}

// Coder tunes one coding agent.
type Coder struct {
	CLI      string   `yaml:"cli"`
	Model    string   `yaml:"model"`
	MaxTurns int      `yaml:"max_turns"`
	Args     []string `yaml:"args"`
	// Subscription withholds the API keys in the environment, which the program would prefer.
	Subscription bool `yaml:"subscription"`
}

// Sandbox widens what steps may touch.
type Sandbox struct {
	// Writable lists caches that steps may write, beside the default ones.
	Writable []string `yaml:"writable"`
	// PassEnv lists variables that steps inherit, beside the default ones.
	PassEnv []string `yaml:"pass_env"`
}

// Timeouts bound each thing that proctor waits for.
type Timeouts struct {
	Silence time.Duration `yaml:"silence"`
	Step    time.Duration `yaml:"step"`
	Check   time.Duration `yaml:"check"`
	Service time.Duration `yaml:"service"`
	Model   time.Duration `yaml:"model"`
}

// cliVariables maps each outside coder to the variable that holds its path.
var cliVariables = map[string]string{
	"claude-code": "PROCTOR_CLAUDE_CLI",
	"codex":       "PROCTOR_CODEX_CLI",
	"kimi":        "PROCTOR_KIMI_CLI",
}

// Default returns the settings that hold when nothing is configured.
func Default() Settings {
	return Settings{Timeouts: Timeouts{
		// Longer than the longest command that an agent's shell tool allows.
		Silence: 11 * time.Minute,
		Step:    30 * time.Minute,
		Check:   5 * time.Minute,
		Service: 10 * time.Minute,
		Model:   5 * time.Minute,
	}}
}

// Load reads config.yaml, if there is one, and lays the environment over it.
func Load() (Settings, error) {
	s := Default()
	var err error
	s.ConfigDir, err = xdgDir("XDG_CONFIG_HOME", ".config")
	if err != nil {
		return s, err
	}
	s.DataDir = os.Getenv("PROCTOR_DATA_DIR")
	if s.DataDir == "" {
		s.DataDir, err = xdgDir("XDG_DATA_HOME", ".local/share")
		if err != nil {
			return s, err
		}
	}
	s.DataDir, err = filepath.Abs(s.DataDir)
	if err != nil {
		return s, err
	}
	if err := s.readFile(); err != nil {
		return s, err
	}
	s.applyEnvironment()
	for i, dir := range s.Sandbox.Writable {
		s.Sandbox.Writable[i] = disk.ExpandHome(os.Getenv("HOME"), dir)
	}
	return s, nil
}

// File is the path of config.yaml, whether or not it exists.
func (s *Settings) File() string { return filepath.Join(s.ConfigDir, "config.yaml") }

func (s *Settings) readFile() error {
	source, err := text.ReadFile(s.File(), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := yamlfile.Decode(source, s); err != nil {
		return fmt.Errorf("%s: %w", s.File(), err)
	}
	if err := s.check(); err != nil {
		return fmt.Errorf("%s: %w", s.File(), err)
	}
	return nil
}

func (s *Settings) check() error {
	if t := s.Timeouts; min(t.Silence, t.Step, t.Check, t.Service, t.Model) <= 0 {
		return errors.New("each timeout must be above zero, such as 90s or 10m")
	}
	for model, price := range s.Prices {
		if min(price.Input, price.Output, price.Cached, price.CacheWrite) < 0 {
			return fmt.Errorf("the price of %s is negative; give dollars per million tokens", model)
		}
	}
	for _, dir := range s.Sandbox.Writable {
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~/") {
			return fmt.Errorf("sandbox.writable has %q; give an absolute path, or one that starts with ~/", dir)
		}
	}
	return nil
}

func (s *Settings) applyEnvironment() {
	s.Coder = cmp.Or(os.Getenv("PROCTOR_CODER"), s.Coder)
	s.applyModelVariables()
	if s.Coders == nil {
		s.Coders = map[string]Coder{}
	}
	for name, variable := range cliVariables {
		if path := os.Getenv(variable); path != "" {
			coder := s.Coders[name]
			coder.CLI = path
			s.Coders[name] = coder
		}
	}
}

func xdgDir(variable, underHome string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "proctor"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot find proctor's folders: set HOME or %s", variable)
	}
	return filepath.Join(home, underHome, "proctor"), nil
}
