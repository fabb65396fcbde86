// Package earlyworker starts the worker of `proctor test` before most packages are initialised. That is most of the
// time that proctor takes to start, and the two processes then spend it side by side.
package earlyworker

import (
	"os"

	"github.com/proctor-qa/proctor/internal/worker/process"
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == "test" {
		process.StartEarly()
	}
}
