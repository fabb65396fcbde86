package triage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/internal/triage/rules"
	"github.com/proctor-qa/proctor/store"
)

const (
	stateFormat   = 1
	stateFileName = "dossier.json"
	lockTimeout   = 2 * time.Second
)

// projectState is the state that one project's stages share, saved in one file. The journal is part of it, so that
// every change of state is one atomic write. Its text is masked.
type projectState struct {
	Format int `json:"format"`
	// Revision counts the saves, to detect a preview that is out of date.
	Revision int              `json:"revision"`
	Root     string           `json:"root"`
	TestDir  string           `json:"test_dir"`
	Suite    playwright.Suite `json:"suite"`
	Policy   evidence.Policy  `json:"policy"`
	Groups   []group          `json:"groups"`
	// Baseline is each test's result before any patch, by the test's key.
	Baseline map[string]baselineResult `json:"baseline"`
	Proposal *proposal                 `json:"proposal,omitempty"`
	Journal  *journal                  `json:"journal,omitempty"`

	dir string
}

// group is a diagnosed group of failures, with the progress of its repair.
type group struct {
	evidence.Group
	Repaired bool `json:"repaired,omitempty"`
	// Rerun is the evidence from a validation that failed.
	Rerun *evidence.Group `json:"rerun,omitempty"`
	// Retried means that the one revised patch has been asked for.
	Retried bool `json:"retried,omitempty"`
}

type baselineResult struct {
	Test  store.Test       `json:"test"`
	State playwright.State `json:"state"`
}

// proposal is a model's edits, which passed the repair rules when they were received.
type proposal struct {
	Group  int          `json:"group"`
	Edits  []rules.Edit `json:"edits"`
	Repair store.Repair `json:"repair"`
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func statesDir(a *app.App) string { return filepath.Join(a.Store.PrivateDir(), "triage") }

func stateDir(a *app.App, root string) string {
	return filepath.Join(statesDir(a), digest([]byte(root))[:16])
}

// loadState returns an empty state if none has been saved yet.
func loadState(dir string) (*projectState, error) {
	d := &projectState{Format: stateFormat, dir: dir}
	file := filepath.Join(dir, stateFileName)
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, d); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); look for a leftover patch with git diff, then delete that file",
			file, err)
	}
	if d.Format != stateFormat {
		return nil, fmt.Errorf("%s was written by a newer proctor; upgrade this one", file)
	}
	return d, nil
}

func (d *projectState) save() error {
	d.Revision++
	content, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(filepath.Join(d.dir, stateFileName), content, 0o600)
}

func (d *projectState) group(number int) *group {
	if i := slices.IndexFunc(d.Groups, func(g group) bool { return g.Number == number }); i >= 0 {
		return &d.Groups[i]
	}
	return nil
}

func (d *projectState) rulesProject() rules.Project {
	return rules.Project{Root: d.Root, TestDir: d.TestDir}
}

// lockState returns nil if another process holds the lock.
func lockState(ctx context.Context, dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			return nil, nil
		}
		return nil, err
	}
	return lock, nil
}
