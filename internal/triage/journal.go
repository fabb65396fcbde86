package triage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/triage/rules"
)

// phase is how far the work on a patch has come. A command that ends normally leaves only phasePatched or
// phaseConflicted on disk. Any other phase means that the command is still running or was killed.
type phase string

const (
	phasePatching   phase = "patching"
	phasePatched    phase = "patched"
	phaseValidating phase = "validating"
	phaseRestoring  phase = "restoring"
	phaseConflicted phase = "conflicted"
)

// journal says how to undo a patch. It is on disk before any file is touched.
type journal struct {
	Phase phase          `json:"phase"`
	Files []journalEntry `json:"files"`
	// Commit and Suite record the state of the tests just after patching: HEAD, and the result of suiteHash.
	Commit string `json:"commit"`
	Suite  string `json:"suite"`
	// Run is the id of the validation run, whose processes may outlive a kill.
	Run string `json:"run,omitempty"`
}

// journalEntry records the patch to one file. It keeps hashes and the changed bytes, but not the whole file, which may
// hold secrets.
type journalEntry struct {
	Path   string       `json:"path"`
	Before string       `json:"before"`
	After  string       `json:"after"`
	Undo   []udiff.Edit `json:"undo"`
}

func newJournal(changes []rules.Change) (*journal, error) {
	j := &journal{Phase: phasePatching}
	for _, change := range changes {
		e := journalEntry{change.Path, digest(change.Before), digest(change.After), udiff.Bytes(change.After, change.Before)}
		if _, err := e.original(change.After); err != nil {
			return nil, err
		}
		j.Files = append(j.Files, e)
	}
	return j, nil
}

// original returns the file's content before the patch, given its content after.
func (e *journalEntry) original(content []byte) ([]byte, error) {
	original, err := udiff.ApplyBytes(content, e.Undo)
	if err != nil || digest(original) != e.Before {
		return nil, fmt.Errorf("the change to %s cannot be undone exactly; is the file UTF-8?", e.Path)
	}
	return original, nil
}

// read returns the file's current content, or nil if it is gone or is no longer a regular file.
func (e *journalEntry) read(root string) ([]byte, error) {
	file := filepath.Join(root, e.Path)
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	return os.ReadFile(file)
}

// isIntact reports whether every file is exactly as the patch left it.
func (j *journal) isIntact(root string) bool {
	for i := range j.Files {
		if content, err := j.Files[i].read(root); err != nil || digest(content) != j.Files[i].After {
			return false
		}
	}
	return true
}

// restore undoes the patch, however much of it was applied or undone before.
// If any file has other edits, it touches none, and returns those files.
func (j *journal) restore(root string) (conflicts []string, err error) {
	originals := map[string][]byte{}
	for i := range j.Files {
		e := &j.Files[i]
		_ = os.Remove(disk.TemporaryName(filepath.Join(root, e.Path)))
		content, err := e.read(root)
		if err != nil {
			return nil, err
		}
		switch digest(content) {
		case e.Before:
		case e.After:
			originals[e.Path], err = e.original(content)
			if err != nil {
				return nil, err
			}
		default:
			conflicts = append(conflicts, e.Path)
		}
	}
	if len(conflicts) > 0 {
		return conflicts, nil
	}
	for name, content := range originals {
		if err := replaceContent(root, name, content); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// replaceContent replaces a project file's contents and keeps its mode.
func replaceContent(root, name string, content []byte) error {
	file := filepath.Join(root, name)
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(file, content, info.Mode())
}
