// Package process starts a worker's process. It imports little, so that package earlyworker can use it.
package process

import (
	"os"
	"strconv"
	"syscall"
)

// Command is the hidden subcommand that a worker runs.
const Command = "__worker"

// Worker is a process that outlives this one and its terminal. If Input is closed with nothing written, it exits.
type Worker struct {
	*os.Process
	Input, Output *os.File
}

// KindOnInput stands for the kind of a worker that gets its kind as the first line of its input.
const KindOnInput = "test"

// early holds the worker of StartEarly, until it is taken.
var early = make(chan Worker, 1)

// StartEarly starts the worker that the next Start will return. If it cannot, Start meets the error and reports it.
func StartEarly() {
	// The command does this for all that it starts, but has not begun yet.
	CloseInheritedFilesOnExec()
	if started, err := Start(KindOnInput); err == nil {
		early <- started
	}
}

// Start returns a worker that waits for the spec of a job of this kind.
func Start(kind string) (w Worker, err error) {
	select {
	case w = <-early:
		_, err = w.Input.WriteString(kind + "\n")
		return w, err
	default:
	}
	self, err := os.Executable()
	if err != nil {
		return w, err
	}
	var files [3]*os.File
	defer func() {
		for _, file := range files {
			_ = file.Close()
		}
	}()
	files[0], w.Input, err = os.Pipe()
	if err != nil {
		return w, err
	}
	w.Output, files[1], err = os.Pipe()
	if err != nil {
		return w, err
	}
	files[2], err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return w, err
	}
	w.Process, err = os.StartProcess(self, []string{self, Command, kind},
		&os.ProcAttr{Files: files[:], Sys: &syscall.SysProcAttr{Setsid: true}})
	return w, err
}

// CloseInheritedFilesOnExec stops what the calling shell left open from reaching a run. The
// sandbox cannot refuse a write to an open file, and a detached run would hold a pipe or a lock.
func CloseInheritedFilesOnExec() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
