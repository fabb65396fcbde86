package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// suite is the test code of a project at one moment: before or after the change.
type suite struct {
	disk *disk
	// overlay holds the changed files; nil contents mean absent.
	overlay map[string][]byte
	parsed  map[string]*file
	aliases map[string]*aliases
	targets map[[2]string]string
}

func newSuite(d *disk, overlay map[string][]byte) *suite {
	return &suite{disk: d, overlay: overlay, parsed: map[string]*file{}, aliases: map[string]*aliases{}, targets: map[[2]string]string{}}
}

func (s *suite) exists(name string) bool {
	if content, changed := s.overlay[name]; changed {
		return content != nil
	}
	return s.disk.has[name]
}

func (s *suite) paths() []string {
	all := slices.Clone(s.disk.paths)
	for name := range s.overlay {
		if !s.disk.has[name] {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(all, func(name string) bool { return !s.exists(name) })
}

// file parses a file that exists. Both suites share the unchanged ones.
func (s *suite) file(name string) *file {
	content, changed := s.overlay[name]
	if !changed {
		return s.disk.file(name)
	}
	if s.parsed[name] == nil {
		s.parsed[name] = parseFile(name, content)
	}
	return s.parsed[name]
}

// reach lists the given files and all that they import, not looking into those
// for which enter is false.
func (s *suite) reach(names []string, enter func(string) bool) set {
	seen := set{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] || !s.exists(name) || !enter(name) {
			continue
		}
		seen[name] = true
		if isCode(name) {
			for _, spec := range s.file(name).imports {
				queue = append(queue, s.target(name, spec))
			}
		}
	}
	return seen
}

// target is the project file that an import in a file names, or "".
func (s *suite) target(importer, spec string) string {
	key := [2]string{importer, spec}
	if _, known := s.targets[key]; !known {
		s.targets[key] = s.find(path.Dir(importer), spec)
	}
	return s.targets[key]
}

func (s *suite) find(dir, spec string) string {
	candidates := []string{path.Join(dir, spec)}
	if !strings.HasPrefix(spec, ".") {
		candidates = s.aliasesFor(dir).expand(spec)
	}
	for _, base := range candidates {
		if name := s.complete(base); name != "" {
			return name
		}
	}
	return ""
}

// extensions are in the order in which Playwright tries them.
var extensions = []string{".js", ".ts", ".jsx", ".tsx", ".cjs", ".mjs", ".cts", ".mts", ".json"}

func (s *suite) complete(base string) string {
	if s.exists(base) {
		return base
	}
	var candidates []string
	if ext := path.Ext(base); strings.HasSuffix(ext, "js") {
		typed := strings.TrimSuffix(base, "js") + "ts"
		candidates = append(candidates, typed, typed+"x")
	}
	for _, stem := range []string{base, path.Join(base, "index")} {
		for _, ext := range extensions {
			candidates = append(candidates, stem+ext)
		}
	}
	if i := slices.IndexFunc(candidates, s.exists); i >= 0 {
		return candidates[i]
	}
	return ""
}

// aliases are the short module names of a tsconfig.json or package.json.
type aliases struct {
	baseURL  string
	patterns []alias
}

type alias struct{ pattern, target string }

func (a *aliases) expand(spec string) []string {
	var found []string
	for _, entry := range a.patterns {
		prefix, suffix, wild := strings.Cut(entry.pattern, "*")
		rest, ok := strings.CutPrefix(spec, prefix)
		if ok && (rest == "" || wild) && strings.HasSuffix(rest, suffix) {
			found = append(found, path.Clean(strings.Replace(entry.target, "*", strings.TrimSuffix(rest, suffix), 1)))
		}
	}
	if a.baseURL != "" {
		found = append(found, path.Join(a.baseURL, spec))
	}
	return found
}

func (s *suite) aliasesFor(dir string) *aliases {
	if known := s.aliases[dir]; known != nil {
		return known
	}
	a := &aliases{}
	s.aliases[dir] = a
	s.readAliases(a, path.Join(dir, "tsconfig.json"), 0)
	s.readAliases(a, path.Join(dir, "jsconfig.json"), 0)
	for _, entry := range s.jsonAt(path.Join(dir, "package.json"), "imports").kids {
		a.add(entry, dir)
	}
	if dir != "." {
		outer := s.aliasesFor(path.Dir(dir))
		a.patterns = append(a.patterns, outer.patterns...)
		if a.baseURL == "" {
			a.baseURL = outer.baseURL
		}
	}
	return a
}

func (a *aliases) add(entry *node, dir string) {
	for target := range entry.all() {
		if target.is(kString) {
			a.patterns = append(a.patterns, alias{entry.text, path.Join(dir, target.text)})
		}
	}
}

// maxDepth bounds a chain of configs that extend each other.
const maxDepth = 40

func (s *suite) readAliases(a *aliases, config string, depth int) {
	if depth > maxDepth || !s.exists(config) {
		return
	}
	dir := path.Dir(config)
	base := dir
	if url := s.jsonAt(config, "compilerOptions", "baseUrl"); url.is(kString) {
		base = path.Join(dir, url.text)
		if a.baseURL == "" {
			a.baseURL = base
		}
	}
	for _, entry := range s.jsonAt(config, "compilerOptions", "paths").kids {
		a.add(entry, base)
	}
	if parent := s.jsonAt(config, "extends"); parent.is(kString) {
		s.readAliases(a, path.Join(dir, strings.TrimSuffix(parent.text, ".json")+".json"), depth+1)
	}
}

// jsonAt gives a value in a JSON file, or a node of kind none.
func (s *suite) jsonAt(name string, keys ...string) *node {
	if !s.exists(name) || !at(s.file(name).body.kids, 0).is(kAssign) {
		return undefined
	}
	n := s.file(name).body.kids[0].last()
	for _, key := range keys {
		n = cmp.Or(n.property(key), undefined)
	}
	return n
}
