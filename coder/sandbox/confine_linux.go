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

func bestLevel() (Level, string) { return chooseLevel(landlockVersion(), probeLevel) }

// chooseLevel takes the version of the kernel's Landlock, which is zero if it has none.
func chooseLevel(version int, probe func(Level) error) (Level, string) {
	const refusesMoves = "before Linux 5.19, Landlock refuses to move a file between folders, which breaks npm, cargo and uv"
	mounted, why := Mount, ""
	switch version {
	case 0:
		mounted = MountAlone
		why = "this kernel has no Landlock"
	case 1:
		mounted, why = MountAlone, refusesMoves
	}
	err := probe(mounted)
	if err == nil {
		return mounted, why
	}
	if err := probe(Landlock); err != nil {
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
	current, err := capabilities()
	if err != nil || current[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0 {
		return keeper, err
	}
	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	uid, gid := os.Geteuid(), os.Getegid()
	size := 1
	if uid == 0 {
		// Root keeps its access to other users' files only if they are mapped too.
		gid = 0
		size = math.MaxUint16 + 1
		attributes.GidMappingsEnableSetgroups = true
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: size}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: size}}
	return keeper, nil
}

// confine restricts the keeper itself; the program inherits the restrictions.
func confine(request keeperRequest, program *exec.Cmd) error {
	program.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopting orphans: %w", err)
	}
	if request.Level == None {
		return nil
	}
	if request.Level.Mounts() {
		if err := mountAll(request.Level, request.Rules); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("giving up new privileges: %w", err)
	}
	if request.Level != MountAlone {
		if err := applyLandlock(request.Level, request.Rules); err != nil {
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
	current, err := capabilities()
	if err != nil {
		return err
	}
	kept := [2]unix.CapUserData{
		{Effective: current[0].Effective & keptCapabilities, Permitted: current[0].Permitted & keptCapabilities},
	}
	return os.NewSyscallError("capset",
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &kept[0]))
}

func capabilities() ([2]unix.CapUserData, error) {
	var current [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &current[0])
	return current, os.NewSyscallError("capget", err)
}
