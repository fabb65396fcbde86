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

// sources reads each of the project's files once.
type sources struct {
	files   *playwright.Files
	content map[string]string
	scanned map[string]*scanned
	// aliases pair the start of an import with the folder that it stands for.
	aliases [][2]string
}

var (
	importedName = lazy.Regexp(`(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]`)
	baseURL      = lazy.Regexp(`"baseUrl"\s*:\s*"([^"]*)"`)
	pathAlias    = lazy.Regexp(`"([^"*]+)\*?"\s*:\s*\[\s*"([^"*]*)\*?"`)
)

func newSources(files *playwright.Files) *sources {
	s := &sources{files: files, content: map[string]string{}, scanned: map[string]*scanned{}}
	for _, dir := range []string{files.Report.LocalTestDir(), ""} {
		// A tsconfig.json may have comments, so it is no JSON.
		settings, _ := files.Source(path.Join(dir, "tsconfig.json"))
		base := path.Join(dir, firstGroup(baseURL(), settings))
		_, paths, _ := strings.Cut(settings, `"paths"`)
		for _, alias := range pathAlias().FindAllStringSubmatch(paths, -1) {
			s.aliases = append(s.aliases, [2]string{alias[1], path.Join(base, alias[2])})
		}
		s.aliases = append(s.aliases, [2]string{"", base})
	}
	return s
}

func (s *sources) read(name string) string {
	content, known := s.content[name]
	if !known {
		content, _ = s.files.Source(name)
		s.content[name] = content
	}
	return content
}

func (s *sources) scan(name string) *scanned {
	if s.scanned[name] == nil {
		s.scanned[name] = readValues(s.read(name))
	}
	return s.scanned[name]
}

// behind gives the code that a failed test loads. Where that is not at hand, it gives the lines that the report quotes.
func (s *sources) behind(f *failure) []*scanned {
	var found []*scanned
	for _, name := range s.reach(stackFiles(f)) {
		found = append(found, s.scan(name))
	}
	for _, e := range f.test.Telling().Errors {
		if s.read(stackFile(f)) == "" {
			found = append(found, readValues(strings.Join(e.Frame, "\n")))
		}
	}
	return found
}

// candidates lists the files that an import in the file from may mean.
func (s *sources) candidates(from, imported string) (names []string) {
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

// reach lists those of the files that exist, and all of the project's that they import.
func (s *sources) reach(names []string) []string {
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
			_ = slices.ContainsFunc(s.candidates(found[i], match[1]), visit)
		}
	}
	return found
}
