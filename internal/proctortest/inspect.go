package proctortest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Process is one of the user's live processes.
type Process struct {
	PID     int
	Command string
}

// Processes lists what is running with this user's HOME. It needs /proc.
func (u *User) Processes() (found []Process) {
	environs, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environs {
		environ, _ := os.ReadFile(path)
		if !bytes.Contains(append([]byte{0}, environ...), []byte("\x00HOME="+u.Home+"\x00")) {
			continue
		}
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
		found = append(found, Process{pid, strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))})
	}
	return found
}

// AwaitProcess waits for one of the user's processes whose command line starts with prefix.
func (u *User) AwaitProcess(prefix string) (match Process) {
	u.t.Helper()
	Eventually(u.t, "a process "+prefix, func() bool {
		for _, match = range u.Processes() {
			if strings.HasPrefix(match.Command, prefix) {
				return true
			}
		}
		return false
	})
	return match
}

// AwaitWorker waits for the process that carries out a run.
func (u *User) AwaitWorker() Process {
	u.t.Helper()
	return u.AwaitProcess(Binary(u.t) + " __worker")
}

// AwaitNoProcess waits until the user has no process left.
func (u *User) AwaitNoProcess() {
	u.t.Helper()
	Eventually(u.t, "every process to end", func() bool { return len(u.Processes()) == 0 })
}

// FilesHolding lists the files under proctor's data folder that contain text.
func (u *User) FilesHolding(text string) (paths []string) {
	u.t.Helper()
	u.must(filepath.WalkDir(u.Data, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}
