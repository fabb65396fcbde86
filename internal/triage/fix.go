package triage

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/internal/triage/rules"
	"github.com/proctor-qa/proctor/store"
)

//go:embed repair.txt
var repairPrompt string

type repairReply struct {
	Intent    string         `json:"intent"    jsonschema:"what the tests mean to check"`
	Preserves string         `json:"preserves" jsonschema:"the behaviour that is still checked after the edits"`
	Edits     []proposedEdit `json:"edits"`
	Declined  string         `json:"declined" jsonschema:"why there are no edits; else empty"`
}

type proposedEdit struct {
	File     string     `json:"file"`
	Old      string     `json:"old"`
	New      string     `json:"new"`
	Reason   string     `json:"reason"`
	Evidence []citation `json:"evidence"`
}

// FixOptions say what to repair.
type FixOptions struct {
	// Root defaults to the project that the current folder is in, else the one last worked on.
	Root string
	// Group defaults to the one with a proposal or a retry waiting, else the first that may be repaired.
	Group int
	Retry bool
	Caps
}

// Fix previews the request for a repair. Once a repair has been proposed, it
// previews applying that: the Stage's one group then has the Repair.
func Fix(ctx context.Context, a *app.App, o FixOptions) (*Stage, error) {
	root, err := findRoot(a, o.Root)
	if err != nil {
		return nil, err
	}
	s, d := newStage(a, "fix", root)
	if d == nil {
		return s, nil
	}
	g, stop := d.chooseGroup(o)
	s.earlyEnding = stop
	if g == nil {
		return s, nil
	}
	s.title = fmt.Sprint("fix group ", g.Number)
	s.Groups = []store.Group{g.Group.Group}
	s.command = fmt.Sprint("proctor triage fix", rootFlag(o.Root), " --group ", g.Number)
	if d.Proposal != nil && d.Proposal.Group == g.Number {
		s.previewPatch(ctx, d)
		return s, nil
	}
	s.earlyEnding = g.refusal(o.Retry)
	if s.earlyEnding != nil {
		return s, nil
	}
	_, s.earlyEnding = headCommit(ctx, root)
	if s.earlyEnding != nil {
		return s, nil
	}
	return s, s.previewRepair(ctx, g, o)
}

func (d *projectState) nextRepairable() *group {
	for i := range d.Groups {
		if g := &d.Groups[i]; g.refusal(false) == nil {
			return g
		}
	}
	return nil
}

func (d *projectState) chooseGroup(o FixOptions) (*group, *ending) {
	first := func(fits func(g group) bool) *group {
		if i := slices.IndexFunc(d.Groups, fits); i >= 0 {
			return &d.Groups[i]
		}
		return nil
	}
	switch {
	case len(d.Groups) == 0:
		return nil, noDiagnosis.because("nothing has been diagnosed here; start with `proctor triage diagnose REPORT`")
	case d.Journal != nil:
		return nil, repairOpenEnding()
	case o.Group != 0 && d.group(o.Group) == nil:
		return nil, noSuchGroup.because("there is no group %d; the diagnosis has %s",
			o.Group, text.Count(len(d.Groups), "group"))
	case o.Group != 0:
		return d.group(o.Group), nil
	case d.Proposal != nil:
		return d.group(d.Proposal.Group), nil
	}
	// Prefer a group that can be repaired. Failing that, pick the one whose refusal is most useful to read.
	for _, fits := range []func(g group) bool{
		func(g group) bool { return g.refusal(o.Retry) == nil },
		func(g group) bool { return g.Rerun != nil && !g.Repaired },
		func(g group) bool { return g.Diagnosis != nil && !g.Repaired },
	} {
		if g := first(fits); g != nil {
			return g, nil
		}
	}
	return &d.Groups[0], nil
}

// refusal returns the reason why no repair of the group may be requested, or nil.
func (g *group) refusal(retry bool) *ending {
	switch d := g.Diagnosis; {
	case d == nil:
		return noDiagnosis.because("group %d was not part of the diagnosis; diagnose again with --group %[1]d", g.Number)
	case g.Repaired:
		return alreadyRepaired.because("group %d has been repaired", g.Number)
	case d.Owner == application:
		return applicationFault.because(
			"the fault in group %d is the application's, so its tests are right to fail; see `proctor finding list`",
			g.Number,
		)
	case d.Owner == environment:
		return environmentFault.because("the fault in group %d is the environment's; mend that and run the suite again",
			g.Number)
	case !d.Repairable:
		return noPositiveEvidence.because("%s",
			strings.TrimSpace(fmt.Sprintf("the cited evidence does not put the fault of group %d in test code. %s",
				g.Number, d.Caveat)))
	case g.Retried:
		return noRetryLeft.because("group %d has had its one retry; it needs a person now", g.Number)
	case g.Rerun != nil && !retry:
		return retryNeeded.because("a repair of group %d failed its validation", g.Number).withNext(retryCommand(g))
	case g.Rerun == nil && retry:
		return nothingToRetry.because("no repair of group %d has failed a validation; leave out --retry", g.Number)
	}
	return nil
}

// FixCommand is the command that asks for the repair of a group.
func FixCommand(group int) string { return fmt.Sprint("proctor triage fix --group ", group) }

func retryCommand(g *group) string {
	return fmt.Sprint("proctor triage fix --retry --group ", g.Number)
}

// allEvidence is all that a repair request shows: the diagnosis' items, then those of a failed validation.
func (g *group) allEvidence() evidence.Group {
	all := g.Group
	all.Evidence = slices.Clone(g.Evidence)
	all.Tally = evidence.Tally{}
	all.Tally.Add(g.Tally)
	if g.Rerun != nil {
		all.Evidence = append(all.Evidence, g.Rerun.Evidence...)
		evidence.NumberItems(all.Evidence, g.Evidence[0].Number)
		all.Tally.Add(g.Rerun.Tally)
	}
	return all
}

func (s *Stage) previewRepair(ctx context.Context, g *group, o FixOptions) (err error) {
	system := repairPrompt
	for _, rule := range rules.All() {
		system += "- " + rule.Text + "\n"
	}
	request := llm.Request{Name: "repair", System: system, Schema: llm.SchemaFor[repairReply]()}
	s.requester, err = newRequester(ctx, s.app, request, o.Caps)
	if err != nil {
		return err
	}
	all := g.allEvidence()
	applyCommand := s.command
	s.requester.add([]evidence.Group{all}, nil)
	s.requester.preview(s)
	if o.Retry {
		s.command += " --retry"
	}
	s.command += o.flags()
	s.Groups = []store.Group{all.Group}
	s.previewSteps = []string{"Build the evidence"}
	s.steps = []string{"Ask the model", "Check the proposal"}
	s.action = func(ctx context.Context, w *stageRun) *ending {
		end := w.propose(ctx, w.group(g.Number), o.Retry)
		if end.endingCode == keepsRules {
			end.withNext(applyCommand + " --approve " + w.Proposal.Repair.Hash)
		}
		return end
	}
	return nil
}

func (w *stageRun) propose(ctx context.Context, g *group, retry bool) *ending {
	w.nextStep()
	reply, end := sendRequest[repairReply](ctx, w, w.stage.requester, 0)
	if end != nil {
		return end
	}
	w.endStep(store.Passed, "")
	w.nextStep()
	g.Retried = retry
	w.Proposal = nil
	end = w.checkProposal(ctx, g, &reply)
	if err := w.save(); err != nil {
		return systemFailure(err)
	}
	return end
}

// checkProposal checks a reply against the repair rules and checks its citations. A reply that passes becomes
// the proposal.
func (w *stageRun) checkProposal(ctx context.Context, g *group, reply *repairReply) *ending {
	prose := func(s string) string { return text.Head(text.Line(w.Safe(s)), maxProseLength) }
	if len(reply.Edits) == 0 {
		return modelDeclined.because("the model proposed no edit: %s", prose(reply.Declined))
	}
	p := &proposal{Group: g.Number, Repair: store.Repair{Intent: prose(reply.Intent), Preserves: prose(reply.Preserves)}}
	all := g.allEvidence()
	var uncited []string
	if p.Repair.Intent == "" || p.Repair.Preserves == "" {
		uncited = append(uncited, "the proposal does not say what the tests intend and what it preserves")
	}
	for i, edit := range reply.Edits {
		p.Edits = append(p.Edits, rules.Edit{File: edit.File, Old: edit.Old, New: edit.New})
		verified, _ := checkCitations(all.Evidence, edit.Evidence)
		if len(verified) == 0 || len(verified) < len(edit.Evidence) {
			uncited = append(uncited, fmt.Sprintf("edit %d: its quotes are missing or cannot be found in the evidence", i+1))
			continue
		}
		p.Repair.Reasons = append(p.Repair.Reasons,
			prose(fmt.Sprintf("%s (item %d: %s)", edit.Reason, verified[0].Item, verified[0].Quote)))
	}
	changes, violations := w.checkEdits(p.Edits, w.Safe)
	if len(violations) > 0 {
		w.updateTriage(func(t *store.Triage) { t.Violations = violations })
		return brokeRules.because("the proposal breaks the repair rules, and was thrown away")
	}
	if len(uncited) > 0 {
		w.updateTriage(func(t *store.Triage) { t.Violations = uncited })
		return uncitedEdit.because("the proposal is not backed by the evidence, and was thrown away")
	}
	// The proposal is kept even if it cannot be applied yet, so the user need only commit and run fix again.
	w.Proposal = p
	if end := w.describePatch(ctx, changes); end != nil {
		return end
	}
	all.Repair = new(p.Repair)
	w.showGroups(all.Group)
	w.updateTriage(func(t *store.Triage) { t.Approve = p.Repair.Hash })
	return keepsRules.because("a change to %s keeps the repair rules; no file has been touched",
		strings.Join(p.Repair.Files, ", "))
}
