package rules

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/proctor-qa/proctor/internal/text"
)

// MaxFileSize bounds a source file that is edited or parsed.
const MaxFileSize = 4 << 20

var errTooLarge = fmt.Errorf("the file is larger than %s", text.Size(MaxFileSize))

// Resolve applies edits, in order, to the files under the project root, in
// memory. Line ends and a byte order mark are kept. A path through a symbolic
// link is replaced by the path of its target. With violations there are no changes.
func Resolve(p Project, edits []Edit) ([]Change, []Violation) {
	var changes []Change
	var found []Violation
	for _, edit := range edits {
		name, broken := realPath(p.Root, edit.File)
		if broken != nil {
			found = append(found, *broken)
			continue
		}
		var err error
		i := slices.IndexFunc(changes, func(c Change) bool { return c.Path == name })
		if i < 0 {
			i = len(changes)
			changes = append(changes, Change{Path: name})
			changes[i].Before, err = readSource(filepath.Join(p.Root, name))
			changes[i].After = changes[i].Before
		}
		if err == nil {
			changes[i].After, err = replaceOnce(changes[i].After, edit.Old, edit.New)
		}
		if err != nil {
			found = append(found, Violation{File: name, Rule: UniqueMatch, Message: err.Error()})
		}
	}
	if len(found) > 0 {
		return nil, sortViolations(found)
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return bytes.Equal(c.Before, c.After) })
	if len(changes) == 0 {
		return nil, []Violation{{File: ".", Rule: UniqueMatch, Message: "the edits change nothing"}}
	}
	return changes, nil
}

func readSource(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxFileSize:
		return nil, errTooLarge
	}
	return os.ReadFile(path)
}

const byteOrderMark = "\ufeff"

var errUTF16 = errors.New("the file is saved as UTF-16, which Playwright cannot load; save it as UTF-8")

func isUTF16(source []byte) bool {
	return bytes.HasPrefix(source, []byte{0xff, 0xfe}) || bytes.HasPrefix(source, []byte{0xfe, 0xff})
}
