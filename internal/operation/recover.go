// Package operation holds the operations that span several packages and that both the
// commands and the screens offer, so that the two cannot drift apart.
package operation

import (
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/internal/worker"
)

// Recover clears up after runs and fixes whose process died. It starts nothing, so
// anything that only reads may call it. The error is that of reading the store.
func Recover(a *app.App) error {
	err := worker.Recover(a)
	if err == nil {
		fixer.CloseOrphanedTasks(a, "")
	}
	return err
}
