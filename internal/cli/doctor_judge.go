package cli

import (
	"context"
	"fmt"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/doctor/judgetest"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// scoreJudge runs the first limit cases of the judge test; zero means all.
func scoreJudge(ctx context.Context, std *streams, a *app.App, limit int, asJSON bool) error {
	model, err := a.Judge(ctx, store.Project{})
	if err != nil {
		return err
	}
	cases := judgetest.Cases()
	if limit > 0 {
		cases = cases[:min(limit, len(cases))]
	}
	std.progress(app.ModelPaidBy(model))
	std.progress(fmt.Sprintf("putting %s to the model; ctrl+c gives the score so far", text.Count(len(cases), "case")))
	report := judgetest.Run(ctx, model, cases, std.progress)
	if !asJSON {
		printJudgeScore(std, report)
	} else if err := std.printJSON(report); err != nil {
		return err
	}
	switch {
	case report.Checked.FalsePasses > 0:
		return exitFailed
	case report.Stopped != "" || report.Checked.NoVerdict > 0:
		return exitIncomplete
	}
	return nil
}

func printJudgeScore(std *streams, r judgetest.Report) {
	if r.Stopped != "" {
		std.printWrapped("", 0,
			fmt.Sprintf("Stopped after %d of %s: %s", len(r.Cases), text.Count(r.Planned, "case"), r.Stopped))
	}
	if len(r.Cases) == 0 {
		return
	}
	std.printLine("\nThe judge: %s through %s", r.Model, r.Provider)
	std.printLine("%s: %d should pass, %d should fail, and %d lack the evidence for either\n",
		text.Count(len(r.Cases), "case"), r.CountWithTruth(store.Met),
		r.CountWithTruth(store.NotMet), r.CountWithTruth(store.NotShown))
	row := func(name string, checked, unchecked any) {
		std.printLine("%-14s  %20v  %10v", name, checked, unchecked)
	}
	row("", "With the quote check", "Without it")
	row("Right", r.Checked.Right, r.Unchecked.Right)
	row("False passes", r.Checked.FalsePasses, r.Unchecked.FalsePasses)
	row("False failures", r.Checked.FalseFailures, r.Unchecked.FalseFailures)
	row("Unverified", r.Checked.Unverified, r.Unchecked.Unverified)
	row("Wrong findings", r.Checked.WrongFindings, r.Unchecked.WrongFindings)
	row("No verdict", r.Checked.NoVerdict, r.Unchecked.NoVerdict)
	std.printLine("\nCost: %s, for %s with %d tokens in and %d out", r.Usage.Money(),
		text.Count(r.Usage.ModelCalls, "model call"), r.Usage.InputTokens, r.Usage.OutputTokens)
	if r.Checked.FalsePasses > 0 {
		std.printWrapped("", 0,
			"This model passed what it should not have. Use a more capable one, or pin checks, which need no judge.")
	}
}
