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

func sayField(label, format string, args ...any) {
	sayWrapped("  "+label, fieldIndent, text.Line(fmt.Sprintf(format, args...)))
}

// sayBlock marks each line, so that other people's text cannot pass for proctor's.
func sayBlock(body string) {
	for line := range strings.Lines(body) {
		say("  | %s", strings.TrimSuffix(line, "\n"))
	}
}

// printPreview shows what an approval would allow.
func printPreview(stage *triage.Stage, inFull bool) {
	if stage.Triage.Approve == "" {
		return
	}
	for _, g := range stage.Groups {
		if g.Repair != nil {
			printRepair(g, stage.Triage.Root)
		} else {
			printGroup(g)
			printEvidence(g.Evidence, inFull)
		}
	}
	for _, notice := range stage.Notices {
		say("")
		sayWrapped("Note: ", len("Note: "), text.Line(notice))
	}
	if request := stage.Triage.Request; request != nil {
		printRequest(request)
	}
}

func printGroup(g store.Group) {
	say("")
	label := fmt.Sprintf("Group %d: ", g.Number)
	sayWrapped(label, len(label), text.Line(g.Symptom))
	printTests(text.Count(len(g.Tests), "test"), g.Tests)
	if d := g.Diagnosis; d != nil {
		sayField("Owner", "%s (evidence: %s)", d.Owner, d.Grade)
		sayField("Cause", "%s", d.Cause)
		for _, c := range d.Citations {
			sayField(fmt.Sprint("Item ", c.Item), "%s", text.Head(c.Quote, shownLineLength))
		}
		if d.Caveat != "" {
			sayField("But", "%s", d.Caveat)
		}
		if d.Advice != "" && !d.Repairable {
			sayField("Advice", "%s", d.Advice)
		}
	}
}

func printTests(label string, tests []store.Test) {
	for i, test := range tests {
		if i == shownTests && len(tests) > shownTests+1 {
			sayField("", "and %d more", len(tests)-i)
			break
		}
		sayField(label, "%s", test)
		label = ""
	}
}

func printEvidence(items []store.Item, inFull bool) {
	var kinds []string
	for _, item := range items {
		if inFull {
			sayField(fmt.Sprint("Item ", item.Number), "%s: %s", item.Kind, item.Title)
			sayBlock(item.Text)
		} else if !slices.Contains(kinds, item.Kind) {
			kinds = append(kinds, item.Kind)
		}
	}
	if len(items) == 0 {
		sayField("Evidence", "not part of this request")
	} else if !inFull {
		sayField("Evidence", "items %d-%d: %s", items[0].Number, items[len(items)-1].Number, strings.Join(kinds, ", "))
	}
}

func printRequest(r *store.TriageRequest) {
	say("\nRequest")
	sayField("To", "%s", cmp.Or(r.Destination, "nowhere: no model is set up"))
	if r.Model != "" {
		sayField("Model", "%s", r.Model)
	}
	sayField("Evidence", "%s, %s masked, %s in all; --evidence prints them", text.Count(r.Items, "item"), text.Count(r.Redactions, "value"), text.Size(int64(r.Bytes)))
	sayField("Left out", "%s", triage.DescribeOmissions(r))
	if r.Priced {
		sayField("Cost", "at most about %s, for %d tokens in", cost.Usage{Dollars: r.Dollars}.Money(), r.InputTokens)
	} else {
		sayField("Cost", "unknown, for about %d tokens in", r.InputTokens)
	}
	sayField("Caps", "%s", triage.DescribeCaps(r))
	if covered := triage.DescribeHash(r); covered != "" {
		sayField("The hash", "%s", covered)
	}
	say("  %-*s%s", fieldIndent-2, "SHA-256", r.Hash)
}

func printRepair(g store.Group, root string) {
	r := g.Repair
	say("\nRepair of group %d in %s", g.Number, text.Line(root))
	sayField("Intent", "%s", r.Intent)
	sayField("Preserves", "%s", r.Preserves)
	for i, reason := range r.Reasons {
		sayField(fmt.Sprint("Edit ", i+1), "%s", reason)
	}
	say("")
	sayBlock(r.Diff)
	say("\nValidation will run")
	for _, command := range r.Commands {
		sayBlock(command)
	}
	say("\n  %-*s%s", fieldIndent-2, "SHA-256", r.Hash)
}

// printTriage gives what a triage stage found out. Its preview has been shown already.
func printTriage(result store.Result) {
	t := result.Triage
	for _, g := range result.Groups {
		if result.Outcome == triage.Proposed {
			printRepair(g, t.Root)
		} else if g.Diagnosis != nil && (result.Outcome == triage.Diagnosed || result.Outcome == triage.Inconclusive || len(result.Groups) > 1) {
			printGroup(g)
			if g.Diagnosis.Repairable {
				sayField("Repair", "%s", triage.FixCommand(g.Number))
			}
		}
	}
	if len(t.Changes) > 0 {
		printGuardedChanges(t.Changes)
	} else if len(t.Violations) > 0 {
		say("\nRejected, because:")
		for _, violation := range t.Violations {
			sayWrapped("  - ", len("  - "), text.Line(violation))
		}
	}
	if len(t.Apart) > 0 {
		say("\nFailed before too, for other causes:")
	}
	for _, test := range t.Apart {
		say("  %s", text.Line(test.String()))
	}
	if t.Artifacts != "" {
		say("\nNew reports and traces: %s", t.Artifacts)
	}
}
