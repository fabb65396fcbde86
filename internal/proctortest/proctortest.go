// Package proctortest runs the real binary as a user would, with a cleared
// environment and a temporary HOME. It is for tests only.
package proctortest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/store"
)

// patience is how long a test waits for anything. It is a deadline, not a measure.
const patience = 3 * time.Minute

var buildDir string

// Main is the TestMain of a package that uses Binary.
func Main(m *testing.M) {
	// Under nohup or in the background these are ignored, and children would inherit that.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	var err error
	buildDir, err = os.MkdirTemp("", "proctor-bin-")
	if err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(buildDir)
	os.Exit(code)
}

// Root is the module's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var build = sync.OnceValues(func() (string, error) {
	// A binary built another way, such as with the race detector, may stand in.
	if given := os.Getenv("PROCTOR_TEST_BINARY"); given != "" {
		return given, nil
	}
	path := filepath.Join(buildDir, "proctor")
	cmd := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", path, ".")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, os.Chmod(buildDir, 0o755)
})

// Binary builds proctor once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Tools is the folder that .ci/install fills.
func Tools() string { return cmp.Or(os.Getenv("PROCTOR_TEST_TOOLS"), "/var/tmp/proctor-tools") }

// User is someone with a fresh account.
type User struct {
	t testing.TB
	// Dir is the current folder, Data is PROCTOR_DATA_DIR, and Bin is first on PATH.
	Home, Dir, Data, Bin string
	Env                  []string
}

// New makes a user whose PATH has the system's programs and no coding agent.
func New(t testing.TB) *User {
	t.Helper()
	base, err := os.MkdirTemp("", "proctor-user-")
	if err == nil {
		base, err = filepath.EvalSymlinks(base)
	}
	if err != nil {
		t.Fatal(err)
	}
	u := &User{t: t, Home: base + "/home", Dir: base + "/project", Data: base + "/data", Bin: base + "/bin"}
	for _, dir := range []string{u.Home, u.Dir, u.Bin} {
		u.must(os.Mkdir(dir, 0o755))
	}
	u.Env = []string{"HOME=" + u.Home, "PATH=" + u.Bin + ":/usr/bin:/bin", "LANG=C.UTF-8", "PROCTOR_DATA_DIR=" + u.Data}
	if options := os.Getenv("GORACE"); options != "" {
		u.Setenv("GORACE=" + options)
	}
	// An agent that happens to be installed in /usr/bin must never be found.
	for _, name := range []string{"CLAUDE", "CODEX", "KIMI"} {
		u.Setenv("PROCTOR_" + name + "_CLI=" + filepath.Join(u.Bin, strings.ToLower(name)))
	}
	t.Cleanup(func() {
		u.stopRuns()
		_ = disk.RemoveTree(base)
	})
	return u
}

func (u *User) stopRuns() {
	s := u.Store()
	runs, _ := s.Runs(store.RunFilter{})
	for _, run := range runs {
		for deadline := time.Now().Add(patience); s.Alive(run.ID) &&
			time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			_ = s.Cancel(run.ID)
		}
	}
}

func (u *User) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

// Setenv adds variables, each NAME=value; a later one wins.
func (u *User) Setenv(pairs ...string) { u.Env = append(slices.Clone(u.Env), pairs...) }

// Install puts programs from Tools on the user's PATH.
func (u *User) Install(names ...string) {
	u.t.Helper()
	for _, name := range names {
		path := filepath.Join(Tools(), "bin", name)
		if _, err := os.Stat(path); err != nil {
			u.t.Fatalf("%v; run .ci/install", err)
		}
		u.must(os.Symlink(path, filepath.Join(u.Bin, name)))
	}
}

// Store opens the user's store.
func (u *User) Store() *store.Store { return store.Open(u.Data) }

// Path resolves a path against the current folder.
func (u *User) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(u.Dir, path)
}

// Write makes a file and its folders, and returns its absolute path.
func (u *User) Write(path, content string) string {
	u.t.Helper()
	path = u.Path(path)
	u.must(os.MkdirAll(filepath.Dir(path), 0o755))
	u.must(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Read returns a file's content.
func (u *User) Read(path string) string {
	u.t.Helper()
	content, err := os.ReadFile(u.Path(path))
	u.must(err)
	return string(content)
}

// Configure writes config.yaml.
func (u *User) Configure(yaml string) {
	u.t.Helper()
	u.Write(filepath.Join(u.Home, ".config/proctor/config.yaml"), yaml)
}

// Git runs git in the current folder and returns its trimmed output.
func (u *User) Git(args ...string) string {
	u.t.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"}
	return strings.TrimSpace(u.Finish(u.Program("git", append(identity, args...)...)).Want(0).Stdout)
}

// Commit puts the current folder under git, commits all of it, and returns the hash.
func (u *User) Commit() string {
	u.t.Helper()
	u.Git("init", "--quiet")
	u.Git("add", "--all")
	u.Git("commit", "--quiet", "--allow-empty", "--message", "Change")
	return u.Git("rev-parse", "HEAD")
}

// Program prepares any program in the user's folder and environment.
func (u *User) Program(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = u.Dir
	cmd.Env = u.Env
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Command prepares proctor.
func (u *User) Command(args ...string) *exec.Cmd {
	u.t.Helper()
	return u.Program(Binary(u.t), args...)
}

// Run runs proctor to its end.
func (u *User) Run(args ...string) Output {
	u.t.Helper()
	return u.Finish(u.Command(args...))
}

// Finish runs a prepared command to its end.
func (u *User) Finish(cmd *exec.Cmd) Output {
	u.t.Helper()
	return u.Begin(cmd)()
}

// Begin starts a prepared command; wait returns what it printed.
func (u *User) Begin(cmd *exec.Cmd) (wait func() Output) {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	u.must(cmd.Start())
	return func() Output {
		u.t.Helper()
		if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
			u.must(err)
		}
		return Output{u.t, strings.Join(cmd.Args[1:], " "), stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// Output is what a command printed, and its exit code.
type Output struct {
	t              testing.TB
	command        string
	Stdout, Stderr string
	Exit           int
}

func (o Output) String() string {
	return fmt.Sprintf("`%s` exited with %d\n%s%s", o.command, o.Exit, o.Stdout, o.Stderr)
}

// Want ends the test unless the exit code is this and the output holds each text.
func (o Output) Want(exit int, texts ...string) Output {
	o.t.Helper()
	// A panic exits with 2, as wrong usage does.
	if o.Exit != exit || strings.Contains(o.Stderr, "\ngoroutine 1 [running]:") {
		o.t.Fatalf("want exit code %d; %s", exit, o)
	}
	for _, want := range texts {
		if !strings.Contains(o.Stdout+o.Stderr, want) {
			o.t.Fatalf("want %q in the output; %s", want, o)
		}
	}
	return o
}

// Decode reads standard output as one JSON value.
func (o Output) Decode(into any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), into); err != nil {
		o.t.Fatalf("%v; %s", err, o)
	}
}

// Result reads the run that --json printed.
func (o Output) Result() (result store.Result) {
	o.t.Helper()
	o.Decode(&result)
	return result
}

// Eventually waits until holds is true, or ends the test.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
