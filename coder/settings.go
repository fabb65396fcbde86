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

// placeholderTime marks the empty settings that we made, so that any later run can remove them.
var placeholderTime = time.Unix(1_000_000_000, 0)

// A setting is a file or folder through which a step could make an agent run
// code later, outside the sandbox.
type setting struct {
	// name ends in a slash for a folder. It may be a glob.
	name string
	// essence picks what matters from a file that the program rewrites by itself.
	essence func(content []byte) []byte
	// state names the entries of a folder that the program rewrites by itself.
	state []string
}

func settingsNamed(names ...string) []setting {
	var settings []setting
	for _, name := range names {
		settings = append(settings, setting{name: name})
	}
	return settings
}

// A settingsGuard keeps an agent's settings from changing, or tells that they did.
type settingsGuard struct {
	// dir holds a shared lock for as long as placeholders are needed.
	dir      *os.File
	settings []setting
	// before is nil if the sandbox keeps the settings read-only.
	before map[string]string
}

func guardSettings(stateDir string, settings []setting, level sandbox.Level) (*settingsGuard, error) {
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

func (g *settingsGuard) expand(s setting) []string {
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
				case path != root && (isBookkeeping(entry.Name()) || filepath.Dir(path) == root && slices.Contains(each.state, entry.Name())):
					if entry.IsDir() {
						return fs.SkipDir
					}
				case path == root && !entry.IsDir():
					found[path] = contentPrint(path, each.essence)
				case !entry.IsDir():
					// Folders of plugins are large, and no write escapes the change time.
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

// isBookkeeping tells the hidden files that the programs write among their plugins and skills.
func isBookkeeping(name string) bool {
	return strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, "-plugin")
}

// contentPrint is empty for a file that says no more than a missing one.
func contentPrint(path string, essence func([]byte) []byte) string {
	link, _ := os.Readlink(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSettingsFile {
		return "not a settings file " + link
	}
	content, _ := os.ReadFile(path)
	if essence != nil {
		content = essence(content)
	}
	if trimmed := strings.TrimSpace(string(content)); trimmed == "" || trimmed == "{}" {
		return link
	}
	return fmt.Sprintf("%s %x", link, sha256.Sum256(content))
}
