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

// phase says what was going on. Only patched and conflicted outlast a command;
// any other, found on disk, means that the command was killed.
type phase string

const (
	patching   phase = "patching"
	patched    phase = "patched"
	validating phase = "validating"
	restoring  phase = "restoring"
	conflicted phase = "conflicted"
)

// journal says how to undo a patch. It is on disk before any file is touched.
type journal struct {
	Phase phase   `json:"phase"`
	Files []entry `json:"files"`
	// Commit and Suite say how the tests stood once patched: HEAD, and their suiteHash.
	Commit string `json:"commit"`
	Suite  string `json:"suite"`
	// Run is the validation, whose processes may outlive a kill.
	Run string `json:"run,omitempty"`
}

// entry keeps hashes and the changed bytes, not the file, which may hold secrets.
type entry struct {
	Path   string       `json:"path"`
	Before string       `json:"before"`
	After  string       `json:"after"`
	Undo   []udiff.Edit `json:"undo"`
}

func newJournal(changes []rules.Change) (*journal, error) {
	j := &journal{Phase: patching}
	for _, change := range changes {
		e := entry{change.Path, digest(change.Before), digest(change.After), udiff.Bytes(change.After, change.Before)}
		if _, err := e.original(change.After); err != nil {
			return nil, err
		}
		j.Files = append(j.Files, e)
	}
	return j, nil
}

func (e *entry) original(content []byte) ([]byte, error) {
	original, err := udiff.ApplyBytes(content, e.Undo)
	if err != nil || digest(original) != e.Before {
		return nil, fmt.Errorf("the change to %s cannot be undone exactly; is the file UTF-8?", e.Path)
	}
	return original, nil
}

// read gives nil for a file that is gone or is no longer a plain file.
func (e *entry) read(root string) ([]byte, error) {
	file := filepath.Join(root, e.Path)
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	return os.ReadFile(file)
}

// intact reports whether every file is exactly as the patch left it.
func (j *journal) intact(root string) bool {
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
			if originals[e.Path], err = e.original(content); err != nil {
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
		if err := rewrite(root, name, content); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// rewrite replaces a project file's contents and keeps its mode.
func rewrite(root, name string, content []byte) error {
	file := filepath.Join(root, name)
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(file, content, info.Mode())
}
