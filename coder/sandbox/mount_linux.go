package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

var readOnlyMount = &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}

// A layer is one mount to make.
type layer struct {
	rule
	isDir bool
	// tree is a detached copy of what is at the path. A hidden folder has none.
	tree int
}

// mountAll applies the rules to this process's private mount namespace.
func mountAll(level Level, all rules) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if os.Geteuid() != 0 {
		if err := mountSSHConfigCopies(); err != nil {
			return fmt.Errorf("copying ssh's settings: %w", err)
		}
	}
	if level == MountAlone {
		all = withReadOnlyRoot(all)
	}
	// Every copy is taken before an outer layer hides it or makes it read-only.
	var layers []layer
	for _, each := range rulesToMount(all) {
		info, err := os.Lstat(each.Path)
		if err != nil {
			continue // What cannot be reached now cannot be reached from inside.
		}
		next := layer{rule: each, isDir: info.IsDir()}
		if err := next.detach(); err != nil {
			return fmt.Errorf("copying the mount of %s: %w", each.Path, err)
		}
		layers = append(layers, next)
	}
	for _, each := range layers {
		if err := each.attach(); err != nil {
			return fmt.Errorf("mounting %s: %w", each.Path, err)
		}
	}
	// Hidden folders stay writable until the layers in them have their mount points.
	for _, each := range layers {
		if each.Access == hidden && each.isDir {
			if err := unix.MountSetattr(unix.AT_FDCWD, each.Path, 0, readOnlyMount); err != nil {
				return fmt.Errorf("hiding %s: %w", each.Path, err)
			}
		}
	}
	return nil
}

// withReadOnlyRoot does what Landlock otherwise would: it makes every path without a rule read-only. A read-only
// mount does not stop writes to a device, so the disks are hidden.
func withReadOnlyRoot(all rules) rules {
	all = append(slices.Clone(all), rule{Path: "/", Access: readOnly})
	for _, dir := range []string{"/dev", "/dev/mapper"} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == os.ModeDevice {
				all = append(all, rule{Path: filepath.Join(dir, entry.Name()), Access: hidden})
			}
		}
	}
	return all.sorted()
}

// rulesToMount picks the rules that need a mount. A mount point cannot be renamed or removed, so mounts also hold
// pinned ancestors and links in place.
func rulesToMount(all rules) rules {
	var picked rules
	for _, each := range all {
		if outer, ok := all.forParent(each.Path); each.Access != writable || ok && outer.Access != writable {
			picked = append(picked, each)
		}
		if outer, ok := all.forParent(each.Link); each.Link != "" && ok && outer.Access == writable {
			picked = append(picked, rule{Path: each.Link, Access: readOnly})
		}
	}
	for _, ancestor := range all.pinnedAncestors() {
		picked = append(picked, rule{Path: ancestor})
	}
	return picked.sorted()
}

func (l *layer) detach() (err error) {
	source := l.Path
	if l.Access == hidden {
		if l.isDir {
			return nil
		}
		source = os.DevNull
	}
	l.tree, err = copyTree(source)
	if err != nil || l.Access == writable {
		return err
	}
	return unix.MountSetattr(l.tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, readOnlyMount)
}

func (l *layer) attach() error {
	if err := l.makeMountPoint(); err != nil {
		return err
	}
	switch {
	case l.Access == hidden && l.isDir:
		return mountEmpty(l.Path)
	case l.Path == "/":
		// A process does not see a mount laid over its root.
		return unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnlyMount)
	}
	return attachTree(l.tree, l.Path)
}

// makeMountPoint remakes a path that a hidden folder has covered.
func (l *layer) makeMountPoint() error {
	if _, err := os.Lstat(l.Path); err == nil {
		return nil
	}
	if l.isDir {
		return os.MkdirAll(l.Path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(l.Path, nil, 0o600)
}

// mountSSHConfigCopies mounts a copy over each of ssh's system settings files. In a user namespace, root's files
// seem to belong to nobody, and ssh refuses to include them.
func mountSSHConfigCopies() error {
	contents := map[string][]byte{}
	readSSHConfig(systemSSHConfig, contents)
	if len(contents) == 0 {
		return nil
	}
	// The copies live in a file system that is attached only while they are made.
	tempMount := filepath.Dir(systemSSHConfig)
	if err := mountEmpty(tempMount); err != nil {
		return err
	}
	var targets []string
	var trees []int
	for target, content := range contents {
		name := filepath.Join(tempMount, strconv.Itoa(len(trees)))
		if err := os.WriteFile(name, content, 0o400); err != nil {
			return err
		}
		tree, err := copyTree(name)
		if err != nil {
			return err
		}
		targets = append(targets, target)
		trees = append(trees, tree)
	}
	if err := unix.Unmount(tempMount, unix.MNT_DETACH); err != nil {
		return err
	}
	for i, tree := range trees {
		if err := attachTree(tree, targets[i]); err != nil {
			return err
		}
	}
	return nil
}

func mountEmpty(dir string) error {
	return unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
}

func copyTree(path string) (int, error) {
	return unix.OpenTree(unix.AT_FDCWD, path,
		unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW)
}

func attachTree(tree int, path string) error {
	return unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
