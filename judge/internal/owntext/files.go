package owntext

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// file is a file that the agent wrote.
type file struct {
	path    string
	content []piece
	// contentUnknown means that an editing tool wrote it, and the call does not show the text.
	contentUnknown bool
	// mayBeRewritten means that some program was given its name, and so may have rewritten it.
	mayBeRewritten bool
}

func (t *Tracker) resolve(name string) string {
	if first, _ := utf8.DecodeRuneInString(name); first != '/' && !isPlaceholder(first) {
		name = t.dir + "/" + name
	}
	return path.Clean(name)
}

// matches reports whether a resolved name, which may be a glob, names the file.
func (f *file) matches(name string) bool {
	if matches, _ := path.Match(name, f.path); matches || name == f.path {
		return true
	}
	// A file tool may say /tmp/run/out.txt for what the shell calls $PROCTOR_SCRATCH/out.txt.
	endsAlike := func(absolute, other string) bool {
		rest := strings.TrimLeftFunc(other, isPlaceholder)
		return path.IsAbs(absolute) && rest != other && path.IsAbs(rest) && strings.HasSuffix(absolute, rest)
	}
	return endsAlike(name, f.path) || endsAlike(f.path, name)
}

func (f *file) isWithin(name string) bool {
	return f.matches(name) || strings.HasPrefix(f.path, name+"/")
}

func (t *Tracker) fileNamed(name string) *file {
	name = t.resolve(name)
	if i := slices.IndexFunc(t.files, func(f *file) bool { return f.matches(name) }); i >= 0 {
		return t.files[i]
	}
	return nil
}

func (t *Tracker) writeFile(name string, content []piece, appends bool) *file {
	f := t.fileNamed(name)
	if f == nil {
		f = &file{path: t.resolve(name)}
		t.files = append(t.files, f)
	}
	switch {
	case appends && t.conditionDepth > 0:
		content = slices.Concat(f.content, asRepeated(content))
	case appends && !f.mayBeRewritten:
		content = slices.Concat(f.content, content)
	case t.conditionDepth > 0 && !f.mayBeRewritten && !t.hasExternal(joinText(content)):
		content = slices.Concat(asOptional(f.content), content)
	}
	*f = file{path: f.path, content: content[:min(len(content), maxPieces)]}
	return f
}

func (t *Tracker) writeUnknownContent(name string) {
	f := t.writeFile(name, nil, false)
	f.contentUnknown = true
}

func (t *Tracker) removeFiles(name string) {
	name = t.resolve(name)
	t.files = slices.DeleteFunc(t.files, func(f *file) bool { return f.isWithin(name) })
}

// markMayBeRewritten marks the files that a program's arguments name, as in "FILE" or "--out=FILE".
func (t *Tracker) markMayBeRewritten(arguments []string) {
	for _, argument := range arguments {
		name := t.resolve(argument[strings.IndexByte(argument, '=')+1:])
		for _, f := range t.files {
			f.mayBeRewritten = f.mayBeRewritten || f.isWithin(name)
		}
	}
}

// readFile returns what a file holds. Something else may have changed it since the agent wrote it, so this counts
// as an external read.
func (t *Tracker) readFile(name string) []piece {
	if f := t.fileNamed(name); f != nil && f.contentUnknown && !f.mayBeRewritten {
		return nil
	}
	return t.readMatching(name, (*file).matches)
}

func (t *Tracker) readTree(name string) []piece { return t.readMatching(name, (*file).isWithin) }

func (t *Tracker) readMatching(name string, matches func(*file, string) bool) []piece {
	t.readExternal = true
	name = t.resolve(name)
	var content []piece
	for _, f := range t.files {
		if !f.mayBeRewritten && matches(f, name) {
			content = append(content, f.content...)
		}
	}
	if content == nil {
		return t.externalOutput()
	}
	return content
}

// externalOutput stands for whatever a real program prints.
func (t *Tracker) externalOutput() []piece {
	t.readExternal = true
	return []piece{{text: t.newExternal()}}
}
