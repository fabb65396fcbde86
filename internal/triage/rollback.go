package triage

import (
	"context"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/app"
)

// RollbackOptions say what to undo.
type RollbackOptions struct {
	Root string
	// Forget drops the journal and leaves the files as they are.
	Forget bool
}

// Rollback undoes the patch that is in the files, or discards the proposal that waits. It needs no approval.
func Rollback(a *app.App, o RollbackOptions) (*Stage, error) {
	root, err := findRoot(a, o.Root)
	if err != nil {
		return nil, err
	}
	s, _ := newStage(a, "rollback", root)
	s.steps = []string{"Undo the patch"}
	s.action = func(_ context.Context, w *stageRun) *ending {
		w.nextStep()
		patch := w.Journal != nil
		proposed := w.Proposal != nil
		w.Proposal = nil
		var end *ending
		switch {
		case patch && !o.Forget:
			return w.rollBack(requested.because("you asked for a rollback"))
		case patch:
			w.Journal = nil
			end = forgotten.because("the files stay as they are, with a patch that was not validated")
		case proposed:
			end = discarded.because("the proposal is gone; no file was changed")
		default:
			return nothingApplied.because("no patch waits in %s; a validated repair is undone with git", root)
		}
		if err := w.save(); err != nil {
			return systemFailure(err)
		}
		return end
	}
	return s, nil
}

// rollBack undoes the patch and returns end. If the rollback fails, it returns an ending that says so.
func (d *projectState) rollBack(end *ending) *ending {
	// If this cannot be saved, restoring the files is still right, and can be repeated.
	_ = d.setPhase(phaseRestoring)
	conflicts, err := d.Journal.restore(d.Root)
	if err != nil {
		return systemError.because("%s; then the rollback failed: %v", end.why, err).withNext("proctor triage rollback")
	}
	if len(conflicts) > 0 {
		d.Journal.Phase = phaseConflicted
		end = laterEdits.because("%s. %s changed after the patch, so no file was restored. Undo those edits and roll back again, or keep the files as they are with --forget",
			end.why, strings.Join(conflicts, ", ")).
			withNext("proctor triage rollback")
	} else {
		d.Journal = nil
		end.why += "; the files are as they were before the patch"
	}
	if err := d.save(); err != nil {
		return systemFailure(err)
	}
	return end
}

// wasKilled reports whether the journal is in a phase that no command leaves behind when it ends normally.
func (d *projectState) wasKilled() bool {
	return d.Journal != nil && d.Journal.Phase != phasePatched && d.Journal.Phase != phaseConflicted
}

func (d *projectState) recoverFromKill() *ending {
	if d.Journal.Run != "" {
		coder.Sweep(d.Journal.Run)
	}
	return d.rollBack(recovered.because("an earlier command was killed while %s, and this one did nothing but recover",
		d.Journal.Phase))
}
