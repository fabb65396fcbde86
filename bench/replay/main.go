//go:build linux

// Command replay compares a pinned flow of 30 browser commands with the same test in Playwright Test:
//
//	CGO_ENABLED=0 go build -o proctor . && go run ./bench/replay -proctor ./proctor
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/browser"
)

var (
	proctor = flag.String("proctor", "./proctor", "the proctor `program`")
	tools   = flag.String("tools", cmp.Or(os.Getenv("PROCTOR_TEST_TOOLS"), "/var/tmp/proctor-tools"),
		"the `folder` that .ci/install fills")
	rounds = flag.Int("rounds", 11, "runs of each tool, in turn; the median counts")
	delay  = flag.Int("delay", 150, "`milliseconds` from the server's answer until the page shows an item")
)

// tool is a command, with the times of its runs.
type tool struct {
	name    string
	command []string
	wall    []time.Duration
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	if *rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	chromium, err := browser.Find()
	if err != nil {
		return err
	}
	program, err := filepath.Abs(*proctor)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "browser-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, strings.Replace(page, "DELAY", fmt.Sprint(*delay), 1))
		}
	}))
	defer server.Close()
	if err := writeTests(dir+"/tests", server.URL, chromium); err != nil {
		return err
	}

	compared := []*tool{
		{name: "proctor", command: []string{program, "test", "list.flow.yaml"}},
		{name: "Playwright Test", command: []string{*tools + "/bin/playwright", "test"}},
	}
	// The first round fills the caches of both, and does not count.
	for round := range *rounds + 1 {
		for _, t := range compared {
			command := exec.Command(t.command[0], t.command[1:]...)
			command.Dir = dir + "/tests"
			command.Env = []string{"HOME=" + dir + "/home", "PATH=/usr/bin:/bin", browser.ProgramVariable +
				"=" + chromium, "NODE_PATH=" + *tools + "/playwright/node_modules"}
			started := time.Now()
			if output, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", t.name, err, output)
			}
			if round > 0 {
				t.wall = append(t.wall, time.Since(started).Round(time.Millisecond))
			}
		}
	}
	for _, t := range compared {
		fmt.Printf("%-16s median %v, from %v to %v\n", t.name, t.median(), slices.Min(t.wall), slices.Max(t.wall))
	}
	fmt.Printf("%d commands: proctor takes %.2f of the time\n", len(script("")),
		compared[0].median().Seconds()/compared[1].median().Seconds())
	return nil
}

func (t *tool) median() time.Duration { return slices.Sorted(slices.Values(t.wall))[len(t.wall)/2] }
