package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

const (
	shownTests  = 3
	fieldIndent = 14
)

func printField(std *streams, label, format string, args ...any) {
	std.printWrapped("  "+label, fieldIndent, text.Line(fmt.Sprintf(format, args...)))
}

// printBlock marks each line, so that other people's text cannot pass for proctor's.
func printBlock(std *streams, body string) {
	for line := range strings.Lines(body) {
		std.printLine("  | %s", strings.TrimSuffix(line, "\n"))
	}
}

// printPreview shows what an approval would allow.
func printPreview(std *streams, stage *triage.Stage, inFull bool) {
	if stage.Triage.Approve == "" {
		return
	}
	for _, g := range stage.Groups {
		if g.Repair != nil {
			printRepair(std, g, stage.Triage.Root)
		} else {
			printGroup(std, g)
			printEvidence(std, g.Evidence, inFull)
		}
	}
	for _, notice := range stage.Notices {
		std.printLine("")
		std.printWrapped("Note: ", len("Note: "), text.Line(notice))
	}
	if request := stage.Triage.Request; request != nil {
		printRequest(std, request)
	}
}

func printGroup(std *streams, g store.Group) {
	std.printLine("")
	label := fmt.Sprintf("Group %d: ", g.Number)
	std.printWrapped(label, len(label), text.Line(g.Symptom))
	printTests(std, text.Count(len(g.Tests), "test"), g.Tests)
	if d := g.Diagnosis; d != nil {
		printField(std, "Owner", "%s (evidence: %s)", d.Owner, d.Grade)
		printField(std, "Cause", "%s", d.Cause)
		for _, c := range d.Citations {
			printField(std, fmt.Sprint("Item ", c.Item), "%s", text.Head(c.Quote, shownLineLength))
		}
		if d.Caveat != "" {
			printField(std, "But", "%s", d.Caveat)
		}
		if d.Advice != "" && !d.Repairable {
			printField(std, "Advice", "%s", d.Advice)
		}
	}
}

func printTests(std *streams, label string, tests []store.Test) {
	for i, test := range tests {
		if i == shownTests && len(tests) > shownTests+1 {
			printField(std, "", "and %d more", len(tests)-i)
			break
		}
		printField(std, label, "%s", test)
		label = ""
	}
}

func printEvidence(std *streams, items []store.Item, inFull bool) {
	var kinds []string
	for _, item := range items {
		if inFull {
			printField(std, fmt.Sprint("Item ", item.Number), "%s: %s", item.Kind, item.Title)
			printBlock(std, item.Text)
		} else if !slices.Contains(kinds, item.Kind) {
			kinds = append(kinds, item.Kind)
		}
	}
	if len(items) == 0 {
		printField(std, "Evidence", "not part of this request")
	} else if !inFull {
		printField(std, "Evidence", "items %d-%d: %s", items[0].Number, items[len(items)-1].Number, strings.Join(kinds, ", "))
	}
}

func printRequest(std *streams, r *store.TriageRequest) {
	std.printLine("\nRequest")
	printField(std, "To", "%s", cmp.Or(r.Destination, "nowhere: no model is set up"))
	if r.Model != "" {
		printField(std, "Model", "%s", r.Model)
	}
	printField(std, "Evidence", "%s, %s masked, %s in all; --evidence prints them",
		text.Count(r.Items, "item"), text.Count(r.Redactions, "value"), text.Size(int64(r.Bytes)))
	printField(std, "Left out", "%s", triage.DescribeOmissions(r))
	if r.Priced {
		printField(std, "Cost", "at most about %s, for %d tokens in", cost.Usage{Dollars: r.Dollars}.Money(), r.InputTokens)
	} else {
		printField(std, "Cost", "unknown, for about %d tokens in", r.InputTokens)
	}
	printField(std, "Caps", "%s", triage.DescribeCaps(r))
	if covered := triage.DescribeHash(r); covered != "" {
		printField(std, "The hash", "%s", covered)
	}
	std.printLine("  %-*s%s", fieldIndent-2, "SHA-256", r.Hash)
}

func printRepair(std *streams, g store.Group, root string) {
	r := g.Repair
	std.printLine("\nRepair of group %d in %s", g.Number, text.Line(root))
	printField(std, "Intent", "%s", r.Intent)
	printField(std, "Preserves", "%s", r.Preserves)
	for i, reason := range r.Reasons {
		printField(std, fmt.Sprint("Edit ", i+1), "%s", reason)
	}
	std.printLine("")
	printBlock(std, r.Diff)
	std.printLine("\nValidation will run")
	for _, command := range r.Commands {
		printBlock(std, command)
	}
	std.printLine("\n  %-*s%s", fieldIndent-2, "SHA-256", r.Hash)
}

// printTriage gives what a triage stage found out. Its preview has been shown already.
func printTriage(std *streams, result store.Result) {
	t := result.Triage
	for _, g := range result.Groups {
		if result.Outcome == triage.Proposed {
			printRepair(std, g, t.Root)
		} else if g.Diagnosis != nil &&
			(result.Outcome == triage.Diagnosed || result.Outcome == triage.Inconclusive || len(result.Groups) > 1) {
			printGroup(std, g)
			if g.Diagnosis.Repairable {
				printField(std, "Repair", "%s", triage.FixCommand(g.Number))
			}
		}
	}
	if len(t.Changes) > 0 {
		printGuardedChanges(std, t.Changes)
	} else if len(t.Violations) > 0 {
		std.printLine("\nRejected, because:")
		for _, violation := range t.Violations {
			std.printWrapped("  - ", len("  - "), text.Line(violation))
		}
	}
	if len(t.Apart) > 0 {
		std.printLine("\nFailed before too, for other causes:")
	}
	for _, test := range t.Apart {
		std.printLine("  %s", text.Line(test.String()))
	}
	if t.Artifacts != "" {
		std.printLine("\nNew reports and traces: %s", t.Artifacts)
	}
}
