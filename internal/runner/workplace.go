package runner

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/toolchain"
)

// copyDir is where the step's own copy of the repository is; "" if it has none.
func (a *attempt) copyDir() string {
	if !a.spec.Writable || len(a.stage.checkouts) == 0 {
		return ""
	}
	return a.app.StepCopyDir(a.stage.id, a.record.Number, a.stage.checkouts[0].Repo)
}

// workplace is a writable copy if the step asks for one. Otherwise it is the repository
// itself, with the tools' output pointed elsewhere.
func (a *attempt) workplace(ctx context.Context) (place coder.Place, err error) {
	place = a.stage.place
	if dir := a.copyDir(); dir != "" {
		return a.stage.writableCopy(ctx, place, a.stage.checkouts[0], dir)
	}
	if a.parallel {
		// Neighbours must not mix their coverage.
		place.Env, err = a.stage.redirectOutput(fmt.Sprint("step-", a.record.Number))
	} else {
		place.Env, err = a.stage.sharedOutput()
	}
	return place, err
}

func (s *stage) redirectOutput(name string) (env []string, err error) {
	output := filepath.Join(s.place.Policy.RunDir, "output-"+name)
	own := filepath.Join(s.app.DisposableDir(s.id), "tools-"+name)
	return toolchain.Redirect(s.place.Env, s.checkouts, output, own)
}
