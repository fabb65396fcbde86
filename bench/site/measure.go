//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

type sample struct {
	cpu, wall time.Duration
	// summedKiB adds up the peak of each process, whether or not the peaks coincide.
	// peakKiB is the same, with the pages of the program file that they share counted once.
	peakKiB, summedKiB int64
	requests, urls     int
}

func (s sample) String() string {
	return fmt.Sprintf("%.2f\t%.2f\t%.0f\t%.0f\t%d\t%d", s.cpu.Seconds(), s.wall.Seconds(), megabytes(s.peakKiB), megabytes(s.summedKiB), s.requests, s.urls)
}

func megabytes(kibibytes int64) float64 { return float64(kibibytes) * 1024 / 1e6 }

// memory is one process's peak, and how much of its program file it has in memory.
type memory struct{ peak, mapped int64 }

// measure runs a command in a fresh home, and counts every process that it
// starts: as a subreaper, this process inherits a worker that outlives it.
func measure(dir string, command []string) (s sample, output []byte, err error) {
	requestLog := filepath.Join(dir, "requests.log")
	home, err := os.MkdirTemp(dir, "home")
	if err = errors.Join(err, os.Truncate(requestLog, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return s, nil, err
	}
	stdout, err := os.Create(filepath.Join(home, "stdout"))
	if err != nil {
		return s, nil, err
	}
	defer func() { _ = stdout.Close() }()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdout = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}, stdout
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return s, nil, err
	}

	peaks := map[int]memory{}
	var usage unix.Rusage
	for done := 0; done == 0; time.Sleep(2 * time.Millisecond) {
		notePeaks(cmd.Process.Pid, peaks)
		if done, err = unix.Wait4(cmd.Process.Pid, nil, unix.WNOHANG, &usage); err != nil {
			return s, nil, err
		}
	}
	s.wall, s.cpu = time.Since(began), cpuTime(usage)
	var image int64
	for pid, m := range peaks {
		s.summedKiB += m.peak
		s.peakKiB += m.peak - min(m.mapped, image)
		image = max(image, m.mapped)
		// This fails for a process that its parent has waited for, and so counted.
		if _, err := unix.Wait4(pid, nil, 0, &usage); err == nil {
			s.cpu += cpuTime(usage)
		}
	}

	logged, err := os.ReadFile(requestLog)
	if err != nil {
		return s, nil, err
	}
	requests := strings.Fields(string(logged))
	s.requests, s.urls = len(requests), len(slices.Compact(slices.Sorted(slices.Values(requests))))
	output, err = os.ReadFile(stdout.Name())
	return s, output, err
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
