package app

import (
	"context"
	"fmt"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/store"
)

// CoderStatus says, among other things, who pays for c in project p, whose variables may hold a key of their own.
func (a *App) CoderStatus(ctx context.Context, c coder.Coder, p store.Project) (coder.Status, error) {
	return coder.Inspect(ctx, c, a.stepEnvironment(p))
}

// CoderPaidBy is the line that is shown before a coder spends.
func CoderPaidBy(c coder.Coder, status coder.Status) string {
	return fmt.Sprintf("The coder, %s, is paid by %s.", c.Name(), status.Payer)
}

// ModelPaidBy is the line that is shown before a model is asked.
func ModelPaidBy(m llm.Model) string {
	info := m.Info()
	return fmt.Sprintf("The model, %s, is paid by %s.", info.Name, info.Payer)
}

// ModelsPaidBy is ModelPaidBy for the model and for the judge, if that is another.
func ModelsPaidBy(model, judge llm.Model) []string {
	lines := []string{ModelPaidBy(model)}
	if info := judge.Info(); ModelPaidBy(judge) != lines[0] {
		lines = append(lines, fmt.Sprintf("The judge, %s, is paid by %s.", info.Name, info.Payer))
	}
	return lines
}
