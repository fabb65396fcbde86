package sandbox

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Orphans go to launchd, so they are found by a mark in their environment.
const adoptsOrphans = false

func keeperMark() string { return "PROCTOR_KEEPER=" + strconv.Itoa(os.Getpid()) }

func leftovers() []int {
	return append(descendants(os.Getpid()), processesWithVariable(keeperMark())...)
}

// parents maps each process to its parent.
func parents() map[int]int {
	found := map[int]int{}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range processes {
		found[int(processes[i].Proc.P_pid)] = int(processes[i].Eproc.Ppid)
	}
	return found
}

// environmentOf is empty for a process that has ended or is someone else's.
// The arguments come with it.
func environmentOf(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(block), "\x00")
}
