package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
)

// MaxFileSize bounds a source file that is edited or parsed.
const MaxFileSize = 4 << 20

// Resolve applies edits, in order, to the files under the project root, in
// memory. Line ends and a byte order mark are kept. A path through a symbolic
// link is replaced by the path of its target. With violations there are no changes.
func Resolve(p Project, edits []Edit) ([]Change, []Violation) {
	var changes []Change
	var found []Violation
	for _, edit := range edits {
		name, broken := locate(p.Root, edit.File)
		if broken != nil {
			found = append(found, *broken)
			continue
		}
		i := slices.IndexFunc(changes, func(c Change) bool { return c.Path == name })
		if i < 0 {
			before, err := readSource(filepath.Join(p.Root, name))
			if err != nil {
				found = append(found, Violation{name, UniqueMatch, err.Error()})
				continue
			}
			i = len(changes)
			changes = append(changes, Change{name, before, before})
		}
		after, err := replaceOnce(changes[i].After, edit.Old, edit.New)
		if err != nil {
			found = append(found, Violation{name, UniqueMatch, err.Error()})
			continue
		}
		changes[i].After = after
	}
	if len(found) > 0 {
		return nil, tidy(found)
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return bytes.Equal(c.Before, c.After) })
	if len(changes) == 0 {
		return nil, []Violation{{".", UniqueMatch, "the edits change nothing"}}
	}
	return changes, nil
}

// locate gives the real path of file, relative to root.
func locate(root, file string) (string, *Violation) {
	name := filepath.FromSlash(strings.ReplaceAll(file, `\`, "/"))
	if !filepath.IsLocal(name) {
		return "", &Violation{file, InsideProject, "the path must be relative to the project and stay inside it"}
	}
	realRoot, err := filepath.Abs(root)
	if err == nil {
		realRoot, err = filepath.EvalSymlinks(realRoot)
	}
	if err != nil {
		return "", &Violation{file, InsideProject, "the project folder cannot be read: " + err.Error()}
	}
	target, err := filepath.EvalSymlinks(filepath.Join(realRoot, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", &Violation{file, UniqueMatch, "there is no such file in the project"}
	} else if err != nil {
		return "", &Violation{file, InsideProject, err.Error()}
	}
	name, err = filepath.Rel(realRoot, target)
	if err != nil || !filepath.IsLocal(name) {
		return "", &Violation{file, InsideProject, "a symbolic link leads out of the project"}
	}
	return filepath.ToSlash(name), nil
}

func readSource(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("the file is larger than %s", text.Size(MaxFileSize))
	}
	return os.ReadFile(path)
}

// replaceOnce matches without regard to line ends, and leaves every byte
// outside the match as it is.
func replaceOnce(source []byte, old, next string) ([]byte, error) {
	if isUTF16(source) {
		return nil, errUTF16
	}
	plain := strings.NewReplacer("\r\n", "\n", byteOrderMark, "")
	old, next = plain.Replace(old), plain.Replace(next)
	if old == "" {
		return nil, errors.New("the old text is empty")
	}
	body := strings.ReplaceAll(string(source), "\r\n", "\n")
	at := strings.Index(body, old)
	switch {
	case at < 0:
		return nil, fmt.Errorf("the old text is not in the file: %s", excerpt(old))
	case at != strings.LastIndex(body, old):
		return nil, fmt.Errorf("the old text occurs more than once: %s", excerpt(old))
	}
	start, end := sourceOffset(source, at), sourceOffset(source, at+len(old))
	if endsLineWithCRLF(source, start) {
		next = strings.ReplaceAll(next, "\n", "\r\n")
	}
	return []byte(string(source[:start]) + next + string(source[end:])), nil
}

// sourceOffset maps an offset in the text with LF line ends back to source.
func sourceOffset(source []byte, offset int) int {
	at := 0
	for ; offset > 0; offset-- {
		if bytes.HasPrefix(source[at:], []byte("\r\n")) {
			at++
		}
		at++
	}
	return at
}

// endsLineWithCRLF looks at the line that holds offset, or at the one before
// when that line has no end.
func endsLineWithCRLF(source []byte, offset int) bool {
	end := bytes.LastIndexByte(source, '\n')
	if i := bytes.IndexByte(source[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	return end > 0 && source[end-1] == '\r'
}

const byteOrderMark = "\ufeff"

var errUTF16 = errors.New("the file is saved as UTF-16, which Playwright cannot load; save it as UTF-8")

func isUTF16(source []byte) bool {
	return bytes.HasPrefix(source, []byte{0xff, 0xfe}) || bytes.HasPrefix(source, []byte{0xfe, 0xff})
}

// excerpt fits a piece of code into a one-line message.
func excerpt(code string) string {
	code, _ = evidence.WithoutKeys(code)
	return text.Head(text.Line(code), 140)
}
