package owntext

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// file is one that the agent wrote.
type file struct {
	path    string
	content []piece
	// unseen means that a tool wrote it, whose call does not hold the text.
	unseen bool
	// handedOver means that a program was given its name, and so may have rewritten it.
	handedOver bool
}

func (t *Tracker) resolve(name string) string {
	if first, _ := utf8.DecodeRuneInString(name); first != '/' && !isPlaceholder(first) {
		name = t.dir + "/" + name
	}
	return path.Clean(name)
}

// is reports whether a resolved name, which may be a glob, names the file.
func (f *file) is(name string) bool {
	if matches, _ := path.Match(name, f.path); matches || name == f.path {
		return true
	}
	// A tool takes /tmp/run/out.txt for what the shell calls $PROCTOR_SCRATCH/out.txt.
	endsAlike := func(absolute, other string) bool {
		rest := strings.TrimLeftFunc(other, isPlaceholder)
		return path.IsAbs(absolute) && rest != other && path.IsAbs(rest) && strings.HasSuffix(absolute, rest)
	}
	return endsAlike(name, f.path) || endsAlike(f.path, name)
}

func (f *file) isWithin(name string) bool { return f.is(name) || strings.HasPrefix(f.path, name+"/") }

func (t *Tracker) fileNamed(name string) *file {
	name = t.resolve(name)
	if i := slices.IndexFunc(t.files, func(f *file) bool { return f.is(name) }); i >= 0 {
		return t.files[i]
	}
	return nil
}

func (t *Tracker) write(name string, content []piece, appends bool) *file {
	f := t.fileNamed(name)
	if f == nil {
		f = &file{path: t.resolve(name)}
		t.files = append(t.files, f)
	}
	switch {
	case appends && t.conditions > 0:
		content = slices.Concat(f.content, repeated(content))
	case appends && !f.handedOver:
		content = slices.Concat(f.content, content)
	case t.conditions > 0 && !f.handedOver && !t.hasOutside(joined(content)):
		content = slices.Concat(optional(f.content), content)
	}
	*f = file{path: f.path, content: content[:min(len(content), maxPieces)]}
	return f
}

func (t *Tracker) writeUnseen(name string) { t.write(name, nil, false).unseen = true }

func (t *Tracker) remove(name string) {
	name = t.resolve(name)
	t.files = slices.DeleteFunc(t.files, func(f *file) bool { return f.isWithin(name) })
}

// handOver notes the files that a program's arguments name, as in "FILE" or "--out=FILE".
func (t *Tracker) handOver(arguments []string) {
	for _, argument := range arguments {
		name := t.resolve(argument[strings.IndexByte(argument, '=')+1:])
		for _, f := range t.files {
			f.handedOver = f.handedOver || f.isWithin(name)
		}
	}
}

// read gives what a file holds. Something else may have changed it since, so reading counts as looking.
func (t *Tracker) read(name string) []piece {
	if f := t.fileNamed(name); f != nil && f.unseen && !f.handedOver {
		return nil
	}
	return t.gather(name, (*file).is)
}

func (t *Tracker) readTree(name string) []piece { return t.gather(name, (*file).isWithin) }

func (t *Tracker) gather(name string, matches func(*file, string) bool) []piece {
	t.looked = true
	name = t.resolve(name)
	var content []piece
	for _, f := range t.files {
		if !f.handedOver && matches(f, name) {
			content = append(content, f.content...)
		}
	}
	if content == nil {
		return t.systemOutput()
	}
	return content
}

// systemOutput stands for whatever a real program prints.
func (t *Tracker) systemOutput() []piece {
	t.looked = true
	return []piece{{text: t.outside()}}
}
