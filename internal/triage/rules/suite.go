package rules

import (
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

	// configs are the files whose exports Playwright itself reads.
	configs   []string
	files     []*file
	importers map[*file][]*node
	// reads lists, by name, every x.name and every { name } in a pattern.
	reads map[string][]*node
	// members lists, by name, the value of every class member and assigned property.
	members map[string][]*node
	// properties lists the values in object literals in the same way.
	properties map[string][]*node
}

func newSuite(d *disk, overlay map[string][]byte) *suite {
	return &suite{
		disk: d, overlay: overlay, parsed: map[string]*file{}, aliases: map[string]*aliases{},
		importers: map[*file][]*node{}, reads: map[string][]*node{}, members: map[string][]*node{}, properties: map[string][]*node{},
	}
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
			for _, load := range s.file(name).loads {
				queue = append(queue, s.target(load))
			}
		}
	}
	return seen
}

func (s *suite) index(names []string) {
	for _, name := range names {
		if !isCode(name) && !isJSON(name) {
			continue
		}
		f := s.file(name)
		s.files = append(s.files, f)
		for _, load := range f.loads {
			if target := s.module(load); target != nil {
				s.importers[target] = append(s.importers[target], load)
			}
		}
		for n := range f.body.all() {
			switch {
			case n.is(kMember) && n.parent.is(kAssign, "=") && n.isTarget():
				s.members[n.text] = append(s.members[n.text], n.parent.kids[1])
			case n.is(kMember) && n.isTarget():
				s.members[n.text] = append(s.members[n.text], n.parent)
				s.reads[n.text] = append(s.reads[n.text], n)
			case n.is(kMember), n.is(kProp) && n.parent.is(kObjectPattern):
				s.reads[n.text] = append(s.reads[n.text], n)
			case n.is(kProp) && n.parent.is(kClass):
				s.members[n.text] = append(s.members[n.text], n.kids[0])
			case n.is(kProp):
				s.properties[n.text] = append(s.properties[n.text], n.kids[0])
			case n.is(kExport):
				s.properties[n.text] = append(s.properties[n.text], n.kids[0])
			}
		}
	}
}

// definitions lists what the suite itself offers under a property name,
// leaving out plain data, which cannot be called.
func (s *suite) definitions(name string) []*node {
	return slices.DeleteFunc(slices.Concat(s.members[name], s.properties[name]), func(n *node) bool {
		return n.isScalar() || n.is(kTemplate) || n.is(kArray) || n.is(kObject) || n.is(kBinary, "+")
	})
}

// module is the parsed file that a load names, or nil for a package.
func (s *suite) module(load *node) *file {
	if name := s.target(load); isCode(name) || isJSON(name) {
		return s.file(name)
	}
	return nil
}

// target is the project file that a load names, or "".
func (s *suite) target(load *node) string {
	spec, dir := specifier(load), path.Dir(load.file.path)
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
	if !s.exists(name) || s.file(name).whole == nil {
		return &node{}
	}
	n := s.file(name).whole
	for _, key := range keys {
		if n = n.property(key); n == nil {
			return &node{}
		}
		n = n.kids[0]
	}
	return n
}

// origin is where a name really comes from: a value in the project, or an
// export of a package. The zero origin means that nothing is exported so.
type origin struct {
	value *node
	// module is set for a whole project module, which has no one value.
	module    *file
	pkg, name string
}

// originOf follows imports and re-exports.
func (s *suite) originOf(n *node) origin { return s.originAt(n, 0) }

func (s *suite) originAt(n *node, depth int) origin {
	if depth > maxDepth {
		return origin{}
	}
	if n.is(kMember) {
		switch o := s.originAt(n.kids[0], depth+1); {
		case o.module != nil:
			return s.exported(o.module, n.text, depth+1)
		case o.name == "*" || o.name == "default" && isPlaywright(o.pkg) && n.text == "expect":
			return origin{pkg: o.pkg, name: n.text}
		}
	}
	if !n.is(kIdent) || n.bind == nil || n.bind.written || !n.bind.name.parent.is(kImport) {
		return origin{value: n}
	}
	return s.imported(n.bind.name.parent, n.bind.name.mark, depth)
}

func (s *suite) imported(load *node, name string, depth int) origin {
	target := s.module(load)
	if target == nil {
		return origin{pkg: strings.TrimPrefix(specifier(load), "node:"), name: name}
	}
	return s.exported(target, name, depth+1)
}

func (s *suite) exported(f *file, name string, depth int) origin {
	switch {
	case depth > maxDepth:
		return origin{}
	case f.exports[name] != nil:
		return s.originAt(f.exports[name], depth+1)
	case f.whole != nil && (name == "*" || name == "default"):
		return s.originAt(f.whole, depth+1)
	case name == "*":
		return origin{module: f}
	case f.whole != nil:
		whole := f.whole
		if value := initializer(whole); value != nil {
			whole = value
		}
		if p := whole.property(name); whole.is(kObject) && p != nil {
			return s.originAt(p.kids[0], depth+1)
		}
	}
	var fromPackage origin
	for _, load := range f.loads {
		if load.is(kExportAll) {
			if o := s.imported(load, name, depth); o.pkg != "" {
				fromPackage = o
			} else if o != (origin{}) {
				return o
			}
		}
	}
	return fromPackage
}

func isPlaywright(pkg string) bool {
	return strings.HasPrefix(pkg, "@playwright/") || pkg == "playwright" || pkg == "playwright/test" || pkg == "playwright-core"
}
