//go:build e2e

package browser

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/text"
)

const secret = `hunter2 "quoted" secret`

// fixture is a browser, and a server of the pages in testdata.
type fixture struct {
	*Browser
	t    *testing.T
	url  string
	mark string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	pages := http.NewServeMux()
	pages.Handle("/", http.FileServer(http.Dir("testdata")))
	pages.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) {
		delay, _ := strconv.Atoi(r.FormValue("ms"))
		time.Sleep(time.Duration(delay) * time.Millisecond)
	})
	pages.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	pages.HandleFunc("/report.csv", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="report.csv"`)
		_, _ = fmt.Fprint(w, "mugs,2\n")
	})
	pages.HandleFunc("/bill.pdf", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "%PDF-1.1\n") })
	pages.HandleFunc("/private", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "opensesame" {
			w.Header().Set("WWW-Authenticate", "Basic realm=test")
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, "<!doctype html>Private")
	})
	pages.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, "<!doctype html><meta charset=utf-8>", r.FormValue("html"))
	})
	server := httptest.NewServer(pages)
	t.Cleanup(server.Close)

	temp, err := os.MkdirTemp("/tmp", "proctor-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	level, _ := sandbox.Detect()
	r := &fixture{t: t, url: server.URL, mark: "PROCTOR_TEST_MARK=" + temp}
	r.Browser, err = New(Options{
		Policy: sandbox.Policy{Level: level, TempDir: temp, RunDir: temp + "/run"},
		Env:    []string{"PATH=/usr/bin:/bin", r.mark},
		Mask:   func(s string) string { return strings.ReplaceAll(s, secret, "[masked]") },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// testStep runs scripts as a step does.
type testStep struct {
	*Step
	rig *fixture
}

func (r *fixture) step(number int, parallel bool) testStep {
	r.t.Helper()
	step, err := r.Step(number, parallel)
	if err != nil {
		r.t.Fatal(err)
	}
	return testStep{step, r}
}

// onPage begins a step on one of the pages.
func onPage(t *testing.T, page string) testStep {
	t.Helper()
	s := newFixture(t).step(1, false)
	t.Cleanup(s.Close)
	s.prints(`browser open "$URL/` + page + `"`)
	return s
}

func (s testStep) sh(script string) (output string, exit int) {
	s.rig.t.Helper()
	shell := exec.Command("/bin/sh", "-ec", script)
	shell.Dir = s.rig.options.Policy.TempDir
	shell.Env = s.Env([]string{"PATH=/usr/bin:/bin", "URL=" + s.rig.url, "SECRET=" + secret})
	started := time.Now()
	printed, err := shell.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		s.rig.t.Fatal(err)
	}
	output = strings.ReplaceAll(string(printed), s.rig.url, "URL")
	s.rig.t.Logf("$ %s (%s)\n%s", script, time.Since(started).Round(time.Millisecond), text.Head(output, 1500))
	return output, shell.ProcessState.ExitCode()
}

func (s testStep) expect(status int, script string, wanted []string) string {
	s.rig.t.Helper()
	output, exit := s.sh(script)
	if exit != status {
		s.rig.t.Fatalf("%s: exit status %d, want %d", script, exit, status)
	}
	for _, each := range wanted {
		if unwanted, negated := strings.CutPrefix(each, "!"); strings.Contains(output, unwanted) == negated {
			s.rig.t.Errorf("%s: the output does not fit %q", script, each)
		}
	}
	return output
}

// prints runs a script that must succeed and print each text, but none that starts with "!".
func (s testStep) prints(script string, wanted ...string) string {
	s.rig.t.Helper()
	return s.expect(0, script, wanted)
}

func (s testStep) fails(script string, wanted ...string) {
	s.rig.t.Helper()
	s.expect(1, script, wanted)
}

func (s testStep) printsJust(script, wanted string) {
	s.rig.t.Helper()
	if got := s.prints(script); got != wanted+"\n" {
		s.rig.t.Errorf("%s printed %q, want %q", script, got, wanted)
	}
}
