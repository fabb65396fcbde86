package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

func findingCommand() *cobra.Command {
	return group("finding", "List, read, ignore and fix findings", "  proctor finding list shop\n  proctor finding show 3f2a",
		findingListCommand(),
		findingShowCommand(),
		findingFixCommand(),
		findingStatusCommand("ignore", "Ignore a finding, in later runs too", store.FindingIgnored),
		findingStatusCommand("reopen", "Make an ignored or fixed finding open again", store.FindingOpen),
	)
}

func findingListCommand() *cobra.Command {
	var asJSON bool
	var statuses []string
	cmd := &cobra.Command{
		Use: "list [PROJECT]", Short: "List findings, the most severe first", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Example: "  proctor finding list shop --status open",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			known := []store.FindingStatus{store.FindingOpen, store.FindingFixQueued, store.FindingIgnored, store.FindingFixed}
			for _, status := range statuses {
				if !slices.Contains(known, store.FindingStatus(status)) {
					return app.BadInputf("%q is not a finding's status; use one of %v", status, known)
				}
			}
			projectID, err := optionalProject(a, args)
			if err != nil {
				return err
			}
			findings, err := a.Store.Findings(projectID)
			if err != nil {
				return err
			}
			findings = slices.DeleteFunc(findings, func(f store.Finding) bool { return len(statuses) > 0 && !slices.Contains(statuses, string(f.Status)) })
			if asJSON {
				return printJSON(map[string][]store.Finding{"findings": findings})
			}
			var rows [][]string
			for _, status := range known {
				for _, problem := range store.Problems(slices.DeleteFunc(slices.Clone(findings), func(f store.Finding) bool { return f.Status != status })) {
					f := problem[0]
					rows = append(rows, []string{f.ID, string(f.Severity), string(f.Status), text.Head(where(problem), 50), f.Title})
				}
			}
			return printTable("No findings.", []string{"ID", "SEVERITY", "STATUS", "WHERE", "TITLE"}, rows)
		}),
	}
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "list only this `STATUS`: open, fix_queued, ignored or fixed")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func findingShowCommand() *cobra.Command {
	var asJSON, plain bool
	cmd := &cobra.Command{
		Use: "show FINDING", Short: "Print a finding, ready to paste into a ticket", Args: needs("FINDING"),
		Example: "  proctor finding show 3f2a --plain",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			problem, err := a.Store.Problem(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(problem[0])
			}
			return printMarkdown(report.FindingMarkdown(problem), plain)
		}),
	}
	cmd.Flags().BoolVar(&plain, "plain", false, "print Markdown, even on a terminal")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func findingStatusCommand(verb, short string, status store.FindingStatus) *cobra.Command {
	return &cobra.Command{
		Use: verb + " FINDING...", Short: short, Args: cobra.MinimumNArgs(1),
		Example: "  proctor finding " + verb + " 3f2a",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			for _, ref := range args {
				changed, err := a.Store.SetFindingStatus(ref, status)
				if err != nil {
					return err
				}
				say("%s is now %s: %s (%s)", changed[0].ID, status, text.Line(changed[0].Title), where(changed))
			}
			return nil
		}),
	}
}
