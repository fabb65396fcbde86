package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/store"
)

// fixSettingFlags are the flags of `fix set`.
type fixSettingFlags struct {
	store.FixSettings
	auto string
}

func (f *fixSettingFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Repo, "repo", "", "the `NAME` of the repository to fix (default: the first)")
	flags.StringArrayVar(&f.Allow, "allow", nil,
		"a folder, file or `GLOB` that a fix may change; repeat it to give the whole list")
	flags.StringVar(&f.Setup, "setup", "", "the `COMMAND` that prepares a fresh worktree")
	flags.StringVar(&f.Gate, "gate", "", "the `COMMAND` that a change must pass")
	flags.StringVar(&f.Branch, "branch", "", "the `BRANCH` that takes the commits (default "+fixer.DefaultBranch+")")
	flags.StringVar(&f.Base, "base", "", "the `BRANCH` that it follows (default: the one checked out now)")
	flags.StringVar(&f.Publish, "publish", "", "a `COMMAND` to run after each commit, outside the sandbox")
	flags.StringVar(&f.auto, "auto", "", "switch auto-fix `on|off`")
	cmd.MarkFlagsOneRequired("repo", "allow", "setup", "gate", "branch", "base", "publish", "auto")
}

// apply returns s with the flags that were given laid over it.
func (f *fixSettingFlags) apply(cmd *cobra.Command, s store.FixSettings) (store.FixSettings, error) {
	flags := cmd.Flags()
	if flags.Changed("repo") && f.Repo != s.Repo {
		s.Base = "" // It named a branch of the other repository.
	}
	fields := map[string]*string{
		"repo": &s.Repo, "setup": &s.Setup, "gate": &s.Gate, "branch": &s.Branch, "base": &s.Base, "publish": &s.Publish,
	}
	for name, field := range fields {
		if flags.Changed(name) {
			*field = flags.Lookup(name).Value.String()
		}
	}
	if flags.Changed("allow") {
		s.Allow = f.Allow
	}
	if flags.Changed("auto") {
		s.AutoOff = strings.EqualFold(f.auto, "off")
		if !s.AutoOff && !strings.EqualFold(f.auto, "on") {
			return s, app.BadInputf("--auto is on or off, not %q", f.auto)
		}
	}
	return s, nil
}
