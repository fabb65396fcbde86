package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

// maxImports bounds the files followed from one test.
const maxImports = 200

// sourceCache reads each of the project's files once.
type sourceCache struct {
	files   *playwright.Files
	content map[string]string
	scans   map[string]*scanResult
	// aliases pair the start of an import with the folder that it stands for.
	aliases [][2]string
}

var (
	importedName = lazy.Regexp(`(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]`)
	baseURL      = lazy.Regexp(`"baseUrl"\s*:\s*"([^"]*)"`)
	pathAlias    = lazy.Regexp(`"([^"*]+)\*?"\s*:\s*\[\s*"([^"*]*)\*?"`)
)

func newSources(files *playwright.Files) *sourceCache {
	s := &sourceCache{files: files, content: map[string]string{}, scans: map[string]*scanResult{}}
	for _, dir := range []string{files.Report.LocalTestDir(), ""} {
		// A tsconfig.json may have comments, so it cannot be parsed as JSON.
		settings, _ := files.Source(path.Join(dir, "tsconfig.json"))
		base := path.Join(dir, firstSubmatch(baseURL(), settings))
		_, paths, _ := strings.Cut(settings, `"paths"`)
		for _, alias := range pathAlias().FindAllStringSubmatch(paths, -1) {
			s.aliases = append(s.aliases, [2]string{alias[1], path.Join(base, alias[2])})
		}
		s.aliases = append(s.aliases, [2]string{"", base})
	}
	return s
}

func (s *sourceCache) read(name string) string {
	content, known := s.content[name]
	if !known {
		content, _ = s.files.Source(name)
		s.content[name] = content
	}
	return content
}

func (s *sourceCache) scan(name string) *scanResult {
	if s.scans[name] == nil {
		s.scans[name] = scanValues(s.read(name))
	}
	return s.scans[name]
}

// loadedBy scans the files that a failed test loads. If the test's file is missing, it scans the report's code
// frames.
func (s *sourceCache) loadedBy(f *failure) []*scanResult {
	var found []*scanResult
	for _, name := range s.withImports(stackFiles(f)) {
		found = append(found, s.scan(name))
	}
	for _, e := range f.test.BestAttempt().Errors {
		if s.read(stackFile(f)) == "" {
			found = append(found, scanValues(strings.Join(e.Frame, "\n")))
		}
	}
	return found
}

// candidates lists the files that an import in the file from may mean.
func (s *sourceCache) candidates(from, imported string) (names []string) {
	starts := []string{path.Join(path.Dir(from), imported)}
	if !strings.HasPrefix(imported, ".") {
		starts = nil
		for _, alias := range s.aliases {
			if rest, ok := strings.CutPrefix(imported, alias[0]); ok {
				starts = append(starts, path.Join(alias[1], rest))
			}
		}
	}
	for _, name := range starts {
		stem := strings.TrimSuffix(name, ".js")
		names = append(names, name, stem+".ts", stem+".js", stem+".tsx", stem+".json", name+"/index.ts", name+"/index.js")
	}
	return names
}

// withImports returns the named files that exist, and every project file that they import, directly or not.
func (s *sourceCache) withImports(names []string) []string {
	var found []string
	visit := func(name string) bool {
		exists := s.read(name) != ""
		if exists && !slices.Contains(found, name) && len(found) < maxImports {
			found = append(found, name)
		}
		return exists
	}
	for _, name := range names {
		visit(name)
	}
	for i := 0; i < len(found); i++ {
		for _, match := range importedName().FindAllStringSubmatch(s.read(found[i]), -1) {
			for _, candidate := range s.candidates(found[i], match[1]) {
				if visit(candidate) {
					break
				}
			}
		}
	}
	return found
}
