// Package sandbox starts programs that cannot change the repositories under test and that leave no process behind.
//
// Each program runs under a keeper, which is this same binary, started again and taken over by this package's init
// function. The keeper applies the sandbox, starts the program, and kills all its descendants when it is told to
// stop or its parent dies.
package sandbox

import (
	"fmt"
	"os"
	"sync"
)

// Level is how strongly the kernel confines a program.
type Level string

// The levels.
const (
	// Mount uses read-only mounts in a private namespace, with Landlock on top.
	Mount Level = "mount+landlock"
	// MountAlone is Mount without Landlock. It is for kernels before Linux 5.19, whose Landlock refuses every move
	// of a file between folders.
	MountAlone Level = "mount"
	// Landlock protects contents and names, but not modes and times.
	Landlock Level = "landlock"
	// Seatbelt is macOS's sandbox-exec.
	Seatbelt Level = "sandbox-exec"
	// None confines nothing. Processes are still cleaned up.
	None Level = "none"
)

const levelVariable = "PROCTOR_SANDBOX"

// Policy says what a program may touch. Whatever it does not name can be read
// but not written, apart from /tmp and /dev/shm. Where paths nest, the
// innermost decides; a path named twice gets the stricter treatment.
type Policy struct {
	Level Level
	// ReadOnly lists the repositories, with their git dirs.
	ReadOnly []string
	// Writable lists scratch folders, caches and disposable copies. Missing folders are made.
	Writable []string
	// Hidden lists proctor's store and settings.
	Hidden []string
	// Settings lists paths in a writable folder that become read-only if the
	// level can do that and still let new files be made beside them.
	// See Level.GuardsSettings.
	Settings []string
	// RunDir is writable and private to the run. The known-hosts file lives in it.
	RunDir string
	// TempDir is writable, and what TMPDIR holds. The default lies in RunDir.
	TempDir string
	// Daemons makes Wait, after the program exits with 0, also wait for everything that the program started.
	Daemons bool
	// Watch, if set, is told which sockets the program uses, and which of its writes are refused.
	Watch *Watch
}

// GuardsSettings reports whether the level enforces Policy.Settings.
func (l Level) GuardsSettings() bool { return l.Mounts() || l == Seatbelt }

// Mounts reports whether the level works by read-only mounts.
func (l Level) Mounts() bool { return l == Mount || l == MountAlone }

var detectedLevel = sync.OnceValues(bestLevel)

// Detect returns the best level that works here, and why not a better one.
// PROCTOR_SANDBOX=landlock or mount lowers it from Mount; nothing lowers it to None.
func Detect() (level Level, why string) {
	level, why = detectedLevel()
	switch asked := Level(os.Getenv(levelVariable)); {
	case asked == "" || asked == level || why != "":
		return level, why
	case (asked == Landlock || asked == MountAlone) && level == Mount:
		return asked, fmt.Sprintf("%s=%s is set", levelVariable, asked)
	default:
		return level, fmt.Sprintf("%s=%q is ignored: it can only be %q or %q, on Linux",
			levelVariable, asked, Landlock, MountAlone)
	}
}

// probeLevel tests whether a level works here, by running a program that does nothing.
func probeLevel(level Level) error {
	process, err := Start(Policy{Level: level, ReadOnly: []string{"/etc"}},
		Command{Args: []string{"/bin/sh", "-c", ":"}, Dir: "/"})
	if err != nil {
		return err
	}
	defer process.Stop()
	exit, err := process.Wait()
	if err == nil && exit != 0 {
		err = fmt.Errorf("a trial program ended with status %d", exit)
	}
	return err
}
