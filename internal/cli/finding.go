package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

func findingCommand(std *streams) *cobra.Command {
	return parentCommand("finding", "List, read, ignore and fix findings",
		"  proctor finding list shop\n  proctor finding show 3f2a",
		findingListCommand(std),
		findingShowCommand(std),
		findingFixCommand(std),
		findingIgnoreCommand(std),
		findingReopenCommand(std),
	)
}

func findingListCommand(std *streams) *cobra.Command {
	var asJSON bool
	var statuses []string
	cmd := &cobra.Command{
		Use: "list [PROJECT]", Short: "List findings, the most severe first",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Example: "  proctor finding list shop --status open",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			projectID, err := optionalProject(a, args)
			if err != nil {
				return err
			}
			findings, err := operation.Findings(a, projectID, statuses)
			if err != nil {
				return err
			}
			if asJSON {
				return std.printJSON(map[string][]store.Finding{"findings": findings})
			}
			return printFindings(std, findings)
		}),
	}
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "list only this `STATUS`: open, fix_queued, ignored or fixed")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// printFindings gives a row to each problem.
func printFindings(std *streams, findings []store.Finding) error {
	byStatus := map[store.FindingStatus][]store.Finding{}
	for _, f := range findings {
		byStatus[f.Status] = append(byStatus[f.Status], f)
	}
	var rows [][]string
	for _, status := range operation.FindingStatuses {
		for _, problem := range store.Problems(byStatus[status]) {
			f := problem[0]
			rows = append(rows,
				[]string{f.ID, string(f.Severity), string(f.Status), text.Head(fullProblemLocation(problem), 50), f.Title})
		}
	}
	return std.printTable("No findings.", []string{"ID", "SEVERITY", "STATUS", "WHERE", "TITLE"}, rows)
}

func findingShowCommand(std *streams) *cobra.Command {
	var asJSON, plain bool
	cmd := &cobra.Command{
		Use: "show FINDING", Short: "Print a finding, ready to paste into a ticket", Args: exactArgs("FINDING"),
		Example: "  proctor finding show 3f2a --plain",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			problem, err := a.Store.Problem(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return std.printJSON(problem[0])
			}
			return std.printMarkdown(report.FindingMarkdown(problem), plain)
		}),
	}
	cmd.Flags().BoolVar(&plain, "plain", false, "print Markdown, even on a terminal")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// fullProblemLocation adds the flow and the environments to problemLocation.
func fullProblemLocation(problem []store.Finding) string {
	var environments []string
	for _, f := range problem {
		if f.Environment != "" && !slices.Contains(environments, f.Environment) {
			environments = append(environments, f.Environment)
		}
	}
	place := problemLocation(problem)
	if f := problem[0]; f.Flow != "" || len(environments) > 0 {
		place = strings.TrimPrefix(f.Flow+": "+f.Step, ": ")
	}
	return strings.TrimSuffix(place+" on "+strings.Join(environments, ", "), " on ")
}

func findingIgnoreCommand(std *streams) *cobra.Command {
	change := operation.StatusChange{Status: store.FindingIgnored}
	cmd := &cobra.Command{
		Use:     "ignore FINDING...",
		Short:   "Ignore a finding, in later runs too",
		Args:    cobra.MinimumNArgs(1),
		Long:    "Ignore a finding, in later runs too. A suite's finding is added to known in proctor.yaml, for every clone.",
		Example: "  proctor finding ignore 3f2a\n  proctor finding ignore 3f2a --reason 'Ticket 412' --until 2027-02-01",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			return setStatus(std, a, args, change)
		}),
	}
	cmd.Flags().StringVar(&change.Reason, "reason", "", "why a suite's finding is set aside, as `TEXT`")
	cmd.Flags().StringVar(&change.Until, "until", "", "the last day, as a `DATE` such as 2027-02-01")
	return cmd
}

func findingReopenCommand(std *streams) *cobra.Command {
	return &cobra.Command{
		Use: "reopen FINDING...", Short: "Make an ignored or fixed finding open again", Args: cobra.MinimumNArgs(1),
		Example: "  proctor finding reopen 3f2a",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			return setStatus(std, a, args, operation.StatusChange{Status: store.FindingOpen})
		}),
	}
}

func setStatus(std *streams, a *app.App, refs []string, change operation.StatusChange) error {
	for _, ref := range refs {
		problem, suiteFile, err := operation.SetFindingStatus(a, ref, change)
		if err != nil {
			return err
		}
		id := problem[0].ID
		title := cmp.Or(text.Line(problem[0].Title), "no run here has seen it")
		switch {
		case suiteFile == "":
			std.printLine("%s is now %s: %s (%s)", id, change.Status, title, fullProblemLocation(problem))
		case change.Status == store.FindingOpen:
			std.printLine("%s is no longer listed as known in %s: %s", id, suiteFile, title)
		default:
			std.printLine("%s is listed as known in %s: %s", id, suiteFile, title)
		}
	}
	return nil
}
