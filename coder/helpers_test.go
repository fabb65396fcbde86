package coder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/store"
)

// TestMain keeps the machine's own keys, sign-ins and programs away from every test.
func TestMain(m *testing.M) {
	tools := os.Getenv("PROCTOR_TEST_TOOLS")
	os.Clearenv()
	home, err := os.MkdirTemp("", "proctor-home-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	for name, value := range map[string]string{"HOME": home, "PATH": "/usr/bin:/bin", "PROCTOR_TEST_TOOLS": tools} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func readFile(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// A fixture is a place with a read-only repository, and the record of what ran there.
type fixture struct {
	t                         *testing.T
	repo, home, scratch, data string
	task                      Task
	settings                  config.Settings
	events                    []store.Event
	usage                     cost.Usage
}

func newFixture(t *testing.T) *fixture {
	base, err := os.MkdirTemp("", "proctor-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(base) })
	r := &fixture{t: t, repo: base + "/my repo", home: base + "/home", scratch: base +
		"/scratch", data: base + "/data", settings: config.Default()}
	writeFile(t, r.repo+"/hello.txt", "hello\n")
	writeFile(t, r.home+"/.profile", "")
	writeFile(t, r.data+"/store.db", "private")
	must(t, os.Mkdir(r.scratch, 0o700))
	level, _ := sandbox.Detect()
	r.task = Task{
		Prompt: "Test the shop.", Silence: 2 * time.Minute,
		Place: Place{
			Dir: r.repo, Env: []string{"PATH=/usr/bin:/bin", "HOME=" + r.home, "SCRATCH=" + r.scratch},
			Policy: sandbox.Policy{
				Level: level, ReadOnly: []string{r.repo}, Writable: []string{r.scratch},
				Hidden: []string{r.data}, RunDir: base + "/run",
			},
		},
		Emit:  func(event store.Event) { r.events = append(r.events, event) },
		Spend: func(usage cost.Usage) { r.usage = r.usage.Plus(usage) },
	}
	return r
}

// atLevel lowers the trial's level, or skips the test where the level does not work.
func (r *fixture) atLevel(level sandbox.Level) *fixture {
	if best := r.task.Place.Policy.Level; level != best && level != sandbox.None && best != sandbox.Mount {
		r.t.Skipf("the best level here is %s", best)
	}
	r.task.Place.Policy.Level = level
	return r
}

func (r *fixture) addEnv(env ...string) { r.task.Place.Env = append(r.task.Place.Env, env...) }

func (r *fixture) configure(name string, change func(*config.Coder)) {
	if r.settings.Coders == nil {
		r.settings.Coders = map[string]config.Coder{}
	}
	coderSettings := r.settings.Coders[name]
	change(&coderSettings)
	r.settings.Coders[name] = coderSettings
}

// fakeProgram makes a shell script the named coder's program.
func (r *fixture) fakeProgram(name, script string) *fixture {
	path := writeFile(r.t, r.home+"/program", "#!/bin/sh\n"+script)
	r.configure(name, func(c *config.Coder) { c.CLI = path })
	return r
}

func (r *fixture) coder(name string) Coder {
	c, err := New(name, r.settings)
	must(r.t, err)
	return c
}

func (r *fixture) run(name string) (string, error) { return r.coder(name).Run(r.t.Context(), r.task) }

// lines gives the calls and results, and other kinds of event if asked.
func (r *fixture) lines(others ...store.EventKind) []string {
	var lines []string
	for _, e := range r.events {
		switch {
		case e.Kind == store.EventCall:
			lines = append(lines, fmt.Sprintf("%d %s %s", e.Call, e.Tool, e.Text))
		case e.Kind == store.EventResult && e.Exit != nil:
			lines = append(lines, fmt.Sprintf("%d exit %d %q", e.Call, *e.Exit, strings.TrimRight(e.Text, "\n")))
		case e.Kind == store.EventResult:
			lines = append(lines, fmt.Sprintf("%d gave %q", e.Call, strings.TrimRight(e.Text, "\n")))
		case slices.Contains(others, e.Kind):
			lines = append(lines, fmt.Sprintf("%s %s", e.Kind, e.Text))
		}
	}
	return lines
}

func (r *fixture) result(call int) (store.Event, bool) {
	i := slices.IndexFunc(r.events, func(e store.Event) bool { return e.Kind == store.EventResult && e.Call == call })
	if i < 0 {
		return store.Event{}, false
	}
	return r.events[i], true
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%.3000s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// startInBackground starts a process in a session of its own, where the system has setsid.
const startInBackground = `$(command -v setsid) nohup sleep 600 >/dev/null 2>&1 & echo $! >"$SCRATCH/pid"; `

func (r *fixture) awaitBackgroundProcess() {
	for deadline := time.Now().Add(time.Minute); readFile(r.scratch+"/pid") == "" && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

func (r *fixture) wantBackgroundProcessGone() {
	r.t.Helper()
	var pid int
	if _, err := fmt.Sscan(readFile(r.scratch+"/pid"), &pid); err != nil {
		r.t.Fatalf("the background process never started: %v", r.lines(store.EventNotice))
	}
	if syscall.Kill(pid, 0) == nil {
		r.t.Errorf("process %d is still running", pid)
	}
}
