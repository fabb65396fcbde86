//go:build linux

// Command checks compares proctor with Hurl on a chain of HTTP requests, each
// with a JSON expectation and a capture that the next one needs:
//
//	CGO_ENABLED=0 go build -o proctor . && go run ./bench/checks -proctor ./proctor
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sys/unix"
)

var (
	proctor = flag.String("proctor", "./proctor", "the proctor `program`")
	rounds  = flag.Int("rounds", 21, "runs of each tool, in turn; the median counts")
	steps   = flag.Int("steps", 50, "steps in the flow")
	perStep = flag.Int("checks", 20, "checks in each step")
)

// tool is a command, with the times of its runs.
type tool struct {
	name      string
	command   []string
	wall, cpu []time.Duration
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	if min(*rounds, *steps, *perStep) < 1 {
		return errors.New("-rounds, -steps and -checks must each be at least 1")
	}
	hurl, err := exec.LookPath("hurl")
	if err != nil {
		return errors.New("hurl is not on PATH; install it with `cargo install --locked hurl@8.0.1`")
	}
	version, err := exec.Command(hurl, "--version").Output()
	if err != nil {
		return fmt.Errorf("hurl --version: %w", err)
	}
	program, err := filepath.Abs(*proctor)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "checks-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	links := &chain{}
	server := httptest.NewServer(links)
	defer server.Close()
	// As a subreaper, this process inherits a worker that outlives its command, and so can count it.
	if err := cmp.Or(writeTests(filepath.Join(dir, "tests")),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return err
	}

	hurlName, _, _ := strings.Cut(string(version), " (")
	tools := []*tool{
		{name: hurlName, command: []string{hurl, "--test", "--variable", "API=" + server.URL, hurlFile}},
		{name: "proctor", command: []string{program, "test", flowFile, "--env", "API=" + server.URL}},
	}
	for range *rounds {
		for _, t := range tools {
			links.followed.Store(0)
			if err := t.measure(dir); err != nil {
				return err
			}
			if got, want := int(links.followed.Load()), *steps**perStep; got != want {
				return fmt.Errorf("%s followed %d links of %d", t.name, got, want)
			}
		}
	}
	return printTable(tools)
}

// measure runs the tool once, in a home that keeps its earlier runs. Its CPU time is that of every process that
// it started.
func (t *tool) measure(dir string) error {
	output, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	cmd := exec.Command(t.command[0], t.command[1:]...)
	cmd.Dir = filepath.Join(dir, "tests")
	cmd.Env = []string{"HOME=" + dir, "PATH=/usr/bin:/bin"}
	cmd.Stdout, cmd.Stderr = output, output
	spent, began := childrenTime(), time.Now()
	if err := cmd.Run(); err != nil {
		printed, _ := os.ReadFile(output.Name())
		return fmt.Errorf("%s: %w\n%s", t.name, err, printed[max(0, len(printed)-2000):])
	}
	t.wall = append(t.wall, time.Since(began))
	for err == nil || errors.Is(err, unix.EINTR) {
		_, err = unix.Wait4(-1, nil, 0, nil)
	}
	t.cpu = append(t.cpu, childrenTime()-spent)
	return nil
}

func childrenTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func printTable(tools []*tool) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "tool\twall ms\tleast\tmost\tCPU ms\twall ratio")
	for _, t := range tools {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%.2f\n", t.name,
			median(t.wall).Milliseconds(), slices.Min(t.wall).Milliseconds(),
			slices.Max(t.wall).Milliseconds(), median(t.cpu).Milliseconds(),
			median(t.wall).Seconds()/median(tools[0].wall).Seconds())
	}
	return table.Flush()
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
