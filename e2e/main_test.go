// Package e2e tests the built binary. Files with the e2e tag also need the
// programs that .ci/install provides.
package e2e

import (
	"testing"

	// Imported so that a change to the product discards cached results.
	_ "github.com/proctor-qa/proctor/internal/cli"
	"github.com/proctor-qa/proctor/internal/proctortest"
)

func TestMain(m *testing.M) { proctortest.Main(m) }
