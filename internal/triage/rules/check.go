package rules

import (
	"bytes"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// Check holds changes against the rules as a repair: only tests and their
// support files may change. No violations means that the repair is acceptable.
func Check(p Project, changes []Change) []Violation { return Review(p, changes, true).Violations }

// Verdict is the result of a review.
type Verdict struct {
	Violations []Violation
	// Checked lists the changed files that the rules apply to.
	Checked []string
	// Tests counts the test files that the project had.
	Tests int
}

// Review holds changes against the rules. Unless strict, it lets new tests and
// changes to the application pass. Files that changes does not name are read
// from the project; for those that it names, the disk may hold either version.
func Review(p Project, changes []Change, strict bool) Verdict {
	return newReview(p, newDisk(p), changes, strict).verdict()
}

func (r *review) verdict() Verdict {
	r.findMoves()
	for _, change := range r.changes {
		r.path, r.inConfig = change.Path, false
		r.judge(change)
	}
	r.inConfig = false
	r.sameTargets()
	r.checkMentions()
	r.judgeRetargets()
	return Verdict{tidy(r.found), r.checked, len(r.tests)}
}

type review struct {
	*comparison
	*layout
	changes []Change
	// tests are the test files before; support is all that they import, before or
	// after, and configSide all that the configs do.
	tests               []string
	support, configSide set
	checked, ignored    []string
}

func newReview(p Project, d *disk, changes []Change, strict bool) *review {
	r := &review{ignored: p.Ignored, comparison: &comparison{
		strict: strict, moved: map[string]string{}, added: set{},
		refused: map[*node]bool{}, done: map[[2]*node]bool{}, inlined: map[*binding]bool{}, twins: map[*binding]*binding{},
	}}
	earlier, later := map[string][]byte{}, map[string][]byte{}
	for _, change := range changes {
		switch {
		case !filepath.IsLocal(change.Path):
			r.found = append(r.found, Violation{change.Path, InsideProject, "the path must be relative to the project and stay inside it"})
		case (change.Before == nil) != (change.After == nil) || !bytes.Equal(change.Before, change.After):
			change.Path = path.Clean(change.Path)
			earlier[change.Path], later[change.Path] = change.Before, change.After
			r.changes = append(r.changes, change)
		}
	}
	r.before, r.after = newSuite(d, earlier), newSuite(d, later)
	r.layout = readLayout(p, r.before)
	d.isTestSide = r.isTestSide
	r.support, r.configSide = set{}, set{}
	for _, s := range []*suite{r.before, r.after} {
		roots := slices.DeleteFunc(s.paths(), func(name string) bool { return !r.isTest(s, name) })
		if s == r.before {
			r.tests = roots
		}
		support, configSide := s.reach(roots, r.isTestSide), s.reach(slices.Concat(r.configs, r.setup), r.isTestSide)
		maps.Copy(r.support, support)
		maps.Copy(r.configSide, configSide)
		maps.Copy(support, configSide)
		for _, change := range r.changes {
			if s.exists(change.Path) && r.inOwnDir(change.Path) && !isManifest(change.Path) {
				support[change.Path] = true
			}
		}
		s.configs = r.configs
		s.index(slices.Sorted(maps.Keys(support)))
	}
	return r
}

// findMoves pairs each deleted source file with the new one that continues it.
func (r *review) findMoves() {
	for _, change := range r.changes {
		r.added[change.Path] = change.Before == nil
	}
	stem := func(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
	for _, alike := range []func(gone, come Change) bool{
		func(gone, come Change) bool { return bytes.Equal(gone.Before, come.After) },
		func(gone, come Change) bool { return stem(gone.Path) == stem(come.Path) && isCode(come.Path) },
		func(gone, come Change) bool { return isCode(come.Path) && r.shareTitle(gone.Path, come.Path) },
	} {
		for _, gone := range r.changes {
			if gone.After != nil || r.moved[gone.Path] != "" || !r.support[gone.Path] {
				continue
			}
			if i := slices.IndexFunc(r.changes, func(come Change) bool { return r.added[come.Path] && alike(gone, come) }); i >= 0 {
				r.moved[gone.Path] = r.changes[i].Path
				r.added[r.changes[i].Path] = false
			}
		}
	}
}

func (r *review) shareTitle(gone, come string) bool {
	return isCode(gone) && r.before.file(gone).body.contains(func(a *node) bool {
		return r.before.declaresTest(a) && r.after.file(come).body.contains(func(b *node) bool {
			return r.after.declaresTest(b) && r.before.testName(a) == r.after.testName(b)
		})
	})
}

var (
	manifestName = lazy.Regexp(`^(package(-lock)?\.json|[tj]sconfig.*\.json|yarn\.lock|pnpm-.*|bun\.lockb?|\.(git|npm|eslint|prettier|editor).*|eslint\.config\..*)$`)
	documentName = lazy.Regexp(`(?i)^(readme|license|changelog|contributing|notes)\b|\.md$`)
)

func isManifest(name string) bool { return manifestName().MatchString(path.Base(name)) }

func (r *review) judge(change Change) {
	name := change.Path
	isConfig := slices.Contains(r.configs, name) || r.added[name] && IsConfig(name)
	isData := !isCode(name) && !isManifest(name) && r.isNamedByTests(name)
	isSupport := !isConfig && (r.support[name] || isData || r.inOwnDir(name) && !isManifest(name) && !documentName().MatchString(path.Base(name)))
	switch {
	case change.Before == nil && !r.added[name]:
		// The other half of a move.
		return
	case r.strict && !isSupport:
		r.reject(TestFilesOnly, "this is not a test or a test-support file")
	case r.strict && r.added[name] && (!r.support[name] || r.isTest(r.after, name)):
		r.reject(TestFilesOnly, "a repair does not add this file")
	case isSupport:
		r.judgeSupport(change, isData)
	case isConfig || r.configSide[name]:
		r.judgeConfig(change)
	case path.Base(name) == ".gitignore" && slices.ContainsFunc(r.ignored, r.wasTest):
		r.reject(KeepTests, "%s is now ignored, and Playwright can pass over ignored files", r.ignored[slices.IndexFunc(r.ignored, r.wasTest)])
	case path.Base(name) == "package.json" && !isGenerated(name):
		r.sameScripts(name)
	default:
		return
	}
	r.checked = append(r.checked, name)
}

func (r *review) wasTest(name string) bool { return slices.Contains(r.tests, name) }

func (r *review) judgeSupport(change Change, isData bool) {
	name, to := change.Path, r.renamed(change.Path)
	parses := isCode(name) || isJSON(name) && r.support[name] && !isData
	isTest := r.wasTest(name)
	switch {
	case change.Before == nil:
		if isCode(name) {
			r.newFile(name)
		}
	case isTest && to != name && !r.selectsAlike(name, to):
		r.reject(KeepTests, "the file became %s, where Playwright may not run it as before", to)
	case isTest && !r.after.exists(to):
		r.reject(KeepTests, "the test file is gone")
	case parses && r.after.exists(to) && (isCode(to) || isJSON(to)):
		r.sameFile(name, to)
		r.requireReadableUsers(name)
	case r.configSide[name]:
		r.reject(KeepConfig, "the file is gone, and the config uses it")
	case parses:
		// Whoever imported it is compared, or is reported by sameTargets.
	case change.After == nil:
		r.reject(KeepExpectedValues, "a snapshot or data file of the tests is gone")
	case !bytes.Equal(withLF(change.Before), withLF(change.After)):
		r.reject(KeepExpectedValues, "a snapshot or data file of the tests changed")
	}
}

func withLF(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }

// requireReadableUsers refuses to vouch for a support file while some file that
// may use it cannot be parsed.
func (r *review) requireReadableUsers(name string) {
	for _, f := range r.after.files {
		if _, changed := r.after.overlay[f.path]; f.err != nil && !changed && !slices.Contains(r.tests, name) {
			r.found = append(r.found, Violation{f.path, ValidSyntax, "the file may use " + name + ", and cannot be parsed: " + excerpt(f.err.Error())})
		}
	}
}

// isNamedByTests reports whether test code mentions a file, other than by importing it.
func (r *review) isNamedByTests(name string) bool {
	base := path.Base(name)
	return path.Ext(name) != "" && path.Ext(name) != ".html" && r.isTestSide(name) && slices.ContainsFunc(r.before.files, func(f *file) bool {
		return r.support[f.path] && f.body.contains(func(n *node) bool {
			return n.is(kString) && path.Base(n.text) == base && !slices.Contains(f.loads, n.parent)
		})
	})
}

func (r *review) judgeConfig(change Change) {
	r.inConfig = true
	name := change.Path
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	switch {
	case change.Before == nil && slices.ContainsFunc(r.configs, func(config string) bool { return stem(config) == stem(name) }):
		r.reject(KeepConfig, "Playwright may load this file in place of the existing config")
	case change.Before == nil:
	case change.After == nil:
		r.reject(KeepConfig, "the file is gone")
	case isCode(name) || isJSON(name):
		r.sameFile(name, name)
	}
}

// outputFlag is a command-line option that changes only what a run records.
var outputFlag = lazy.Regexp(`\s+(--(reporter[= ][\w,]+|(workers|trace|output)[= ][\w%./-]+|headed|quiet|forbid-only|fail-on-flaky-tests))`)

var scriptCall = lazy.Regexp(`\b(?:npm|yarn|pnpm|bun)(?: run)? ([\w:.-]+)`)

// sameScripts requires the npm scripts that run Playwright, or call one that does, to stay as they are.
func (r *review) sameScripts(manifest string) {
	scripts := slices.DeleteFunc(slices.Clone(r.before.jsonAt(manifest, "scripts").kids), func(n *node) bool { return !n.is(kProp) })
	runners := set{}
	for range scripts {
		for _, script := range scripts {
			command := script.kids[0].text
			runners[script.text] = strings.Contains(command, "playwright test") ||
				slices.ContainsFunc(scriptCall().FindAllStringSubmatch(command, -1), func(call []string) bool { return runners[call[1]] })
		}
	}
	for _, script := range scripts {
		if !runners[script.text] {
			continue
		}
		was, now := script.kids[0].text, r.after.jsonAt(manifest, "scripts", script.text).text
		if outputFlag().ReplaceAllString(was, "") != outputFlag().ReplaceAllString(now, "") {
			r.reject(KeepConfig, "the script %q ran %q, and now runs %q", script.text, excerpt(was), excerpt(now))
		}
	}
}
