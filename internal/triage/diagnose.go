package triage

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path"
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
	Report string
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
	command := "proctor triage diagnose " + text.ShellWord(o.Report) + rootFlag(o.Root)
	for _, number := range o.Groups {
		command += fmt.Sprint(" --group ", number)
	}
	if len(o.Include) > 0 {
		command += " --include " + strings.Join(o.Include, ",")
	}
	return command + o.flags()
}

// root never takes the report's word for where the project is.
func (o *DiagnoseOptions) root(report *playwright.Report) (string, error) {
	here, err := realDir(cmp.Or(o.Root, "."))
	if err != nil || o.Root != "" || report == nil || report.ConfigFile == "" {
		return here, err
	}
	hasConfig := func(dir string) bool { return exists(filepath.Join(dir, path.Base(report.ConfigFile))) }
	beside, err := realDir(filepath.Dir(o.Report))
	return cmp.Or(ancestor(here, hasConfig), ancestor(beside, hasConfig), here), err
}

// Diagnosis reads a report and previews the request for a diagnosis. It needs no model.
func Diagnosis(ctx context.Context, a *app.App, o DiagnoseOptions) (*Stage, error) {
	policy, err := o.policy()
	if err != nil {
		return nil, err
	}
	report, unreadable := playwright.ReadReport(o.Report)
	root, err := o.root(report)
	if err != nil {
		return nil, err
	}
	s, d := newStage(a, "diagnose "+filepath.Base(o.Report), root)
	if d == nil {
		return s, nil
	}
	if unreadable != nil {
		s.stop = unreadableReport.because("%v", unreadable)
		return s, nil
	}
	files, err := playwright.OpenFiles(report, root, filepath.Dir(o.Report))
	if err != nil {
		return nil, err
	}
	defer func() { _ = files.Close() }()
	packet, err := evidence.Collect(ctx, report, files, policy, os.Environ())
	if err != nil {
		return nil, err
	}
	s.command, s.done = o.command(), []string{"Read the run"}
	if s.stop = unfit(report, packet); s.stop != nil {
		return s, nil
	}
	if err := s.previewDiagnosis(packet, &o); err != nil {
		return nil, err
	}
	if config := path.Base(report.ConfigFile); report.ConfigFile != "" && !exists(filepath.Join(root, config)) {
		s.Notices = append(s.Notices, fmt.Sprintf("%s has no %s; --root should name the folder that does.", root, text.Line(config)))
	}
	if report.Shard != "" {
		s.Notices = append(s.Notices, "This report is shard "+report.Shard+", not the whole suite.")
	}
	if d.Journal != nil {
		s.unsendable = openRepair()
	}
	if s.stop == nil {
		s.act = diagnoser{s.asker, packet, newDossier(d, root, report, packet, policy)}.diagnose
	}
	return s, nil
}

func openRepair() *ending {
	return repairOpen.because("a patch is still in the files; end it with `proctor triage validate` or `proctor triage rollback`")
}

// unfit says why a run cannot be diagnosed, if it cannot.
func unfit(report *playwright.Report, packet *evidence.Packet) *ending {
	switch report.Ending() {
	case playwright.HadErrors:
		return reportErrors.because("the run itself went wrong (%s); mend that and run the suite again", firstError(report, packet))
	case playwright.NothingRan:
		return nothingRan.because("no test was run; give the report of a real run")
	case playwright.Interrupted:
		return runInterrupted.because("the run was stopped before its end; run the suite again")
	case playwright.NoFailures:
		return noFailures.because("none of the report's %s failed", text.Count(len(report.Tests), "test"))
	default:
		return nil
	}
}

func firstError(report *playwright.Report, packet *evidence.Packet) string {
	line, _, _ := strings.Cut(packet.Mask(report.Errors[0].Message), "\n")
	return text.Head(line, maxProse)
}

func (s *Stage) previewDiagnosis(packet *evidence.Packet, o *DiagnoseOptions) (err error) {
	for _, number := range o.Groups {
		if number < 1 || number > len(packet.Groups) {
			s.stop = noSuchGroup.because("there is no group %d; the report has %s", number, text.Count(len(packet.Groups), "group"))
			return nil
		}
	}
	request := llm.Request{Name: "diagnosis", System: diagnosePrompt, Schema: llm.SchemaFor[diagnosisReply]()}
	if s.asker, err = newAsker(s.app.Settings, request, o.Caps); err != nil {
		return err
	}
	left := packet.Fill(o.Groups, s.asker.room())
	var sent []evidence.Group
	for _, g := range packet.Groups {
		if s.Groups = append(s.Groups, g.Group); len(g.Evidence) > 0 {
			sent = append(sent, g)
		}
	}
	s.done, s.steps, s.Notices = append(s.done, "Build the evidence"), []string{"Ask the model", "Grade the diagnosis"}, packet.Notices
	if len(sent) == 0 {
		s.stop = contextTooSmall.because("not even one group fits the model's context; use a larger one, and set context_tokens in config.yaml")
		return nil
	}
	s.asker.request.Lengths = map[string]llm.Length{
		"causes": {Least: len(sent), Most: len(sent)}, "evidence": {Most: maxQuotes}, "quote": {Most: maxQuoteLength},
		"cause": {Most: maxProse}, "advice": {Most: maxProse}, "title": {Most: maxProse}, "expected": {Most: maxProse}, "actual": {Most: maxProse},
	}
	s.asker.preview(s, sent)
	if len(left) > 0 && s.stop == nil {
		s.Triage.Request.Omissions["groups"] = len(left)
		s.Notices = append(s.Notices, fmt.Sprintf("%s, from number %d on, did not fit this request; choose with --group.", text.Count(len(left), "group"), left[0]))
	}
	return nil
}

// newDossier starts afresh. Its groups come with the diagnosis.
func newDossier(old *dossier, root string, report *playwright.Report, packet *evidence.Packet, policy evidence.Policy) *dossier {
	d := &dossier{Format: dossierFormat, Revision: old.Revision, dir: old.dir, Root: root, Policy: policy, Baseline: map[string]standing{}}
	if testDir, inside := strings.CutPrefix(report.TestDir, report.ProjectDir()+"/"); inside && filepath.IsLocal(testDir) {
		d.TestDir = testDir
	}
	if report.ConfigFile != "" {
		d.Suite.Config = text.Line(path.Base(report.ConfigFile))
	}
	for i := range report.Tests {
		test := &report.Tests[i]
		name := packet.Name(test)
		// With repeatEach a test comes several times, and one failure is what counts.
		if d.Baseline[test.Key()].State != playwright.Failed {
			d.Baseline[test.Key()] = standing{name, test.State()}
		}
		if !slices.Contains(d.Suite.Projects, name.Project) {
			d.Suite.Projects = append(d.Suite.Projects, name.Project)
		}
	}
	return d
}

type diagnoser struct {
	asker  *asker
	packet *evidence.Packet
	next   *dossier
}

func (d diagnoser) diagnose(ctx context.Context, w *work) *ending {
	reply, end := ask[diagnosisReply](ctx, w, d.asker)
	if end != nil {
		return end
	}
	w.nextStep()
	projectID, owners := w.Result().ProjectID, map[string]int{}
	var groups []store.Group
	var findings []store.Finding
	d.next.Groups = nil
	for _, g := range d.packet.Groups {
		if len(g.Evidence) > 0 {
			claim := reply.about(g.Number).masked(func(s string) string { return w.Safe(d.packet.MaskName(s)) })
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
	end = causesFound.because("%s", strings.Join(counts, ", "))
	if g := d.next.nextRepairable(); g != nil {
		end.then(FixCommand(g.Number))
	}
	return end
}
