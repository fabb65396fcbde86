package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

func findingCommand() *cobra.Command {
	return group("finding", "List, read, ignore and fix findings", "  proctor finding list shop\n  proctor finding show 3f2a",
		findingListCommand(),
		findingShowCommand(),
		findingFixCommand(),
		findingIgnoreCommand(),
		findingReopenCommand(),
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
					rows = append(rows, []string{f.ID, string(f.Severity), string(f.Status), text.Head(whereFound(problem), 50), f.Title})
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

// whereFound adds the flow and the environments to where.
func whereFound(problem []store.Finding) string {
	var environments []string
	for _, f := range problem {
		if f.Environment != "" && !slices.Contains(environments, f.Environment) {
			environments = append(environments, f.Environment)
		}
	}
	place := where(problem)
	if f := problem[0]; f.Flow != "" || len(environments) > 0 {
		place = strings.TrimPrefix(f.Flow+": "+f.Step, ": ")
	}
	return strings.TrimSuffix(place+" on "+strings.Join(environments, ", "), " on ")
}

func findingIgnoreCommand() *cobra.Command {
	var reason, until string
	cmd := &cobra.Command{
		Use: "ignore FINDING...", Short: "Ignore a finding, in later runs too", Args: cobra.MinimumNArgs(1),
		Long:    "Ignore a finding, in later runs too. One of a suite is listed as known in the suite's file, for every clone.",
		Example: "  proctor finding ignore 3f2a\n  proctor finding ignore 3f2a --reason 'Ticket 412' --until 2027-02-01",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			return setStatus(a, args, store.FindingIgnored, until, func(st *suite.Standing) error { return st.Ignore(a, reason, until) })
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why a suite's finding is set aside, as `TEXT`")
	cmd.Flags().StringVar(&until, "until", "", "the last day, as a `DATE` such as 2027-02-01")
	return cmd
}

func findingReopenCommand() *cobra.Command {
	return &cobra.Command{
		Use: "reopen FINDING...", Short: "Make an ignored or fixed finding open again", Args: cobra.MinimumNArgs(1),
		Example: "  proctor finding reopen 3f2a",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			return setStatus(a, args, store.FindingOpen, "", func(st *suite.Standing) error { return st.Reopen(a) })
		}),
	}
}

func setStatus(a *app.App, refs []string, status store.FindingStatus, until string, inSuite func(*suite.Standing) error) error {
	for _, ref := range refs {
		standing, err := suite.FindFinding(a, ref)
		switch {
		case err != nil:
			return err
		case standing != nil:
			if err := inSuite(standing); err != nil {
				return err
			}
			f, verb := standing.Problem[0], "is listed as known"
			if status == store.FindingOpen {
				verb = "is no longer listed as known"
			}
			say("%s %s in %s: %s", f.ID, verb, standing.Suite.Relative(standing.File()), cmp.Or(text.Line(f.Title), "no run here has seen it"))
			continue
		case until != "":
			return app.BadInputf("--until needs a suite's file to be kept in, and %s is not a suite's finding; leave it out, or see `proctor init --from`", ref)
		}
		changed, err := a.Store.SetFindingStatus(ref, status)
		if err != nil {
			return err
		}
		say("%s is now %s: %s (%s)", changed[0].ID, status, text.Line(changed[0].Title), whereFound(changed))
	}
	return nil
}
