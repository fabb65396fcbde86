package sandbox

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

var levels = []Level{Mount, MountAlone, Landlock, None}

// keptCapabilities let root read and serve as it does outside. None of them can
// undo a mount or get at a file by another route.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW

func bestLevel() (Level, string) { return chooseLevel(landlockVersion(), try) }

// chooseLevel takes the version of the kernel's Landlock, which is zero if it has none.
func chooseLevel(version int, try func(Level) error) (Level, string) {
	const refusesMoves = "before Linux 5.19, Landlock refuses to move a file between folders, which breaks npm, cargo and uv"
	mounted, why := Mount, ""
	switch version {
	case 0:
		mounted, why = MountAlone, "this kernel has no Landlock"
	case 1:
		mounted, why = MountAlone, refusesMoves
	}
	err := try(mounted)
	if err == nil {
		return mounted, why
	}
	if err := try(Landlock); err != nil {
		return None, fmt.Sprintf("%v; Landlock needs Linux 5.13 or later, with landlock in the lsm= boot option", err)
	}
	why = fmt.Sprintf("read-only mounts need user namespaces, which this system does not allow (%v)", err)
	if version == 1 {
		why += "; " + refusesMoves + ": allow user namespaces, or use a newer kernel"
	}
	return Landlock, why
}

func keeperCommand(level Level) (*exec.Cmd, error) {
	// This path still works after an upgrade has replaced the binary.
	keeper := &exec.Cmd{Path: "/proc/self/exe", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if !level.Mounts() {
		return keeper, nil
	}
	attributes := keeper.SysProcAttr
	attributes.Cloneflags = syscall.CLONE_NEWNS
	held, err := capabilities()
	if err != nil || held[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0 {
		return keeper, err
	}
	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	uid, gid, size := os.Geteuid(), os.Getegid(), 1
	if uid == 0 {
		// Root keeps its access to other users' files only if they are mapped too.
		gid, size, attributes.GidMappingsEnableSetgroups = 0, math.MaxUint16+1, true
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: size}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: size}}
	return keeper, nil
}

// confine restricts the keeper itself; the program inherits the restrictions.
func confine(work order, program *exec.Cmd) error {
	program.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopting orphans: %w", err)
	}
	if work.Level == None {
		return nil
	}
	if work.Level.Mounts() {
		if err := mountAll(work.Level, work.Rules); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("giving up new privileges: %w", err)
	}
	if work.Level != MountAlone {
		if err := restrict(work.Level, work.Rules); err != nil {
			return err
		}
	}
	// The keeper's other threads keep their capabilities, so the program must not trace it.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("refusing tracers: %w", err)
	}
	return dropCapabilities()
}

// dropCapabilities is final, because no_new_privs is set.
func dropCapabilities() error {
	held, err := capabilities()
	if err != nil {
		return err
	}
	kept := [2]unix.CapUserData{{Effective: held[0].Effective & keptCapabilities, Permitted: held[0].Permitted & keptCapabilities}}
	return os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &kept[0]))
}

func capabilities() ([2]unix.CapUserData, error) {
	var held [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0])
	return held, os.NewSyscallError("capget", err)
}
