// Package e2e tests the built binary. Files with the e2e tag are slow, or need the
// programs that .ci/install provides.
package e2e

import (
	"syscall"
	"testing"

	// Imported so that a change to the product discards cached results.
	_ "github.com/proctor-qa/proctor/internal/cli"
	"github.com/proctor-qa/proctor/internal/proctortest"
)

func TestMain(m *testing.M) { proctortest.Main(m) }

func killProcess(t testing.TB, pid int) {
	t.Helper()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}
