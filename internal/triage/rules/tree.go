package rules

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
)

// tree is the files of a project at one moment: before or after the change.
type tree struct {
	root  string
	files set
	// changed holds this version of the changed files. Nil contents mean that the file is absent.
	changed map[string][]byte
	parsed  map[string]*file
	// earlier, if set, has parsed the unchanged files.
	earlier *tree
	// targets caches resolve, by folder and module name.
	targets map[[2]string]string
	// json reads the files of settings.
	json *interpreter
	// hasCode reports whether this version of a file has a piece of code of the other version.
	hasCode func(*source) bool
}

func newTree(root string, onDisk []string, changed map[string][]byte, earlier *tree) *tree {
	t := &tree{root, setOf(onDisk), changed, map[string]*file{}, earlier, map[[2]string]string{}, nil, nil}
	t.hasCode = cached(func(s *source) bool {
		return t.files[s.file.path] && (!t.isChanged(s.file.path) || t.file(s.file.path).body().contains(s.equals))
	})
	t.json = newInterpreter(t, isJSON)
	for name, content := range changed {
		t.files[name] = content != nil
	}
	maps.DeleteFunc(t.files, func(_ string, exists bool) bool { return !exists })
	return t
}

// generatedFolders hold nothing that a person edits.
var generatedFolders = wordSet(`node_modules .git test-results playwright-report blob-report`)

func isGenerated(name string) bool { return generatedFolders.hasAny(strings.Split(name, "/")) }

func listFiles(root string) (names []string) {
	// A folder that cannot be read holds no tests, so changes to it are refused.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && generatedFolders[entry.Name()]:
			return fs.SkipDir
		case !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return names
}

func (t *tree) read(name string) ([]byte, error) {
	if content, isChanged := t.changed[name]; isChanged {
		return content, nil
	}
	target, broken := realPath(t.root, name)
	if broken != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return readSource(filepath.Join(t.root, target))
}

// source is empty for a file that cannot be read.
func (t *tree) source(name string) string {
	content, _ := t.read(name)
	return string(content)
}

func (t *tree) lacksFolder(dir string) bool {
	return !slices.ContainsFunc(t.files.sorted(), func(name string) bool { return disk.Within(dir, name) })
}

func (t *tree) isChanged(name string) bool {
	_, isChanged := t.changed[name]
	return isChanged
}

func (t *tree) file(name string) *file {
	if t.earlier != nil && !t.isChanged(name) {
		return t.earlier.file(name)
	}
	if t.parsed[name] == nil {
		content, err := t.read(name)
		t.parsed[name] = parseFile(name, content)
		t.parsed[name].err = cmp.Or(err, t.parsed[name].err)
	}
	return t.parsed[name]
}

// withImports lists the given files and all that they import, leaving out those for which include is false.
func (t *tree) withImports(names []string, include func(string) bool) set {
	seen := set{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] || !t.files[name] || !include(name) {
			continue
		}
		seen[name] = true
		if isCode(name) {
			for _, spec := range t.file(name).imports {
				queue = append(queue, t.resolve(name, spec))
			}
		}
	}
	return seen
}

// resolve gives the project file that an import in a file names, or "".
func (t *tree) resolve(importer, spec string) string {
	dir := path.Dir(importer)
	key := [2]string{dir, spec}
	if _, known := t.targets[key]; !known {
		candidates := []string{path.Join(dir, spec)}
		if !strings.HasPrefix(spec, ".") {
			candidates = t.expandAliases(dir, spec)
		}
		t.targets[key] = cmp.Or(mapped(candidates, t.withExtension)...)
	}
	return t.targets[key]
}

// extensions are in the order in which Playwright tries them.
var extensions = []string{".js", ".ts", ".jsx", ".tsx", ".cjs", ".mjs", ".cts", ".mts", ".json"}

func (t *tree) withExtension(base string) string {
	candidates := []string{base}
	if stem, isJS := strings.CutSuffix(base, "js"); isJS {
		candidates = append(candidates, stem+"ts", stem+"tsx")
	}
	for _, stem := range []string{base, path.Join(base, "index")} {
		candidates = append(candidates, mapped(extensions, func(ext string) string { return stem + ext })...)
	}
	return find(candidates, t.files.has)
}

// expandAliases lists the paths that a module name may stand for, by the settings of a folder and of those above it.
func (t *tree) expandAliases(dir, spec string) []string {
	found := slices.Concat(
		t.expandByTSConfig(path.Join(dir, "tsconfig.json"), spec, 0),
		t.expandByTSConfig(path.Join(dir, "jsconfig.json"), spec, 0),
		expandPatterns(t.jsonAt(path.Join(dir, "package.json"), "imports"), dir, spec),
	)
	if dir == "." || dir == path.Dir(dir) {
		return found
	}
	return append(found, t.expandAliases(path.Dir(dir), spec)...)
}

// maxExtends bounds a chain of configs that extend each other.
const maxExtends = 40

func (t *tree) expandByTSConfig(config, spec string, depth int) []string {
	dir := path.Dir(config)
	baseURL := t.jsonAt(config, "compilerOptions", "baseUrl")
	found := expandPatterns(t.jsonAt(config, "compilerOptions", "paths"), path.Join(dir, baseURL.text), spec)
	if baseURL.is(kString) {
		found = append(found, path.Join(dir, baseURL.text, spec))
	}
	if parent := t.jsonAt(config, "extends"); parent.is(kString) && depth < maxExtends {
		name := path.Join(dir, strings.TrimSuffix(parent.text, ".json")+".json")
		found = append(found, t.expandByTSConfig(name, spec, depth+1)...)
	}
	return found
}

// expandPatterns applies a table such as {"@pages/*": ["src/pages/*"]}.
func expandPatterns(table *node, dir, spec string) (found []string) {
	for _, entry := range table.kids {
		prefix, suffix, hasStar := strings.Cut(entry.text, "*")
		rest, hasPrefix := strings.CutPrefix(spec, prefix)
		middle, hasSuffix := strings.CutSuffix(rest, suffix)
		for _, target := range entry.findAll(isString) {
			if hasPrefix && hasSuffix && (hasStar || rest == "") {
				found = append(found, path.Join(dir, strings.Replace(target.text, "*", middle, 1)))
			}
		}
	}
	return found
}

// jsonAt gives a value in a JSON file, or undefined.
func (t *tree) jsonAt(name string, keys ...string) *node {
	if !t.files[name] {
		return undefined
	}
	return cmp.Or(t.json.module(name).exports().property(keys...), undefined)
}
