package suite

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

//go:embed starter
var starter embed.FS

// InitOptions says what Init makes.
type InitOptions struct {
	Dir string
	// CI is github, gitlab or none; empty chooses by what the repository has.
	CI string
	// From, if set, is the project whose flow, plan and variables the suite takes.
	From *store.Project
}

// Made says what Init wrote, from the repository's root, and what is left for the user.
type Made struct{ Files, Notices []string }

// start is a suite that is being made.
type start struct {
	Made
	*Suite
	files   map[string]string
	env     map[string]string
	secrets []string
}

// Init starts a suite, or adds a project's flow to one. It overwrites nothing.
func Init(a *app.App, o InitOptions) (Made, error) {
	if !slices.Contains([]string{"", "github", "gitlab", "none"}, o.CI) {
		return Made{}, app.BadInputf("--ci must be github, gitlab or none, not %q", o.CI)
	}
	if err := os.MkdirAll(o.Dir, 0o777); err != nil {
		return Made{}, app.BadInputf("cannot make the suite's folder: %w", err)
	}
	existing, err := Load(o.Dir)
	if err != nil {
		return Made{}, err
	}
	if existing.File != "" && o.From == nil {
		return Made{}, app.BadInputf("%s is a suite already; run it with `proctor test`, or add a project's flow to it with --from PROJECT", existing.Relative(existing.Dir))
	}
	s := &start{Suite: existing, files: map[string]string{}, env: map[string]string{"APP_URL": "http://localhost:3000"}}
	if entries, _, _ := s.Entries(); o.From != nil {
		err = s.takeProject(a, *o.From)
	} else if len(entries) == 0 {
		smoke, _ := starter.ReadFile("starter/smoke.flow.yaml")
		s.files[filepath.Join(s.Dir, "smoke"+flowSuffix)] = string(smoke)
	}
	if err != nil {
		return Made{}, err
	}
	if s.File == "" {
		s.files[filepath.Join(s.Dir, FileName)] = s.fill("proctor.yaml.txt")
		s.addCI(o.CI)
	} else if len(s.env)+len(s.secrets) > 0 {
		s.notify("See that %s has the project's variables, %s, and its secrets, %s.", s.Relative(s.File), oneLine(s.env), oneLine(s.secrets))
	}
	err = s.write()
	return s.Made, err
}

func (s *start) notify(format string, args ...any) {
	s.Notices = append(s.Notices, fmt.Sprintf(format, args...))
}

var notInFileName = lazy.Regexp(`[^\pL\pN_-]+`)

func (s *start) takeProject(a *app.App, p store.Project) error {
	revision, err := project.Flow(a, p)
	if err != nil {
		return err
	}
	f := revision.Flow
	if p.Notes != "" {
		f.Notes = append(f.Notes, flow.Note{Kind: "note", Title: "Project notes", Text: p.Notes})
	}
	stem := filepath.Join(s.Dir, cmp.Or(strings.Trim(notInFileName().ReplaceAllString(filepath.Base(p.Name), "-"), "-"), "flow"))
	if p.Plan != "" {
		f.FromPlan, s.files[stem+".plan.txt"] = project.PlanDigest(p.Plan), strings.TrimSpace(p.Plan)+"\n"
	}
	s.files[stem+flowSuffix] = f.YAML()
	s.env, s.secrets = map[string]string{}, slices.Concat(p.Secrets, slices.Sorted(maps.Keys(a.PlanSecrets(p))))
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if value := p.Env[name]; redact.SecretVariable(name, value) || a.Masker(p).Mask(value) != value {
			s.secrets = append(s.secrets, name)
		} else {
			s.env[name] = value
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(s.env)), s.secrets) {
		if steers(name) {
			s.notify("A suite cannot set %s; give it on the command line.", name)
			delete(s.env, name)
		}
	}
	if s.secrets = slices.DeleteFunc(s.secrets, steers); len(s.secrets) > 0 {
		s.notify("No credential was written. Export %s before a run.", strings.Join(s.secrets, ", "))
	}
	if slices.ContainsFunc(p.Repos, func(r store.Repo) bool { path, _ := resolve(r.Path); return r.URL != "" || path != s.Root }) {
		s.notify("A suite tests the repository that it is in. Give the project's others with --repo or --path.")
	}
	s.notify("Project %s stays, with its runs and findings; `proctor project rm %s` deletes it.", p.Name, text.ShellWord(p.Name))
	return nil
}

func (s *start) addCI(kind string) {
	gitlab := filepath.Join(s.Root, ".gitlab-ci.yml")
	_, noGitLab := os.Stat(gitlab)
	path, source := filepath.Join(s.Root, ".github", "workflows", "proctor.yml"), "github.yml.txt"
	switch {
	case kind == "none":
		return
	case noGitLab == nil && kind != "github":
		path, source = filepath.Join(s.Dir, "gitlab-ci.yml"), "gitlab.yml.txt"
		s.notify("Add \"include: %s\" to .gitlab-ci.yml.", s.Relative(path))
	case kind == "gitlab":
		path, source = gitlab, "gitlab.yml.txt"
	}
	if _, err := os.Lstat(path); err == nil {
		s.notify("%s exists, and was left as it is.", s.Relative(path))
		return
	}
	s.files[path] = s.fill(source)
}

func (s *start) fill(name string) string {
	var out strings.Builder
	err := template.Must(template.ParseFS(starter, "starter/"+name)).Execute(&out, struct {
		Name, Dir, Env, Secrets string
		SecretNames             []string
	}{oneLine(filepath.Base(s.Root)), text.ShellWord(s.Relative(s.Dir)), oneLine(s.env), oneLine(s.secrets), s.secrets})
	if err != nil {
		panic(err) // The templates are ours.
	}
	return out.String()
}

// oneLine gives a value as YAML that can follow a key.
func oneLine(value any) string {
	var node yaml.Node
	_ = node.Encode(value) // Only texts and collections of them are given.
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	encoded, _ := yaml.Marshal(&node)
	return strings.TrimSpace(string(encoded))
}

func (s *start) write() error {
	paths := slices.Sorted(maps.Keys(s.files))
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return app.BadInputf("%s exists, so nothing was written; move it aside, or choose another folder", s.Relative(path))
		}
	}
	for _, path := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(s.files[path]), 0o666)); err != nil {
			return err
		}
		s.Files = append(s.Files, s.Relative(path))
	}
	return nil
}
