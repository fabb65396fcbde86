//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
)

func TestReadmesFirstCommand(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	_, readme, _ := strings.Cut(u.Read(filepath.Join(proctortest.Root(), "README.md")), "```sh\n")
	command, _, _ := strings.Cut(readme, "\n")
	// The toolchain, its caches and the flags that filled them are the machine's; all else is a fresh account's.
	goEnv, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Split(string(goEnv), "\n")
	u.Setenv("PATH="+values[0]+"/bin:/usr/bin:/bin", "GOCACHE="+values[1],
		"GOMODCACHE="+values[2], "GOFLAGS="+values[3], "GOPROXY=off", "GOTOOLCHAIN=local")
	u.Dir = proctortest.Root()
	u.Finish(u.Program("sh", "-c", command)).
		Want(1, "go run .", "FAILED Add two mugs", "PASSED Check out", "0 model calls")
}
