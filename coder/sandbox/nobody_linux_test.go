//go:build e2e

package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// TestAsAnOrdinaryUser repeats the other tests without root, where mounts need a user namespace.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is one already")
	}
	t.Parallel()
	// Go's test would need a build cache of its own, filled from nothing.
	rerunAsNobody(t, "-test.skip=TestGoTestWorks|TestSSHWorks")
}

func rerunAsNobody(t *testing.T, selection string, env ...string) {
	binary, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	dir := newFixture(t, None).base
	must(t, os.Chmod(dir, 0o755))
	// No fork may inherit the file while it is open for writing, or it cannot be run.
	syscall.ForkLock.Lock()
	err = os.WriteFile(dir+"/tests", binary, 0o755)
	syscall.ForkLock.Unlock()
	must(t, err)
	tests := exec.Command(dir+"/tests", "-test.v", selection)
	tests.Dir, tests.Env = "/", append([]string{"PATH=/usr/local/bin:/usr/bin:/bin"}, env...)
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := tests.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "SKIP") {
			t.Log(strings.TrimSpace(line))
		}
	}
}
