package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// DefaultTimeout bounds both checks of a validation together.
const DefaultTimeout = 30 * time.Minute

// maxRerunEvidence is the most bytes of evidence that a failed validation adds to a retry.
const maxRerunEvidence = 16 << 10

// ValidateOptions say how to run the checks.
type ValidateOptions struct {
	Root      string
	NoSandbox bool
	// Writable lists folders that the suite must write to, such as a build cache.
	Writable []string
	Timeout  time.Duration
}

// Validation runs the commands that were approved with the patch, and keeps or undoes it.
func Validation(a *app.App, o ValidateOptions) (*Stage, error) {
	root, err := findRoot(a, o.Root)
	if err != nil {
		return nil, err
	}
	s, d := newStage(a, "validate", root)
	if d == nil {
		return s, nil
	}
	level, unconfined := app.SandboxLevel(o.NoSandbox)
	switch {
	case d.Journal == nil:
		s.earlyEnding = nothingToCheck.because("no patch waits in %s; apply one with `proctor triage fix`", root)
	case d.Journal.Phase == phaseConflicted:
		s.earlyEnding = repairOpen.because("a rollback stopped at later edits; settle that first").
			withNext("proctor triage rollback")
	case unconfined != nil:
		s.earlyEnding = noSandbox.because("%v", unconfined)
	default:
		g := d.group(d.Proposal.Group).Group.Group
		g.Repair = &d.Proposal.Repair
		s.title = fmt.Sprint("validate group ", g.Number)
		s.Groups = []store.Group{g}
		s.steps = []string{"Run the failed tests", "Run the affected tests"}
		s.action = func(ctx context.Context, w *stageRun) *ending {
			v := validator{stageRun: w, options: o, group: w.group(g.Number), repair: w.Proposal.Repair}
			return v.validate(ctx, level)
		}
	}
	return s, nil
}

// StartValidation begins a validation in a process of its own.
func StartValidation(o ValidateOptions) (store.Run, error) { return worker.Launch(store.KindTriage, o) }

// PrepareValidation prepares the run; it is the worker's job for triage.
func PrepareValidation(_ context.Context, a *app.App, o ValidateOptions) (worker.PreparedRun, error) {
	s, err := Validation(a, o)
	if err != nil {
		return worker.PreparedRun{}, err
	}
	return s.prepareRun(Answer{})
}

type validator struct {
	*stageRun
	options   ValidateOptions
	group     *group
	repair    store.Repair
	place     coder.Place
	artifacts string
}

func (v *validator) validate(ctx context.Context, level sandbox.Level) *ending {
	if !v.isUnchangedSincePatch(ctx) || v.Journal.approvalHash(v.repair.Commands) != v.repair.Hash {
		return v.rollBack(checkStale.because("the tests or their config changed after the patch was approved").
			withNext("proctor triage fix"))
	}
	if err := v.prepare(ctx, level); err != nil {
		return systemFailure(err)
	}
	v.Journal.Run = v.ID()
	if err := v.setPhase(phaseValidating); err != nil {
		return systemFailure(err)
	}
	timeout := cmp.Or(v.options.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it reached its --timeout of %s", timeout))
	defer cancel()
	var found checkResult
	for i, name := range []string{targetCheck, affectedCheck} {
		v.nextStep()
		found = v.runCheck(ctx, name, v.repair.Commands[i])
		v.updateTriage(func(t *store.Triage) { t.Apart = found.knownFailures })
		if found.end != nil {
			return v.rollBack(v.afterFailure(found))
		}
		v.endStep(store.Passed, "")
	}
	return v.keepPatch(found)
}

// prepare sets up a sandbox in which the suite can write only its artifacts and the --writable folders.
func (v *validator) prepare(ctx context.Context, level sandbox.Level) error {
	a := v.stage.app
	checkout, err := repo.Open(ctx, filepath.Base(v.Root), v.Root)
	if err != nil {
		return err
	}
	v.place, err = a.Place(store.Project{}, v.ID(), []repo.Checkout{checkout}, level)
	if err != nil {
		return err
	}
	v.artifacts, err = a.Store.NewArtifactsDir(v.ID())
	if err != nil {
		return err
	}
	for _, dir := range append([]string{v.artifacts}, v.options.Writable...) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(v.Root, dir)
		}
		// The folder must exist already, because the sandbox cannot create one inside the read-only project.
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		v.place.Policy.Writable = append(v.place.Policy.Writable, dir)
	}
	// The suite is the user's own, and needs the variables that it was first run with.
	v.place.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(provider.KeyVariables(), name) && !slices.Contains(a.Settings.Sandbox.PassEnv, name)
	})
	v.place.Env = append(v.place.Env, coder.RunIDVariable+"="+v.ID(), playwright.ArtifactsVariable+"="+v.artifacts,
		"PLAYWRIGHT_JSON_ONLY_FAILURES=0", "npm_config_update_notifier=false")
	v.Update(func(run *store.Run, detail *store.Detail) {
		run.Sandbox = string(level)
		detail.Triage.Artifacts = v.artifacts
	})
	return nil
}

// runCheck runs one command. Its report decides the result, because Playwright also exits with 0 when a test is
// skipped.
func (v *validator) runCheck(ctx context.Context, name, command string) checkResult {
	logName := filepath.Join(v.artifacts, name+".log")
	log, err := os.Create(logName)
	if err != nil {
		return checkResult{end: checkIncomplete.because("%v", err)}
	}
	exit, err := coder.Shell(ctx, v.place, command, log)
	err = errors.Join(err, log.Close())
	switch {
	case ctx.Err() != nil:
		return checkResult{end: checkInterrupted.because("the validation was stopped: %v", context.Cause(ctx))}
	case err != nil:
		return checkResult{end: checkIncomplete.because("Playwright could not be run: %v", err)}
	case !v.isUnchangedSincePatch(ctx):
		return checkResult{end: checkStale.because("the tests or their config changed while they ran")}
	}
	report, err := playwright.ReadReport(filepath.Join(v.artifacts, name, "report.json"))
	if err != nil {
		return checkResult{
			end: checkIncomplete.because("Playwright exited with %d and left no readable report; see %s", exit, logName),
		}
	}
	files, err := playwright.OpenFiles(report, v.Root, filepath.Join(v.artifacts, name))
	if err != nil {
		return checkResult{end: checkIncomplete.because("%v", err)}
	}
	defer func() { _ = files.Close() }()
	packet, err := evidence.Collect(ctx, []*playwright.Files{files}, v.Policy, os.Environ())
	if err != nil {
		return checkResult{end: checkInterrupted.because("the validation was stopped: %v", context.Cause(ctx))}
	}
	return v.evaluateReport(name, exit, report, packet)
}

func (v *validator) evaluateReport(
	name string, exit int, report *playwright.Report, packet *evidence.Packet,
) checkResult {
	if len(report.Errors) > 0 {
		return checkResult{
			end: checkIncomplete.because(
				"the run itself went wrong (%s); if the suite must write in the project, name that folder with --writable",
				firstError(report, packet),
			),
		}
	}
	found := evaluateTarget(v.group, report)
	if name == affectedCheck {
		found = evaluateAffected(v.group, v.Baseline, report, packet.Name)
	}
	if found.end == nil && exit != 0 && report.Ending() != playwright.HadFailures {
		found.end = checkIncomplete.because("Playwright exited with %d, though its report shows no failure", exit)
	}
	if why := machineProblem(report); found.end != nil && why != "" {
		return checkResult{end: checkIncomplete.because("%s, but %s", found.end.why, why)}
	}
	if found.failedKey != "" {
		v.saveRetryEvidence(packet, found.failedKey)
	}
	return found
}

// saveRetryEvidence saves the patch and the failed test's new evidence, for the retry's request.
func (v *validator) saveRetryEvidence(packet *evidence.Packet, failedKey string) {
	var rerun evidence.Group
	if i := slices.IndexFunc(packet.Groups, func(g evidence.Group) bool {
		return slices.Contains(g.Keys, failedKey)
	}); i >= 0 {
		packet.BuildBatches([]int{i + 1}, maxRerunEvidence)
		rerun = packet.Groups[i]
	}
	// The patched source is gone after the rollback, and would only mislead.
	rerun.Evidence = slices.DeleteFunc(rerun.Evidence, func(item store.Item) bool {
		return item.Kind == evidence.KindSource
	})
	rerun.Evidence = slices.Insert(rerun.Evidence, 0,
		store.Item{Kind: evidence.KindPatch, Title: "the patch that failed", Text: v.repair.Diff})
	v.group.Rerun = &rerun
}

// afterFailure uses up the attempt only if a test failed. After an inconclusive check, the proposal can be applied
// again.
func (v *validator) afterFailure(found checkResult) *ending {
	if found.failedKey == "" {
		return found.end.withNext(FixCommand(v.group.Number))
	}
	v.Proposal = nil
	if v.group.Retried {
		return retryExhausted.because("%s, and that was the one retry", found.end.why)
	}
	return found.end.withNext(retryCommand(v.group))
}

// markRepaired closes a group, so that a later patch must keep its tests passing.
func (d *projectState) markRepaired(g *group) {
	for _, key := range g.Keys {
		d.Baseline[key] = baselineResult{d.Baseline[key].Test, playwright.Passed}
	}
	g.Repaired = true
}

// keepPatch closes the group, and every other whose tests all passed in the affected check. It drops the journal.
func (v *validator) keepPatch(affected checkResult) *ending {
	v.markRepaired(v.group)
	tests := len(v.group.Tests)
	numbers := []string{fmt.Sprint(v.group.Number)}
	unproven := func(key string) bool { return affected.states[key] != playwright.Passed }
	for i := range v.Groups {
		if g := &v.Groups[i]; !g.Repaired && !slices.ContainsFunc(g.Keys, unproven) {
			v.markRepaired(g)
			tests += len(g.Tests)
			numbers = append(numbers, fmt.Sprint(g.Number))
		}
	}
	repaired := text.Count(tests, "test") + " repaired"
	if len(numbers) > 1 {
		repaired += " (groups " + strings.Join(numbers, ", ") + ")"
	}
	v.Proposal = nil
	v.Journal = nil
	if err := v.save(); err != nil {
		return systemFailure(err)
	}
	end := checksPassed.because("%s, and no affected test got worse; review and commit %s",
		repaired, strings.Join(v.repair.Files, ", "))
	if knownFailures := len(affected.knownFailures); knownFailures > 0 {
		end.why += fmt.Sprintf(" (%s failed as before, for other causes)", text.Count(knownFailures, "test"))
	}
	if g := v.nextRepairable(); g != nil {
		end.withNext(FixCommand(g.Number))
	}
	return end
}
