package triage

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/store"
)

//go:embed diagnose.txt
var diagnosePrompt string

// DiagnoseOptions say what to diagnose.
type DiagnoseOptions struct {
	// Reports are the files of one run: its report, or one for each shard.
	Reports []string
	// Root is the folder of the Playwright config. If empty, it is looked for from the current folder, then
	// from the report's.
	Root string
	// Groups limits the request to these groups.
	Groups []int
	// Include names the kinds of free text to send as well: console, output, comments or text.
	Include []string
	Caps
}

func (o *DiagnoseOptions) policy() (policy evidence.Policy, err error) {
	switches := map[string]*bool{
		"console": &policy.Console, "output": &policy.Output, "comments": &policy.Comments, "text": &policy.Text,
	}
	for _, name := range o.Include {
		on := switches[strings.ToLower(name)]
		if on == nil {
			return policy, app.BadInputf("--include takes console, output, comments or text, not %q", name)
		}
		*on = true
	}
	return policy, nil
}

func (o *DiagnoseOptions) command() string {
	command := "proctor triage diagnose"
	for _, report := range o.Reports {
		command += " " + text.ShellWord(report)
	}
	command += rootFlag(o.Root)
	for _, number := range o.Groups {
		command += fmt.Sprint(" --group ", number)
	}
	if len(o.Include) > 0 {
		command += " --include " + strings.Join(o.Include, ",")
	}
	return command + o.flags()
}

func (o *DiagnoseOptions) title() string {
	if len(o.Reports) == 1 {
		return "diagnose " + filepath.Base(o.Reports[0])
	}
	return "diagnose " + text.Count(len(o.Reports), "report")
}

// Diagnosis reads a run's reports and previews the requests for a diagnosis. It needs no model.
func Diagnosis(ctx context.Context, a *app.App, o DiagnoseOptions) (*Stage, error) {
	policy, err := o.policy()
	if err != nil {
		return nil, err
	}
	run, unreadable := readReports(o.Reports)
	root, err := run.findRoot(o.Root)
	if err != nil {
		return nil, err
	}
	s, d := newStage(a, o.title(), root)
	if d == nil {
		return s, nil
	}
	if unreadable != nil {
		s.earlyEnding = unreadableReport.because("%v", unreadable)
		return s, nil
	}
	files, err := run.open(root)
	if err != nil {
		return nil, err
	}
	defer closeAll(files)
	packet, err := evidence.Collect(ctx, files, policy, os.Environ())
	if err != nil {
		return nil, err
	}
	s.command = o.command()
	s.previewSteps = []string{"Read the run"}
	s.earlyEnding = run.checkDiagnosable(packet)
	if s.earlyEnding != nil {
		return s, nil
	}
	batches, err := s.previewDiagnosis(ctx, packet, &o)
	if err != nil {
		return nil, err
	}
	s.Notices = append(s.Notices, run.notices(root)...)
	if d.Journal != nil {
		s.unsendable = repairOpenEnding()
	}
	if s.earlyEnding == nil {
		s.action = diagnoser{s.requester, packet, batches, newState(d, root, run, packet, policy)}.diagnose
	}
	return s, nil
}

func repairOpenEnding() *ending {
	return repairOpen.because(
		"a patch is still in the files; end it with `proctor triage validate` or `proctor triage rollback`",
	)
}

// previewDiagnosis builds the evidence and the requests, and returns the groups that each request asks about.
func (s *Stage) previewDiagnosis(
	ctx context.Context, packet *evidence.Packet, o *DiagnoseOptions,
) (batches [][]evidence.Group, err error) {
	for _, number := range o.Groups {
		if number < 1 || number > len(packet.Groups) {
			s.earlyEnding = noSuchGroup.because("there is no group %d; the report has %s",
				number, text.Count(len(packet.Groups), "group"))
			return nil, nil
		}
	}
	request := llm.Request{Name: "diagnosis", System: diagnosePrompt, Schema: llm.SchemaFor[diagnosisReply]()}
	s.requester, err = newRequester(ctx, s.app, request, o.Caps)
	if err != nil {
		return nil, err
	}
	batches, tooLarge := packet.BuildBatches(o.Groups, s.requester.evidenceBudget())
	for _, g := range packet.Groups {
		s.Groups = append(s.Groups, g.Group)
	}
	s.previewSteps = append(s.previewSteps, "Build the evidence")
	s.steps = []string{"Ask the model", "Grade the diagnosis"}
	s.Notices = packet.Notices
	if len(batches) == 0 {
		s.earlyEnding = contextTooSmall.because(
			"not even one group fits the model's context; use a larger one, and set context_tokens in config.yaml",
		)
		return nil, nil
	}
	for _, groups := range batches {
		s.requester.add(groups, map[string]llm.Length{
			"causes": {Least: len(groups), Most: len(groups)}, "evidence": {Most: maxQuotes}, "quote": {Most: maxQuoteLength},
			"cause": {Most: maxProseLength}, "advice": {Most: maxProseLength}, "title": {Most: maxProseLength},
			"expected": {Most: maxProseLength}, "actual": {Most: maxProseLength},
		})
	}
	s.requester.preview(s)
	if len(tooLarge) > 0 && s.earlyEnding == nil {
		s.Triage.Request.Omissions["groups"] = len(tooLarge)
		s.Notices = append(s.Notices,
			fmt.Sprintf("The model's context is too small for %s, first number %d; use a larger one.",
				text.Count(len(tooLarge), "group"), tooLarge[0]))
	}
	return batches, nil
}

// newState returns the state that will replace old. Its groups are added once they are diagnosed.
func newState(
	old *projectState, root string, run reports, packet *evidence.Packet, policy evidence.Policy,
) *projectState {
	d := &projectState{
		Format: stateFormat, Revision: old.Revision, dir: old.dir, Root: root,
		TestDir: run[0].LocalTestDir(), Policy: policy, Baseline: map[string]baselineResult{},
		Suite: playwright.Suite{Config: text.Line(run[0].ConfigName()), Version: text.Line(run[0].Version)},
	}
	tests := run.tests()
	for i := range tests {
		test := &tests[i]
		name := packet.Name(test)
		// A test may occur several times. A failure overrides any other result, and a skip overrides none.
		if known := d.Baseline[test.Key()].State; known == "" ||
			known != playwright.Failed && test.State() != playwright.Skipped {
			d.Baseline[test.Key()] = baselineResult{name, test.State()}
		}
		if !slices.Contains(d.Suite.Projects, name.Project) {
			d.Suite.Projects = append(d.Suite.Projects, name.Project)
		}
	}
	return d
}

// diagnoser sends the approved requests for a diagnosis, grades the replies and saves the result.
type diagnoser struct {
	requester *requester
	packet    *evidence.Packet
	batches   [][]evidence.Group
	next      *projectState
}

// requestClaims sends the requests in turn, and stops at the first that fails. It ignores what a reply says
// about groups that were not in its request.
func (d diagnoser) requestClaims(ctx context.Context, w *stageRun) (map[int]claim, *ending) {
	claims := map[int]claim{}
	for i, groups := range d.batches {
		reply, end := sendRequest[diagnosisReply](ctx, w, d.requester, i)
		if end != nil {
			return claims, end
		}
		for _, g := range groups {
			claims[g.Number] = reply.claimFor(g.Number).masked(func(s string) string { return w.Safe(d.packet.MaskName(s)) })
		}
	}
	return claims, nil
}

func (d diagnoser) diagnose(ctx context.Context, w *stageRun) *ending {
	w.nextStep()
	claims, stopped := d.requestClaims(ctx, w)
	switch {
	case len(claims) == 0:
		return stopped
	case stopped != nil:
		w.endStep(store.Unverified, stopped.why)
	default:
		w.endStep(store.Passed, "")
	}
	w.nextStep()
	projectID := w.Result().ProjectID
	owners := map[string]int{}
	var groups []store.Group
	var findings []store.Finding
	d.next.Groups = nil
	for _, g := range d.packet.Groups {
		if claim, answered := claims[g.Number]; answered {
			g.Diagnosis = grade(&g, claim)
			owners[g.Diagnosis.Owner]++
			if g.Diagnosis.Owner == application {
				findings = addFinding(findings, claim.finding(projectID, &g))
			}
		}
		groups = append(groups, g.Group)
		d.next.Groups = append(d.next.Groups, group{Group: g})
	}
	w.showGroups(groups...)
	if err := d.next.save(); err != nil {
		return systemFailure(err)
	}
	if stopped != nil {
		w.endStep(store.Passed, "", findings...)
		stopped.why += fmt.Sprintf(". The diagnosis of %s is kept; ask about the others with --group",
			text.Count(len(claims), "group"))
		return stopped
	}
	var counts []string
	for _, owner := range []string{testSupport, application, environment, undetermined} {
		if owners[owner] > 0 {
			counts = append(counts, fmt.Sprint(owners[owner], " ", owner))
		}
	}
	if len(owners) == 1 && owners[undetermined] > 0 {
		return insufficientEvidence.because(
			"the evidence decides no cause; record traces with trace: 'retain-on-failure', or try --include console",
		)
	}
	w.endStep(store.Passed, "", findings...)
	end := causesFound.because("%s", strings.Join(counts, ", "))
	if g := d.next.nextRepairable(); g != nil {
		end.withNext(FixCommand(g.Number))
	}
	return end
}
