package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// The keeper is a subreaper, so whatever the program starts stays its descendant.
const adoptsOrphans = true

func leftovers() []int { return descendants(os.Getpid()) }

// parents maps each process to its parent.
func parents() map[int]int {
	found := map[int]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if fields := statOf(pid); len(fields) > 1 {
			found[pid], _ = strconv.Atoi(string(fields[1]))
		}
	}
	return found
}

// statOf returns a process's state, its parent, and so on. They follow its name, which may hold anything.
func statOf(pid int) [][]byte {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
}

// environmentOf is empty for a process that has ended or is someone else's.
func environmentOf(pid int) []string {
	block, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Split(string(block), "\x00")
}
