package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/store"
)

// sourceFlags say what is tested and what its steps are given.
type sourceFlags struct {
	repos, paths, env, secrets []string
	notes                      string
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.repos, "repo", nil, "a git `URL`, with an optional #branch, #tag or #commit; may be repeated")
	flags.StringArrayVar(&f.paths, "path", nil, "a local `DIR`, tested in place; may be repeated")
	flags.StringArrayVar(&f.env, "env", nil, "give steps a variable, as `K=V`; K alone takes its present value")
	flags.StringArrayVar(&f.secrets, "secret", nil,
		"give steps the variable `NAME`, read at each run, never stored, always masked")
	flags.StringVar(&f.notes, "notes", "", "`TEXT` that every step is given")
	// This comes first, since a secret with a space in it also leaves a stray argument, which an error would repeat.
	cmd.Args = cobra.MatchAll(f.checkNames, cmd.Args)
}

// checkNames refuses a secret's value that was given where a name belongs.
func (f *sourceFlags) checkNames(*cobra.Command, []string) (err error) {
	for _, name := range f.secrets {
		err = cmp.Or(err, project.CheckSecretName(name))
	}
	for _, pair := range f.env {
		if name, value, given := strings.Cut(pair, "="); given {
			err = cmp.Or(err, project.CheckAssignment(name, value))
		} else {
			err = cmp.Or(err, project.CheckSecretName(name))
		}
	}
	return err
}

// apply lays the flags over p. Repositories are replaced as a set; variables are added.
func (f *sourceFlags) apply(cmd *cobra.Command, p *store.Project) error {
	if len(f.repos)+len(f.paths) > 0 {
		p.Repos = nil
	}
	for _, spec := range f.repos {
		p.Repos = append(p.Repos, project.RemoteRepo(spec))
	}
	for _, dir := range f.paths {
		p.Repos = append(p.Repos, project.LocalRepo(dir))
	}
	if p.Env == nil {
		p.Env = map[string]string{}
	}
	for _, pair := range f.env {
		name, value, given := strings.Cut(pair, "=")
		if !given {
			value, given = os.LookupEnv(name)
			if !given {
				return app.BadInputf("--env %s has no value and is not set; write --env %[1]s=value", name)
			}
		}
		p.Env[name] = value
	}
	p.Secrets = append(p.Secrets, f.secrets...)
	if cmd.Flags().Changed("notes") {
		p.Notes = f.notes
	}
	return nil
}

// planFlags give a plan in plain words, or a flow file.
type planFlags struct{ text, file string }

func (f *planFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.text, "flow", "", "the plan, as `TEXT` in plain words")
	cmd.Flags().StringVar(&f.file, "flow-file", "", "a `FILE` with the plan or with a flow; - is standard input")
	cmd.MarkFlagsMutuallyExclusive("flow", "flow-file")
}

func (f *planFlags) read(ctx context.Context, std *streams) (plan string, parsed *flow.Flow, err error) {
	if f.file == "" {
		return f.text, nil, nil
	}
	return readPlanOrFlow(ctx, std, f.file)
}
