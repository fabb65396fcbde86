package check

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/store"
)

// maxRefusedWrites bounds the memory for a command that keeps trying new names.
const maxRefusedWrites = 1000

const sqliteWords = `unable to open database file|attempt to write a readonly database`

var (
	cachePath      = lazy.Regexp(`/(?:[._][^/]*cache[^/]*|cache|pytest-cache-files-[^/]*|_logs)(?:/|$)`)
	mountDenial    = lazy.Regexp(`(?im)^.*(?:read-only file ?system|\bEROFS\b|` + sqliteWords + `).*$`)
	landlockDenial = lazy.Regexp(`(?im)^.*(?:permission denied|\bEACCES\b|path .* is denied|` + sqliteWords + `).*$`)
	warning        = lazy.Regexp(`(?i)\bwarn\b|warning\b`)
	// denialWords are what a script looks for when it searches for a denial by itself.
	denialWords = lazy.Regexp(`(?i)read-only|readonly database|denied|EROFS|EACCES|unable to open`)
)

// refusedWrite is a path in a read-only repository that a command tried to change.
type refusedWrite struct{ repository, path string }

// refusedWrites collects them from the kernel, apart from those to caches.
type refusedWrites struct {
	mu   sync.Mutex
	seen map[string]refusedWrite
}

// watch returns a Watch that collects the writes, and reports connections as other does.
func (w *refusedWrites) watch(other *sandbox.Watch) *sandbox.Watch {
	w.seen = map[string]refusedWrite{}
	watch := &sandbox.Watch{RefusedWrite: func(repository, path string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.seen) < maxRefusedWrites && !cachePath().MatchString(strings.TrimPrefix(path, repository)) {
			w.seen[path] = refusedWrite{repository, path}
		}
	}}
	if other != nil {
		watch.Connect = other.Connect
	}
	return watch
}

func (w *refusedWrites) list() []refusedWrite {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.seen), func(a, b refusedWrite) int { return strings.Compare(a.path, b.path) })
}

// unnoticedDenial describes a denied write that a command passed in spite of, or returns "". The kernel's report alone
// is not enough, since many tools try a write and do well without. Nor is the output, which may quote an error.
func (r *evaluation) unnoticedDenial(ctx context.Context) string {
	refused := slices.DeleteFunc(slices.Clone(r.refused), func(w refusedWrite) bool {
		// Even `git status` tries to lock the index.
		return filepath.Base(w.path) == "index.lock" && !strings.Contains(r.reply.output, "index.lock")
	})
	if len(refused) == 0 {
		return ""
	}
	denial := mountDenial()
	if r.level == sandbox.Landlock {
		denial = landlockDenial()
	}
	lines := slices.DeleteFunc(denial.FindAllString(r.reply.output, -1), warning().MatchString)
	stale := r.staleProgram(refused)
	ignoresStatus := r.script.IgnoresStatus()
	expectsStatus := !ignoresStatus && (r.reply.code != 0 || r.script.TestsStatus())
	switch {
	case len(lines) == 0 && ignoresStatus:
		return stale
	case len(lines) == 0 || expectsStatus && stale == "" || r.searchesFor(lines[0]):
		return ""
	}
	// A check that fails without those lines is about them.
	without := evaluation{Result: r.Result}
	without.reply = &reply{
		code: r.reply.code, truncated: r.reply.truncated,
		body: denial.ReplaceAllString(r.reply.body, ""), output: denial.ReplaceAllString(r.reply.output, ""),
	}
	if without.evaluate(ctx, nil).Status != store.Passed {
		return ""
	}
	return r.masked("", lines[0])
}

// searchesFor reports whether the script itself spells out the denial in line, as for grep.
func (r *evaluation) searchesFor(line string) bool {
	return slices.ContainsFunc(denialWords().FindAllString(r.Check.Run, -1), func(words string) bool {
		return strings.Contains(strings.ToLower(line), strings.ToLower(words)) &&
			!strings.Contains(r.Check.Run, "--"+words)
	})
}

// staleProgram describes a compiled program that the script ran although its build was refused, or returns "".
func (r *evaluation) staleProgram(refused []refusedWrite) string {
	for _, name := range r.script.Programs() {
		program := r.findCompiled(name)
		if program == "" {
			continue
		}
		for _, write := range refused {
			folder := filepath.Dir(write.path)
			inBuildFolder := folder != write.repository && disk.Within(folder, program)
			if write.path == program || inBuildFolder || filepath.Ext(write.path) == ".o" {
				return strings.TrimPrefix(write.path, write.repository+"/") + ", so " + name + " was not rebuilt"
			}
		}
	}
	return ""
}

// findCompiled returns the compiled program that a relative path names in one of the script's folders, or "".
func (r *evaluation) findCompiled(name string) string {
	folders, _ := r.script.Folders()
	for _, folder := range folders {
		program, err := filepath.EvalSymlinks(filepath.Join(r.dir, folder, name))
		if err == nil && strings.Contains(name, "/") && isCompiled(program) {
			return program
		}
	}
	return ""
}

func isCompiled(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var start [4]byte
	_, err = file.Read(start[:])
	return err == nil && string(start[:]) == "\x7fELF"
}
