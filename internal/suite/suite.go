// Package suite reads and runs a folder of flows that a team keeps in git. The flows and settings are read from the
// files each time. The store holds only their history.
package suite

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

// FileName is the file that makes a folder a suite.
const FileName = "proctor.yaml"

// Suite is a folder of flows, with the settings from its file.
type Suite struct {
	// Dir is the suite's folder, and Root is the root of the repository under test. File is the suite's file, or
	// empty if it has none.
	Dir, Root, File string
	// Environments lists the environments' names in the file's order. The first is the default.
	Environments []string
	settings
	lines map[string]flow.Lines
}

// settings is the suite's file. Nothing in it may choose a provider or a coder, or loosen the sandbox.
type settings struct {
	Name            string                 `yaml:"name,omitempty"`
	Secrets         []string               `yaml:"secrets,omitempty"`
	EnvironmentsMap map[string]environment `yaml:"environments,omitempty"`
	Setup           []flow.Step            `yaml:"setup,omitempty"`
	Teardown        []flow.Step            `yaml:"teardown,omitempty"`
	Known           []store.Known          `yaml:"known,omitempty"`
}

type environment struct {
	Env      map[string]string `yaml:"env,omitempty"`
	Secrets  []string          `yaml:"secrets,omitempty"`
	Services []flow.Service    `yaml:"services,omitempty"`
}

// suiteFile returns dir's own suite file, in whatever letter case, or "".
func suiteFile(dir string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := strings.ToLower(entry.Name()); name == FileName || name == "proctor.yml" {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}

// FileIn returns the path of dir's suite file, which may not exist yet.
func FileIn(dir string) string { return cmp.Or(suiteFile(dir), filepath.Join(dir, FileName)) }

// repositoryRoot is the nearest folder at or above dir that git manages, or "".
func repositoryRoot(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// enclosingSuite returns the folder of the suite that contains dir, or "". It looks no higher than the root of dir's
// repository or, outside a repository, than the current folder.
func enclosingSuite(dir string) string {
	top := cmp.Or(repositoryRoot(dir), workingDir(dir))
	for ; ; dir = filepath.Dir(dir) {
		if suiteFile(dir) != "" {
			return dir
		}
		if dir == top || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// workingDir returns the current folder if dir is inside it, and otherwise dir.
func workingDir(dir string) string {
	here, _ := resolvePath(".")
	if disk.Within(here, dir) {
		return here
	}
	return dir
}

// resolvePath makes a path absolute, and resolves the links among its folders.
func resolvePath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// A file keeps its own name, even if it is a link.
	if info, err := os.Stat(absolute); err == nil && info.IsDir() {
		return filepath.EvalSymlinks(absolute)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(absolute))
	return filepath.Join(dir, filepath.Base(absolute)), err
}

// Find returns the folder of the suite that the user is in. Failing that, it looks up to two levels below the current
// folder and the repository's root. It returns "" if there is none.
func Find() string {
	here, err := resolvePath(".")
	if err != nil {
		return ""
	}
	if dir := enclosingSuite(here); dir != "" {
		return dir
	}
	root := repositoryRoot(here)
	for _, start := range slices.Compact([]string{here, cmp.Or(root, here)}) {
		if qa := filepath.Join(start, "qa"); suiteFile(qa) != "" {
			return qa
		}
		// Outside a repository, a folder below may be another project's.
		if root == "" {
			break
		}
		level := []string{start}
		for range 2 {
			level = foldersIn(level)
			if i := slices.IndexFunc(level, func(dir string) bool { return suiteFile(dir) != "" }); i >= 0 {
				return level[i]
			}
		}
	}
	return ""
}

func foldersIn(dirs []string) (folders []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.IsDir() && !isIgnoredName(entry.Name()) {
				folders = append(folders, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return folders
}

// isIgnoredName reports whether a file or folder is hidden or holds dependencies, and so is not searched for flows.
func isIgnoredName(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

// Load reads the suite in dir. A folder with no suite file is a suite with no settings.
func Load(dir string) (*Suite, error) {
	dir, err := resolvePath(dir)
	if err != nil {
		return nil, app.BadInput(err)
	}
	s := &Suite{Dir: dir, Root: cmp.Or(repositoryRoot(dir), workingDir(dir)), File: suiteFile(dir)}
	if s.File != "" {
		source, err := text.ReadFile(s.File, flow.MaxFileSize)
		if err != nil {
			return nil, app.BadInput(err)
		}
		if err := s.parse(source); err != nil {
			return nil, app.BadInputf("%s: %w", s.Relative(s.File), err)
		}
	}
	// Finding ids depend on the suite's name, so it never comes from the repository's folder, which differs between
	// clones.
	s.Name = text.Line(s.Name)
	if s.Name == "" && dir != s.Root {
		s.Name = filepath.Base(dir)
	}
	s.Name = cmp.Or(s.Name, "suite")
	return s, nil
}

// Relative returns a file's path from the root of the repository.
func (s *Suite) Relative(path string) string {
	if relative, ok := disk.Relative(s.Root, path); ok {
		return filepath.ToSlash(relative)
	}
	return path
}

var (
	variableName     = lazy.Regexp(`^[A-Za-z_]\w*$`)
	reservedVariable = lazy.Regexp(
		`(?i)^((PROCTOR|ANTHROPIC|CLAUDE|CODEX|OPENAI|AZURE_OPENAI|KIMI|LD|DYLD|XDG|SSL_CERT)_.*|PATH|HOME|SHELL|ENV|BASH_ENV|NODE_(OPTIONS|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)|(HTTPS?|ALL)_PROXY)$`,
	)
	findingID = lazy.Regexp(`^[0-9a-f]{12}$`)
)

// isReservedVariable reports whether a suite's file may not set or read this variable. Through it, a repository could
// choose the provider, read its key, or change what runs as the coder.
func isReservedVariable(name string) bool {
	return reservedVariable().MatchString(name) || slices.Contains(provider.KeyVariables(), name)
}

func (s *Suite) parse(source string) error {
	lines, err := yamlfile.DecodeLines(source, &s.settings)
	if err != nil {
		return err
	}
	s.Environments = environmentOrder(source, s.EnvironmentsMap)
	var problems yamlfile.Problems
	fail := func(line int, format string, args ...any) {
		problems = append(problems, yamlfile.Problem{Line: line, Message: fmt.Sprintf(format, args...)})
	}
	checkName := func(line int, name, flag string) {
		if err := project.CheckNotAValue(name); err != nil && flag == "--secret" {
			fail(line, "%v", err)
		} else if !variableName().MatchString(name) {
			fail(line, "this is not a variable's name; use letters, digits and underscores, and give a secret by its name alone")
		} else if isReservedVariable(name) {
			fail(line,
				"a suite cannot set or ask for %s, which steers proctor or its coder; if the test needs it, give it with %s",
				name, flag)
		}
	}
	for i, name := range s.Secrets {
		checkName(lines.Of("secrets", i), name, "--secret")
	}
	for _, place := range s.Environments {
		e := s.EnvironmentsMap[place]
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			line := lines.Of("environments", place, "env", name)
			checkName(line, name, "--env")
			if slices.Contains(s.Secrets, name) || slices.Contains(e.Secrets, name) {
				fail(line, "%s is both a variable and a secret; keep one", name)
			}
		}
		for i, name := range e.Secrets {
			checkName(lines.Of("environments", place, "secrets", i), name, "--secret")
		}
		if i := slices.IndexFunc(e.Services, func(service flow.Service) bool {
			return strings.TrimSpace(service.Run) == ""
		}); i >= 0 {
			fail(lines.Of("environments", place, "services", i), `a service of %s has no "run"`, place)
		}
	}
	for i := range s.Known {
		known := &s.Known[i]
		known.Finding = strings.ToLower(known.Finding)
		if !findingID().MatchString(known.Finding) {
			fail(lines.Of("known", i),
				`"finding" must be a finding's whole id of 12 characters; `+"`proctor finding ignore` writes it for you")
		}
		if strings.TrimSpace(known.Reason) == "" {
			fail(lines.Of("known", i), `a known finding needs a "reason", such as its ticket`)
		}
		if err := checkDate(known.Until); err != nil {
			fail(lines.Of("known", i, "until"), `"until": %v`, err)
		}
	}
	if len(problems) > 0 {
		return problems
	}
	around, places, err := flow.Flow{Setup: s.Setup, Teardown: s.Teardown}.ValidateAround(lines)
	s.Setup = around.Setup
	s.Teardown = around.Teardown
	s.lines = places
	return err
}

func checkDate(date string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil && date != "" {
		return fmt.Errorf("%q is not a date; write it as 2027-02-01", text.Head(date, 30))
	}
	return nil
}

// environmentOrder reads the environments' names from source again, since a Go map does not keep their order.
func environmentOrder(source string, environments map[string]environment) []string {
	var file struct{ Environments yaml.Node }
	_ = yaml.Unmarshal([]byte(source), &file) // The source has been parsed before.
	var order []string
	for pair := range slices.Chunk(file.Environments.Content, 2) {
		order = append(order, pair[0].Value)
	}
	names := slices.Sorted(maps.Keys(environments))
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
	return names
}

// Environment returns an environment's name as the file spells it, ignoring case. An empty name means the default.
func (s *Suite) Environment(name string) (string, error) {
	i := slices.IndexFunc(s.Environments, func(known string) bool { return known == name })
	if i < 0 {
		i = slices.IndexFunc(s.Environments, func(known string) bool { return name == "" || strings.EqualFold(known, name) })
	}
	switch {
	case i >= 0:
		return s.Environments[i], nil
	case name == "":
		return "", nil
	case len(s.Environments) == 0:
		return "", app.BadInputf("there is no environment %q; list them under \"environments\" in %s",
			name, s.Relative(filepath.Join(s.Dir, FileName)))
	}
	return "", app.BadInputf("there is no environment %q; %s has %s",
		name, s.Relative(s.File), strings.Join(s.Environments, ", "))
}
