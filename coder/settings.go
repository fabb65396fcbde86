package coder

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctor-qa/proctor/coder/sandbox"
)

const maxSettingsFile = 64 << 20

// placeholderTime is the modification time of the empty settings that proctor makes, by which any later run can
// recognise and remove them.
var placeholderTime = time.Unix(1_000_000_000, 0)

// A guardedPath is a settings file or folder through which a step could make an agent run code later, outside the
// sandbox.
type guardedPath struct {
	// name ends in a slash for a folder. It may be a glob.
	name string
	// extract, if set, picks what matters out of a file that the program rewrites by itself.
	extract func(content []byte) []byte
	// ignoredEntries names the entries of a folder that the program rewrites by itself.
	ignoredEntries []string
}

func guardedPaths(names ...string) []guardedPath {
	var settings []guardedPath
	for _, name := range names {
		settings = append(settings, guardedPath{name: name})
	}
	return settings
}

// A settingsGuard keeps an agent's settings from changing or, where the sandbox cannot do that, detects that they
// did.
type settingsGuard struct {
	// dir holds a shared lock for as long as placeholders are needed.
	dir      *os.File
	settings []guardedPath
	// before holds the settings' fingerprints at the start. It is nil if the sandbox keeps them read-only.
	before map[string]string
}

func guardSettings(stateDir string, settings []guardedPath, level sandbox.Level) (*settingsGuard, error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(stateDir)
	if err != nil {
		return nil, err
	}
	g := &settingsGuard{dir: dir, settings: settings}
	err = unix.Flock(int(dir.Fd()), unix.LOCK_SH)
	if !level.GuardsSettings() {
		g.before = g.fingerprints()
	} else if err == nil && level.Mounts() {
		err = g.makePlaceholders()
	}
	if err != nil {
		g.release()
		return nil, err
	}
	return g, nil
}

func (g *settingsGuard) paths() []string {
	var paths []string
	for _, each := range g.settings {
		paths = append(paths, g.expand(each)...)
	}
	return paths
}

func (g *settingsGuard) expand(s guardedPath) []string {
	names := []string{s.name}
	if strings.Contains(s.name, "*") {
		names, _ = fs.Glob(os.DirFS(g.dir.Name()), s.name)
	}
	for i, name := range names {
		names[i] = filepath.Join(g.dir.Name(), name)
	}
	return names
}

// makePlaceholders gives each missing setting an empty stand-in, because only what exists can be mounted on.
func (g *settingsGuard) makePlaceholders() error {
	for _, each := range g.settings {
		for _, path := range g.expand(each) {
			err := makePlaceholder(path, strings.HasSuffix(each.name, "/"))
			// Where we cannot write, neither can the agent.
			if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.EROFS) {
				return err
			}
		}
	}
	return nil
}

func makePlaceholder(path string, isDir bool) error {
	if isDir {
		if err := os.Mkdir(path, 0o700); err != nil {
			return err
		}
		return os.Chtimes(path, placeholderTime, placeholderTime)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, ".json") {
		_, err = file.WriteString("{}\n")
	}
	return errors.Join(err, file.Close(), os.Chtimes(path, placeholderTime, placeholderTime))
}

func isPlaceholder(info fs.FileInfo) bool {
	return info.ModTime().Equal(placeholderTime) && (info.IsDir() || info.Size() <= int64(len("{}\n")))
}

// release returns the settings that changed. The last agent to end removes the
// placeholders: removing one earlier would lift its mount for the others.
func (g *settingsGuard) release() (changed []string) {
	defer func() { _ = g.dir.Close() }()
	if g.before != nil {
		after := g.fingerprints()
		for _, path := range slices.Concat(slices.Collect(maps.Keys(g.before)), slices.Collect(maps.Keys(after))) {
			if g.before[path] != after[path] {
				changed = append(changed, path)
			}
		}
	}
	if unix.Flock(int(g.dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		for _, path := range g.paths() {
			if info, err := os.Lstat(path); err == nil && isPlaceholder(info) {
				_ = os.Remove(path) // One that stays is harmless.
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// fingerprints maps each file among the settings to a value that changes with it.
func (g *settingsGuard) fingerprints() map[string]string {
	found := map[string]string{}
	for _, each := range g.settings {
		for _, root := range g.expand(each) {
			// What cannot be read is left out, and so counts as a change if it could be before.
			_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
				switch {
				case err != nil:
				case path != root &&
					(isBookkeeping(entry.Name()) || filepath.Dir(path) == root && slices.Contains(each.ignoredEntries, entry.Name())):
					if entry.IsDir() {
						return fs.SkipDir
					}
				case path == root && !entry.IsDir():
					found[path] = contentFingerprint(path, each.extract)
				case !entry.IsDir():
					// Folders of plugins are too large to hash, and every write updates the change time.
					var stat unix.Stat_t
					_ = unix.Lstat(path, &stat)
					found[path] = fmt.Sprint(stat.Ino, stat.Size, stat.Ctim)
				}
				return nil
			})
		}
	}
	return found
}

// isBookkeeping recognises the hidden files that the programs themselves write among their plugins and skills.
func isBookkeeping(name string) bool {
	return strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, "-plugin")
}

// contentFingerprint hashes a settings file. An empty file gets the same fingerprint as a missing one.
func contentFingerprint(path string, extract func([]byte) []byte) string {
	link, _ := os.Readlink(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSettingsFile {
		return "not a settings file " + link
	}
	content, _ := os.ReadFile(path)
	if extract != nil {
		content = extract(content)
	}
	if trimmed := strings.TrimSpace(string(content)); trimmed == "" || trimmed == "{}" {
		return link
	}
	return fmt.Sprintf("%s %x", link, sha256.Sum256(content))
}
