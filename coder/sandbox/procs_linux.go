package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// The keeper is a subreaper, so whatever the program starts stays its descendant.
const adoptsOrphans = true

func leftovers() []int { return descendants() }

// parents maps each process to its parent.
func parents() map[int]int {
	found := map[int]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// "pid (name) state parent ...", where the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			found[pid], _ = strconv.Atoi(string(fields[1]))
		}
	}
	return found
}

// environmentOf is empty for a process that has ended or is someone else's.
func environmentOf(pid int) []string {
	block, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Split(string(block), "\x00")
}
