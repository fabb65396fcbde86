// Package artifact keeps the screenshots and files that a run's steps leave.
package artifact

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Variable is the environment variable that names the folder in which a step leaves files.
const Variable = "PROCTOR_ARTIFACTS"

// These limit what is kept.
const (
	maxRunSize   = 100 << 20
	maxFileSize  = 25 << 20
	maxStepFiles = 100
)

// Run holds a run's artifacts.
type Run struct {
	// inbox is writable by steps, so it is an os.Root: their links must not lead out of it. They cannot write to
	// storeDir.
	inbox    *os.Root
	storeDir string
	mask     func(string) string

	mu   sync.Mutex
	size int
}

// New returns a Run that collects files from folders that it creates in inbox, and stores them in storeDir. mask
// hides the secrets in text. The caller must call Close.
func New(inbox, storeDir string, mask func(string) string) (*Run, error) {
	root, err := os.OpenRoot(inbox)
	if err != nil {
		return nil, err
	}
	return &Run{inbox: root, storeDir: storeDir, mask: mask}, nil
}

// Close releases the inbox.
func (r *Run) Close() { _ = r.inbox.Close() }

// Step holds the artifacts of one visit to a step.
type Step struct {
	run     *Run
	folder  string
	stored  []store.Artifact
	skipped []string
}

// Step creates the folder for one visit to a step.
func (r *Run) Step(number, visit int) (*Step, error) {
	s := &Step{run: r, folder: fmt.Sprintf("artifacts/step-%d", number)}
	if visit > 1 {
		s.folder += fmt.Sprintf("-visit-%d", visit)
	}
	if err := r.inbox.MkdirAll(s.folder, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the step's folder for artifacts: %w", err)
	}
	return s, nil
}

// Variable returns the NAME=value entry for the step's environment.
func (s *Step) Variable() string { return Variable + "=" + filepath.Join(s.run.inbox.Name(), s.folder) }

// AddScreenshot keeps a picture that proctor took of the page at address.
func (s *Step) AddScreenshot(name, address string, png []byte) {
	if err := s.save(store.Artifact{Name: name, ScreenshotOf: address}, png); err != nil {
		s.skipped = append(s.skipped, fmt.Sprintf("%s (%v)", name, err))
	}
}

// Collect stores the files in the step's folder. It returns everything that was stored, and a sentence about what was
// skipped, or "".
func (s *Step) Collect() (kept []store.Artifact, skipped string) {
	// The error is ignored, since a step may have removed its folder.
	_ = fs.WalkDir(s.run.inbox.FS(), s.folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		name := s.run.mask(text.Line(strings.TrimPrefix(path, s.folder+"/")))
		if len(s.stored) >= maxStepFiles {
			s.skipped = append(s.skipped, fmt.Sprintf("%s and any after it (a step keeps %d files)", name, maxStepFiles))
			return fs.SkipAll
		}
		if err := s.saveFile(path, name); err != nil {
			s.skipped = append(s.skipped, fmt.Sprintf("%s (%v)", name, err))
		}
		return nil
	})
	_ = s.run.inbox.RemoveAll(s.folder) // Anything left is removed with the run's folder.
	if len(s.skipped) > 0 {
		skipped = "Artifacts that were not kept: " + strings.Join(text.FirstFew(s.skipped, 5), ", ")
	}
	return s.stored, skipped
}

func (s *Step) saveFile(path, name string) error {
	if info, err := s.run.inbox.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return errors.New("not a plain file")
	}
	file, err := s.run.inbox.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return errors.New("it cannot be read")
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return errors.New("it cannot be read")
	}
	if len(content) > maxFileSize {
		return fmt.Errorf("a file may have %s", text.Size(maxFileSize))
	}
	// Masking also drops control characters, so a file with no secret is kept as it is.
	if raw := string(content); utf8.ValidString(raw) {
		if masked := s.run.mask(raw); masked != text.Clean(raw) {
			content = []byte(masked)
		}
	} else if holdsSecret(raw, s.run.mask) {
		return errors.New("it holds a secret, and only UTF-8 text can be masked")
	}
	return s.save(store.Artifact{Name: name}, content)
}

// holdsSecret reports whether a file that is not UTF-8 contains a secret. A guess from a field's name does not count,
// since compressed data may contain "pw=" by chance.
func holdsSecret(raw string, mask func(string) string) bool {
	return redact.HasMask(strings.ReplaceAll(mask(printableRuns(raw)), "[masked:secret]", ""))
}

// printableRuns returns the runs of ASCII or UTF-16 text in a binary file. A pattern could match the rest by chance.
func printableRuns(raw string) string {
	const shortest = 6
	var words strings.Builder
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(raw, "\x00", ""), func(r rune) bool {
		return r < ' ' || r > '~'
	}) {
		if len(word) >= shortest {
			words.WriteString(word + "\n")
		}
	}
	return words.String()
}

func (s *Step) save(artifact store.Artifact, content []byte) error {
	r := s.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size+len(content) > maxRunSize {
		return fmt.Errorf("a run keeps %s", text.Size(maxRunSize))
	}
	artifact.Path = filepath.Join(r.storeDir, s.folder, artifact.Name)
	artifact.Size = len(content)
	// A step's file must not overwrite a screenshot.
	if _, err := os.Lstat(artifact.Path); err == nil || !filepath.IsLocal(artifact.Name) {
		return errors.New("its name cannot be used")
	}
	if err := os.MkdirAll(filepath.Dir(artifact.Path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(artifact.Path, content, 0o600); err != nil {
		return err
	}
	r.size += len(content)
	s.stored = append(s.stored, artifact)
	return nil
}
