//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/bench/internal/measure"
)

type sample struct {
	measure.Usage
	requests, urls int
}

func (s sample) String() string {
	return fmt.Sprintf("%.2f\t%.2f\t%.0f\t%.0f\t%d\t%d", s.CPU.Seconds(), s.Wall.Seconds(),
		measure.Megabytes(s.PeakKiB), measure.Megabytes(s.SummedKiB), s.requests, s.urls)
}

// takeSample runs a command in a fresh home, and counts the requests that it makes.
func takeSample(dir string, command []string) (s sample, output []byte, err error) {
	requestLog := filepath.Join(dir, "requests.log")
	home, err := os.MkdirTemp(dir, "home")
	if err = errors.Join(err, os.Truncate(requestLog, 0)); err != nil {
		return s, nil, err
	}
	stdout, err := os.Create(filepath.Join(home, "stdout"))
	if err != nil {
		return s, nil, err
	}
	defer func() { _ = stdout.Close() }()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	cmd.Stdout = stdout
	s.Usage, err = measure.Run(cmd)
	if err != nil {
		return s, nil, err
	}

	logged, err := os.ReadFile(requestLog)
	if err != nil {
		return s, nil, err
	}
	requests := strings.Fields(string(logged))
	s.requests = len(requests)
	s.urls = len(slices.Compact(slices.Sorted(slices.Values(requests))))
	output, err = os.ReadFile(stdout.Name())
	return s, output, err
}
