package demo

import (
	"context"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/store"
)

// apiBugs are those that show without a browser.
func apiBugs() []Bug {
	return slices.DeleteFunc(Bugs(), func(bug Bug) bool { return bug == OneMoreAppends })
}

func prepare(t *testing.T, dir string) Sample {
	t.Helper()
	t.Setenv("PROCTOR_BROWSER", "/nowhere/chromium")
	sample, err := Prepare(dir, "/opt/my tools/proctor")
	if err != nil {
		t.Fatal(err)
	}
	return sample
}

func shell(s Sample, script string) *exec.Cmd {
	command := exec.Command("sh", "-c", script)
	command.Dir, command.Env = s.Dir, os.Environ()
	for name, value := range s.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

func waitUntilReady(t *testing.T, s Sample) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); shell(s, s.Flow.Services[0].Ready).
		Run() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the shop did not start")
		}
	}
}

// failingSteps runs every pinned check of the flow for real.
func failingSteps(t *testing.T, s Sample) []Bug {
	t.Helper()
	checker := check.New(func(s string) string { return s }, func(string, string) {}, nil)
	defer checker.Close()
	place := coder.Place{Env: append(shell(s, "").Env, "PROCTOR_UNIQUE=abc")}
	var failing []Bug
	for _, step := range s.Flow.AllSteps() {
		for _, c := range step.Checks {
			switch result := checker.Run(t.Context(), check.Task{Check: c, Place: place}); result.Status {
			case store.Passed:
			case store.Failed:
				failing = append(failing, Bug(step.ID))
			default:
				t.Fatalf("%s: %s", c.Command(), result.Reason)
			}
		}
	}
	return failing
}

func TestFlowIsFullyPinnedAndHasItsVariables(t *testing.T) {
	s := prepare(t, t.TempDir())
	if len(s.Flow.Steps) < 6 {
		t.Errorf("only %d steps", len(s.Flow.Steps))
	}
	for _, step := range s.Flow.AllSteps() {
		if len(step.Criteria) == 0 || len(step.Uncovered()) > 0 {
			t.Errorf("step %s needs a model", step.ID)
		}
	}
	for _, name := range s.Flow.Variables() {
		if s.Env[name] == "" {
			t.Errorf("%s is not set", name)
		}
	}
}

func TestEachBugFailsItsOwnStep(t *testing.T) {
	s := prepare(t, t.TempDir())
	sets := [][]Bug{nil, apiBugs()}
	for _, bug := range apiBugs() {
		sets = append(sets, []Bug{bug})
	}
	for _, bugs := range sets {
		server := httptest.NewServer(Handler(bugs...))
		s.Env["SHOP_URL"] = server.URL
		if got := failingSteps(t, s); !slices.Equal(got, bugs) {
			t.Errorf("with bugs %v the steps %v failed", bugs, got)
		}
		server.Close()
	}
}

func TestMendingTheSourcePassesTheStep(t *testing.T) {
	t.Setenv("GOFLAGS", "-mod=vendor -tags=nonsense")
	t.Setenv("http_proxy", "http://127.0.0.1:1")
	dir := filepath.Join(t.TempDir(), "my shop")
	prepare(t, dir)
	for i, mend := range []struct{ file, old, new string }{
		{"catalogue.go", "Contains(product.Name,", "Contains(strings.ToLower(product.Name),"},
		{"cart.go", "total += line.Price", "total += line.Price * Cents(line.Quantity)"},
		{"cart.go", "quantity == 0", "quantity < 1"},
		{"orders.go", `order.Customer != ""`, "order.Customer == customer"},
	} {
		path := filepath.Join(dir, "shop", mend.file)
		source, err := os.ReadFile(path)
		if err := errors.Join(err,
			os.WriteFile(path, []byte(strings.Replace(string(source), mend.old, mend.new, 1)), 0o600)); err != nil {
			t.Fatal(err)
		}
		s := prepare(t, dir)
		service := shell(s, s.Flow.Services[0].Run)
		service.Stderr, service.SysProcAttr = t.Output(), &syscall.SysProcAttr{Setpgid: true}
		if err := service.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = syscall.Kill(-service.Process.Pid, syscall.SIGTERM)
			_ = service.Wait()
		})
		waitUntilReady(t, s)
		if got, want := failingSteps(t, s), apiBugs()[i+1:]; !slices.Equal(got, want) {
			t.Errorf("after mending %s the steps %v failed, want %v", apiBugs()[i], got, want)
		}
	}
}

func TestWithoutGoProctorServesTheShop(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"sh", "curl"} {
		path, err := exec.LookPath(name)
		if err := errors.Join(err, os.Symlink(path, filepath.Join(bin, name))); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	s := prepare(t, t.TempDir())
	if s.Flow.Services[0].Run != startFromProctor || !strings.Contains(s.Plan, startFromProctor) ||
		s.Env["SHOP_PROGRAM"] != "/opt/my tools/proctor" {
		t.Errorf("the shop starts with %q, in %v", s.Flow.Services[0].Run, s.Env)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- Serve(ctx, s.Env["SHOP_ADDRESS"]) }()
	waitUntilReady(t, s)
	if got := failingSteps(t, s); !slices.Equal(got, apiBugs()) {
		t.Errorf("the steps %v failed", got)
	}
	stop()
	if <-served != nil {
		t.Error("stopping the shop was an error")
	}
}

func TestProblemsNameTheirRemedy(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "flow.yaml"), []byte("stepz: []\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Prepare(dir, ""); err == nil || !strings.Contains(err.Error(), "delete it") {
		t.Errorf("a broken flow gave %v", err)
	}
	t.Setenv("PATH", "")
	if _, err := Prepare(dir, ""); err == nil || !strings.Contains(err.Error(), "install curl") {
		t.Errorf("no curl gave %v", err)
	}
}

func TestUneditedFilesFollowTheBuild(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "shop")
	older := []byte("from an older build")
	for _, path := range []string{dir + "/plan.txt", dir + ".original/plan.txt", dir + "/README.md"} {
		if err := writeFile(path, older); err != nil {
			t.Fatal(err)
		}
	}
	if err := writeUnedited(dir); err != nil {
		t.Fatal(err)
	}
	plan, _ := os.ReadFile(dir + "/plan.txt")
	readme, _ := os.ReadFile(dir + "/README.md")
	if string(plan) == string(older) || string(readme) != string(older) {
		t.Errorf("want the plan renewed and the edit kept; got %.30q and %.30q", plan, readme)
	}
}
