// Package demo holds the sample shop that `proctor demo` tests, with its flow and its plan.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/text"
)

// A go.mod would keep its folder from being embedded, and a main.go would be built as part of proctor. So those two
// files of the sample end in .txt until they are written out.
//
//go:embed sample shop/*.go
var files embed.FS

const (
	oldestGo = "go1.22"
	// The sample's flow and plan start the shop from its source.
	startFromSource  = `go run . "$SHOP_ADDRESS"`
	startFromProctor = `"$SHOP_PROGRAM" demo serve "$SHOP_ADDRESS"`
)

// Sample is the shop, written out and ready to test.
type Sample struct {
	// Dir is the repository under test.
	Dir string
	// Flow is fully pinned; Plan asks for the same tests in plain words.
	Flow flow.Flow
	Plan string
	// Env holds the variables that the flow and the plan need.
	Env map[string]string
	// Notice tells the user how the shop is started, and whether edits to its source take effect.
	Notice string
}

// Prepare writes the sample to dir, leaving the files that the user has edited,
// and picks a free loopback port. Where Go is not installed, the shop is served
// by self, the path of proctor's binary, as `self demo serve ADDRESS`.
func Prepare(dir, self string) (Sample, error) {
	if _, err := exec.LookPath("curl"); err != nil {
		return Sample{}, errors.New("the demo waits for its shop with curl, which is not on PATH; install curl")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Sample{}, err
	}
	if err := writeUnedited(dir); err != nil {
		return Sample{}, fmt.Errorf("cannot write the sample shop: %w", err)
	}
	s := Sample{Dir: dir}
	s.Flow, err = flow.ReadFile(filepath.Join(dir, "flow.yaml"))
	if err != nil {
		return Sample{}, fmt.Errorf("%w\nmend that file, or delete it to get the original back", err)
	}
	s.Plan, err = text.ReadFile(filepath.Join(dir, "plan.txt"), flow.MaxPlanSize)
	if err != nil {
		return Sample{}, err
	}
	address, err := freeAddress()
	if err != nil {
		return Sample{}, fmt.Errorf("cannot find a free port for the sample shop: %w", err)
	}
	s.Env = map[string]string{"SHOP_ADDRESS": address, "SHOP_URL": "http://" + address, "no_proxy": loopbackWithoutProxy()}
	if hasGo() {
		s.useSource()
	} else {
		s.useProgram(self)
	}
	if _, err := browser.Find(); err != nil {
		s.leaveOutBrowser()
	}
	return s, nil
}

func (s *Sample) leaveOutBrowser() {
	s.Flow.Steps = slices.DeleteFunc(s.Flow.Steps, func(step flow.Step) bool { return step.ID == string(OneMoreAppends) })
	s.Plan, _, _ = strings.Cut(s.Plan, "\nIn a browser,")
	s.Notice += " With Chromium installed, the demo also tests the shop's page."
}

func (s *Sample) useSource() {
	// The user's own Go settings must not send the build to the network or to another module.
	s.Env["GOTOOLCHAIN"] = "local"
	s.Env["GOFLAGS"] = "-buildvcs=false"
	s.Env["GOWORK"] = "off"
	s.Env["GOPROXY"] = "off"
	s.Notice = fmt.Sprintf(
		"The shop is built from %s, which takes a while the first time. Mend a bug there, run the demo again, and its step passes.",
		s.Dir,
	)
}

func (s *Sample) useProgram(self string) {
	s.Env["SHOP_PROGRAM"] = self
	s.Plan = strings.ReplaceAll(s.Plan, startFromSource, startFromProctor)
	for i, service := range s.Flow.Services {
		s.Flow.Services[i].Run = strings.ReplaceAll(service.Run, startFromSource, startFromProctor)
	}
	s.Notice = fmt.Sprintf(
		"proctor serves the shop itself. With Go %s or later installed, it is built from %s, and your edits there count.",
		strings.TrimPrefix(oldestGo, "go"),
		s.Dir,
	)
}

// writeUnedited updates each of the sample's files to this build's version, unless the user has edited it. Edits are
// found by comparing with the copies in the folder dir + ".original".
func writeUnedited(dir string) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		shipped, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		name = strings.NewReplacer("sample/", "", ".go.txt", ".go", ".mod.txt", ".mod").Replace(name)
		path := filepath.Join(dir, name)
		original := filepath.Join(dir+".original", name)
		current, _ := os.ReadFile(path)
		written, _ := os.ReadFile(original)
		// An empty file is the result of a full disk, not an edit.
		if len(current) > 0 && (!bytes.Equal(current, written) || bytes.Equal(current, shipped)) {
			return nil
		}
		return errors.Join(writeFile(path, shipped), writeFile(original, shipped))
	})
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

func freeAddress() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// loopbackWithoutProxy adds the shop to the hosts that are reached directly.
func loopbackWithoutProxy() string {
	for _, name := range []string{"no_proxy", "NO_PROXY"} {
		if hosts := os.Getenv(name); hosts == "*" {
			return hosts
		} else if hosts != "" {
			return hosts + ",127.0.0.1"
		}
	}
	return "127.0.0.1"
}

func hasGo() bool {
	command := exec.CommandContext(context.Background(), "go", "env", "GOVERSION")
	command.Env = append(os.Environ(), "GOTOOLCHAIN=local", "GOFLAGS=-buildvcs=false")
	out, err := command.Output()
	installed, _, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	return err == nil && version.Compare(installed, oldestGo) >= 0
}
