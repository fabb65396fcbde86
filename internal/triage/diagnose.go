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
	// Root is the folder of the Playwright config. If empty, it is looked for from the current folder, then from the report's.
	Root string
	// Groups limits the request to these groups.
	Groups []int
	// Include lets free text through: console, output or comments.
	Include []string
	Caps
}

func (o *DiagnoseOptions) policy() (policy evidence.Policy, err error) {
	switches := map[string]*bool{"console": &policy.Console, "output": &policy.Output, "comments": &policy.Comments}
	for _, name := range o.Include {
		on := switches[strings.ToLower(name)]
		if on == nil {
			return policy, app.BadInputf("--include takes console, output or comments, not %q", name)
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
	root, err := run.root(o.Root)
	if err != nil {
		return nil, err
	}
	s, d := newStage(a, o.title(), root)
	if d == nil {
		return s, nil
	}
	if unreadable != nil {
		s.stop = unreadableReport.because("%v", unreadable)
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
	s.command, s.done = o.command(), []string{"Read the run"}
	if s.stop = run.unfit(packet); s.stop != nil {
		return s, nil
	}
	batches, err := s.previewDiagnosis(ctx, packet, &o)
	if err != nil {
		return nil, err
	}
	s.Notices = append(s.Notices, run.notices(root)...)
	if d.Journal != nil {
		s.unsendable = openRepair()
	}
	if s.stop == nil {
		s.act = diagnoser{s.asker, packet, batches, newDossier(d, root, run, packet, policy)}.diagnose
	}
	return s, nil
}

func openRepair() *ending {
	return repairOpen.because("a patch is still in the files; end it with `proctor triage validate` or `proctor triage rollback`")
}

// previewDiagnosis returns the groups of each request.
func (s *Stage) previewDiagnosis(ctx context.Context, packet *evidence.Packet, o *DiagnoseOptions) (batches [][]evidence.Group, err error) {
	for _, number := range o.Groups {
		if number < 1 || number > len(packet.Groups) {
			s.stop = noSuchGroup.because("there is no group %d; the report has %s", number, text.Count(len(packet.Groups), "group"))
			return nil, nil
		}
	}
	request := llm.Request{Name: "diagnosis", System: diagnosePrompt, Schema: llm.SchemaFor[diagnosisReply]()}
	if s.asker, err = newAsker(ctx, s.app, request, o.Caps); err != nil {
		return nil, err
	}
	batches, left := packet.Fill(o.Groups, s.asker.room())
	for _, g := range packet.Groups {
		s.Groups = append(s.Groups, g.Group)
	}
	s.done, s.steps, s.Notices = append(s.done, "Build the evidence"), []string{"Ask the model", "Grade the diagnosis"}, packet.Notices
	if len(batches) == 0 {
		s.stop = contextTooSmall.because("not even one group fits the model's context; use a larger one, and set context_tokens in config.yaml")
		return nil, nil
	}
	for _, groups := range batches {
		s.asker.add(groups, map[string]llm.Length{
			"causes": {Least: len(groups), Most: len(groups)}, "evidence": {Most: maxQuotes}, "quote": {Most: maxQuoteLength},
			"cause": {Most: maxProse}, "advice": {Most: maxProse}, "title": {Most: maxProse}, "expected": {Most: maxProse}, "actual": {Most: maxProse},
		})
	}
	s.asker.preview(s)
	if len(left) > 0 && s.stop == nil {
		s.Triage.Request.Omissions["groups"] = len(left)
		s.Notices = append(s.Notices, fmt.Sprintf("The model's context is too small for %s, first number %d; use a larger one.", text.Count(len(left), "group"), left[0]))
	}
	return batches, nil
}

// newDossier starts afresh. Its groups come with the diagnosis.
func newDossier(old *dossier, root string, run reports, packet *evidence.Packet, policy evidence.Policy) *dossier {
	d := &dossier{
		Format: dossierFormat, Revision: old.Revision, dir: old.dir, Root: root, TestDir: run[0].LocalTestDir(), Policy: policy, Baseline: map[string]standing{},
		Suite: playwright.Suite{Config: text.Line(run[0].ConfigName()), Version: text.Line(run[0].Version)},
	}
	tests := run.tests()
	for i := range tests {
		test := &tests[i]
		name := packet.Name(test)
		// A test may come several times. One failure is what counts, and being skipped says least.
		if known := d.Baseline[test.Key()].State; known == "" || known != playwright.Failed && test.State() != playwright.Skipped {
			d.Baseline[test.Key()] = standing{name, test.State()}
		}
		if !slices.Contains(d.Suite.Projects, name.Project) {
			d.Suite.Projects = append(d.Suite.Projects, name.Project)
		}
	}
	return d
}

type diagnoser struct {
	asker   *asker
	packet  *evidence.Packet
	batches [][]evidence.Group
	next    *dossier
}

// claims sends the requests in turn, and stops at the first that fails. A reply speaks only for its own groups.
func (d diagnoser) claims(ctx context.Context, w *work) (map[int]claim, *ending) {
	claims := map[int]claim{}
	for i, groups := range d.batches {
		reply, end := ask[diagnosisReply](ctx, w, d.asker, i)
		if end != nil {
			return claims, end
		}
		for _, g := range groups {
			claims[g.Number] = reply.about(g.Number).masked(func(s string) string { return w.Safe(d.packet.MaskName(s)) })
		}
	}
	return claims, nil
}

func (d diagnoser) diagnose(ctx context.Context, w *work) *ending {
	w.nextStep()
	claims, stopped := d.claims(ctx, w)
	switch {
	case len(claims) == 0:
		return stopped
	case stopped != nil:
		w.endStep(store.Unverified, stopped.why)
	default:
		w.endStep(store.Passed, "")
	}
	w.nextStep()
	projectID, owners := w.Result().ProjectID, map[string]int{}
	var groups []store.Group
	var findings []store.Finding
	d.next.Groups = nil
	for _, g := range d.packet.Groups {
		if claim, answered := claims[g.Number]; answered {
			g.Diagnosis = grade(&g, claim)
			owners[g.Diagnosis.Owner]++
			if g.Diagnosis.Owner == application {
				findings = append(findings, claim.finding(projectID, &g))
			}
		}
		groups, d.next.Groups = append(groups, g.Group), append(d.next.Groups, group{Group: g})
	}
	w.show(groups...)
	if err := d.next.save(); err != nil {
		return broken(err)
	}
	if stopped != nil {
		w.endStep(store.Passed, "", findings...)
		stopped.why += fmt.Sprintf(". The diagnosis of %s is kept; ask about the others with --group", text.Count(len(claims), "group"))
		return stopped
	}
	var counts []string
	for _, owner := range []string{testSupport, application, environment, undetermined} {
		if owners[owner] > 0 {
			counts = append(counts, fmt.Sprint(owners[owner], " ", owner))
		}
	}
	if len(owners) == 1 && owners[undetermined] > 0 {
		return insufficientEvidence.because("the evidence decides no cause; record traces with trace: 'retain-on-failure', or try --include console")
	}
	w.endStep(store.Passed, "", findings...)
	end := causesFound.because("%s", strings.Join(counts, ", "))
	if g := d.next.nextRepairable(); g != nil {
		end.then(FixCommand(g.Number))
	}
	return end
}
