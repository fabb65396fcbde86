package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/proctor-qa/proctor/internal/disk"
)

const (
	readRights      landlock.AccessFSSet = ll.AccessFSReadFile | ll.AccessFSExecute
	fileWriteRights landlock.AccessFSSet = ll.AccessFSWriteFile | ll.AccessFSTruncate
	dirWriteRights  landlock.AccessFSSet = fileWriteRights | ll.AccessFSRefer | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	neverGranted landlock.AccessFSSet = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

// devices may be written. The rest of /dev may not: for root it holds the disks.
var devices = []string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts",
}

// landlockVersion is zero if the kernel has no Landlock.
func landlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// applyLandlock applies Landlock. Sockets are left alone, so that the ssh agent works.
func applyLandlock(level Level, all rules) error {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return fmt.Errorf("this kernel has no Landlock: %w", err)
	}
	// The library's best-effort mode is not used, since on an old kernel it may restrict nothing at all.
	handled := readRights | dirWriteRights | neverGranted
	if abi < 3 {
		handled &^= ll.AccessFSTruncate
	}
	if abi < 2 {
		handled &^= ll.AccessFSRefer
	}

	read := []string{"/"}
	write := all.paths(writable)
	if level == Landlock {
		// Without mounts, the only way to protect a path is to grant nothing above it.
		read = coverExcept(append(all.paths(writable, readOnly), "/"), all.paths(hidden))
		write = coverExcept(write, all.paths(readOnly, hidden))
	}
	var grants []landlock.Rule
	for _, path := range read {
		if exists(path) {
			grants = append(grants, landlock.PathAccess(readRights, path).IgnoreIfMissing())
		}
	}
	for _, path := range slices.Concat(write, devices) {
		if rights := writeRights(path) & handled; rights != 0 {
			grants = append(grants, landlock.PathAccess(rights, path).IgnoreIfMissing())
		}
	}
	return landlock.Config{HandledAccessFS: handled}.RestrictPaths(grants...)
}

func writeRights(path string) landlock.AccessFSSet {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0
	case info.IsDir():
		return dirWriteRights
	case info.Sys().(*syscall.Stat_t).Nlink > 1:
		// The grant would hold for the file's other names, and one may be in a repository.
		return 0
	}
	return fileWriteRights
}

// coverExcept returns paths that cover as much of roots as is possible without covering any of the holes in them.
func coverExcept(roots, holes []string) []string {
	var kept []string
	for _, root := range roots {
		if slices.Contains(holes, root) {
			continue
		}
		var toHoles []string
		for _, hole := range holes {
			if disk.Within(root, hole) {
				name, _, _ := strings.Cut(strings.TrimPrefix(hole[len(root):], "/"), "/")
				toHoles = append(toHoles, name)
			}
		}
		if len(toHoles) == 0 {
			kept = append(kept, root)
			continue
		}
		// A folder that cannot be listed may still be passed through.
		names := toHoles
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				names = append(names, entry.Name())
			}
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			kept = append(kept, coverExcept([]string{filepath.Join(root, name)}, holes)...)
		}
	}
	return kept
}
