//go:build linux

// Package measure counts the CPU time and memory of a command with all its processes.
package measure

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Usage is what a command took.
type Usage struct {
	CPU, Wall time.Duration
	// SummedKiB adds up the peak of each process, whether or not the peaks coincide.
	// PeakKiB is the same, with the pages of the program file that they share counted once.
	PeakKiB, SummedKiB int64
	// LargestKiB is the highest peak of one process.
	LargestKiB int64
}

// Megabytes converts for printing.
func Megabytes(kibibytes int64) float64 { return float64(kibibytes) * 1024 / 1e6 }

// memory is one process's peak, and how much of its program file it has in memory.
type memory struct{ peak, mapped int64 }

// Run runs cmd, whose output must be a file, and counts every process that it
// starts: as a subreaper, this process inherits a worker that outlives it.
func Run(cmd *exec.Cmd) (u Usage, err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return u, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return u, err
	}

	peaks := map[int]memory{}
	var usage unix.Rusage
	for done := 0; done == 0; time.Sleep(2 * time.Millisecond) {
		notePeaks(cmd.Process.Pid, peaks)
		done, err = unix.Wait4(cmd.Process.Pid, nil, unix.WNOHANG, &usage)
		if err != nil {
			return u, err
		}
	}
	u.Wall, u.CPU = time.Since(began), cpuTime(usage)
	var image int64
	for pid, m := range peaks {
		u.SummedKiB += m.peak
		u.LargestKiB = max(u.LargestKiB, m.peak)
		u.PeakKiB += m.peak - min(m.mapped, image)
		image = max(image, m.mapped)
		// This fails for a process that its parent has waited for, and so counted.
		if _, err := unix.Wait4(pid, nil, 0, &usage); err == nil {
			u.CPU += cpuTime(usage)
		}
	}
	return u, nil
}

func cpuTime(usage unix.Rusage) time.Duration {
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func notePeaks(pid int, peaks map[int]memory) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	field := func(name string) (kibibytes int64) {
		_, rest, _ := strings.Cut(string(status), name)
		_, _ = fmt.Sscan(rest, &kibibytes)
		return kibibytes
	}
	if peak := field("VmHWM:"); peak > 0 {
		// The store is mapped only now and then, so the last reading is of the program alone.
		peaks[pid] = memory{peak, field("RssFile:")}
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if pid, err := strconv.Atoi(child); err == nil {
				notePeaks(pid, peaks)
			}
		}
	}
}
