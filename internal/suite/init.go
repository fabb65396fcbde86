package suite

import (
	"cmp"
	"embed"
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
	// CI is github, gitlab or none. If it is empty, Init chooses by the files in the repository.
	CI string
	// From, if set, is the project whose flow, plan and variables are copied into the suite.
	From *store.Project
}

// InitResult lists the files that Init wrote, relative to the repository's root, and what is left for the user to do.
type InitResult struct{ Files, Notices []string }

// initializer collects the files of a new suite before any is written.
type initializer struct {
	InitResult
	*Suite
	files   map[string]string
	env     map[string]string
	secrets []string
}

// Init creates a suite, or adds a project's flow to one. It overwrites nothing.
func Init(a *app.App, o InitOptions) (InitResult, error) {
	if !slices.Contains([]string{"", "github", "gitlab", "none"}, o.CI) {
		return InitResult{}, app.BadInputf("--ci must be github, gitlab or none, not %q", o.CI)
	}
	if err := os.MkdirAll(o.Dir, 0o777); err != nil {
		return InitResult{}, app.BadInputf("cannot make the suite's folder: %w", err)
	}
	existing, err := Load(o.Dir)
	if err != nil {
		return InitResult{}, err
	}
	if existing.File != "" && o.From == nil {
		return InitResult{},
			app.BadInputf("%s is a suite already; run it with `proctor test`, or add a project's flow to it with --from PROJECT",
				existing.Relative(existing.Dir))
	}
	s := &initializer{
		Suite: existing, files: map[string]string{}, env: map[string]string{"APP_URL": "http://localhost:3000"},
	}
	if entries, _, _ := s.Entries(); o.From != nil {
		err = s.importProject(a, *o.From)
	} else if len(entries) == 0 {
		smoke, _ := starter.ReadFile("starter/smoke.flow.yaml")
		s.files[filepath.Join(s.Dir, "smoke"+flowSuffix)] = string(smoke)
	}
	if err != nil {
		return InitResult{}, err
	}
	if s.File == "" {
		s.files[filepath.Join(s.Dir, FileName)] = s.renderTemplate("proctor.yaml.txt")
		s.addCI(o.CI)
	} else if len(s.env)+len(s.secrets) > 0 {
		s.notify("See that %s has the project's variables, %s, and its secrets, %s.",
			s.Relative(s.File), inlineYAML(s.env), inlineYAML(s.secrets))
	}
	err = s.write()
	return s.InitResult, err
}

func (s *initializer) notify(format string, args ...any) {
	s.Notices = append(s.Notices, fmt.Sprintf(format, args...))
}

var notInFileName = lazy.Regexp(`[^\pL\pN_-]+`)

func (s *initializer) importProject(a *app.App, p store.Project) error {
	revision, err := project.Flow(a, p)
	if err != nil {
		return err
	}
	f := revision.Flow
	if p.Notes != "" {
		f.Notes = append(f.Notes, flow.Note{Kind: "note", Title: "Project notes", Text: p.Notes})
	}
	stem := filepath.Join(s.Dir,
		cmp.Or(strings.Trim(notInFileName().ReplaceAllString(filepath.Base(p.Name), "-"), "-"), "flow"))
	if p.Plan != "" {
		f.FromPlan = project.PlanDigest(p.Plan)
		s.files[stem+".plan.txt"] = strings.TrimSpace(p.Plan) + "\n"
	}
	s.files[stem+flowSuffix] = f.YAML()
	s.env = map[string]string{}
	s.secrets = slices.Concat(p.Secrets, slices.Sorted(maps.Keys(a.PlanSecrets(p))))
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if value := p.Env[name]; redact.SecretVariable(name, value) || a.Masker(p).Mask(value) != value {
			s.secrets = append(s.secrets, name)
		} else {
			s.env[name] = value
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(s.env)), s.secrets) {
		if isReservedVariable(name) {
			s.notify("A suite cannot set %s; give it on the command line.", name)
			delete(s.env, name)
		}
	}
	s.secrets = slices.DeleteFunc(s.secrets, isReservedVariable)
	if len(s.secrets) > 0 {
		s.notify("No credential was written. Export %s before a run.", strings.Join(s.secrets, ", "))
	}
	isOtherRepo := func(r store.Repo) bool {
		path, _ := resolvePath(r.Path)
		return r.URL != "" || path != s.Root
	}
	if slices.ContainsFunc(p.Repos, isOtherRepo) {
		s.notify("A suite tests the repository that it is in. Give the project's others with --repo or --path.")
	}
	s.notify("Project %s stays, with its runs and findings; `proctor project rm %s` deletes it.",
		p.Name, text.ShellWord(p.Name))
	return nil
}

func (s *initializer) addCI(kind string) {
	gitlab := filepath.Join(s.Root, ".gitlab-ci.yml")
	_, err := os.Stat(gitlab)
	hasGitLab := err == nil
	path := filepath.Join(s.Root, ".github", "workflows", "proctor.yml")
	source := "github.yml.txt"
	switch {
	case kind == "none":
		return
	case hasGitLab && kind != "github":
		path = filepath.Join(s.Dir, "gitlab-ci.yml")
		source = "gitlab.yml.txt"
		s.notify("Add \"include: %s\" to .gitlab-ci.yml.", s.Relative(path))
	case kind == "gitlab":
		path, source = gitlab, "gitlab.yml.txt"
	}
	if _, err := os.Lstat(path); err == nil {
		s.notify("%s exists, and was left as it is.", s.Relative(path))
		return
	}
	s.files[path] = s.renderTemplate(source)
}

func (s *initializer) renderTemplate(name string) string {
	var out strings.Builder
	err := template.Must(template.ParseFS(starter, "starter/"+name)).Execute(&out, struct {
		Name, Dir, Env, Secrets string
		SecretNames             []string
	}{
		inlineYAML(filepath.Base(s.Root)), text.ShellWord(s.Relative(s.Dir)),
		inlineYAML(s.env), inlineYAML(s.secrets), s.secrets,
	})
	if err != nil {
		panic(err) // The templates are embedded, so an error is a bug.
	}
	return out.String()
}

// inlineYAML encodes a value as YAML on one line, so that it can follow a key.
func inlineYAML(value any) string {
	var node yaml.Node
	_ = node.Encode(value) // Only strings and collections of them are passed, which always encode.
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	encoded, _ := yaml.Marshal(&node)
	return strings.TrimSpace(string(encoded))
}

func (s *initializer) write() error {
	paths := slices.Sorted(maps.Keys(s.files))
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return app.BadInputf("%s exists, so nothing was written; move it aside, or choose another folder", s.Relative(path))
		}
	}
	for _, path := range paths {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(s.files[path]), 0o666); err != nil {
			return err
		}
		s.Files = append(s.Files, s.Relative(path))
	}
	return nil
}
