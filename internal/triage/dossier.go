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
	dossierFormat = 1
	dossierName   = "dossier.json"
	lockPatience  = 2 * time.Second
)

// dossier is what one project's stages hand on to each other. It holds the
// journal too, so that one atomic write takes each step. Its text is masked.
type dossier struct {
	Format int `json:"format"`
	// Revision counts the saves, to tell whether a preview still holds.
	Revision int              `json:"revision"`
	Root     string           `json:"root"`
	TestDir  string           `json:"test_dir"`
	Suite    playwright.Suite `json:"suite"`
	Policy   evidence.Policy  `json:"policy"`
	Groups   []group          `json:"groups"`
	// Baseline is how each test stood before any patch, by its key.
	Baseline map[string]standing `json:"baseline"`
	Proposal *proposal           `json:"proposal,omitempty"`
	Journal  *journal            `json:"journal,omitempty"`

	dir string
}

type group struct {
	evidence.Group
	Repaired bool `json:"repaired,omitempty"`
	// Rerun is the evidence from a validation that failed.
	Rerun *evidence.Group `json:"rerun,omitempty"`
	// Retried means that the one revised patch has been asked for.
	Retried bool `json:"retried,omitempty"`
}

type standing struct {
	Test  store.Test       `json:"test"`
	State playwright.State `json:"state"`
}

// proposal is a set of edits that kept the rules when it came.
type proposal struct {
	Group  int          `json:"group"`
	Edits  []rules.Edit `json:"edits"`
	Repair store.Repair `json:"repair"`
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func dossiersDir(a *app.App) string { return filepath.Join(a.Store.PrivateDir(), "triage") }

func dossierDir(a *app.App, root string) string {
	return filepath.Join(dossiersDir(a), digest([]byte(root))[:16])
}

// loadDossier returns an empty dossier where there is none yet.
func loadDossier(dir string) (*dossier, error) {
	d := &dossier{Format: dossierFormat, dir: dir}
	file := filepath.Join(dir, dossierName)
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, d); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); look for a leftover patch with git diff, then delete that file", file, err)
	}
	if d.Format != dossierFormat {
		return nil, fmt.Errorf("%s was written by a newer proctor; upgrade this one", file)
	}
	return d, nil
}

func (d *dossier) save() error {
	d.Revision++
	content, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(filepath.Join(d.dir, dossierName), content, 0o600)
}

func (d *dossier) group(number int) *group {
	if i := slices.IndexFunc(d.Groups, func(g group) bool { return g.Number == number }); i >= 0 {
		return &d.Groups[i]
	}
	return nil
}

func (d *dossier) project() rules.Project { return rules.Project{Root: d.Root, TestDir: d.TestDir} }

// lockDossier returns nil if another process holds the lock.
func lockDossier(ctx context.Context, dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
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
