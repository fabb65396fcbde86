package triage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/store"
)

func TestOnlyAFaultInTestCodeIsRepaired(t *testing.T) {
	d := newFixture(t)
	d.approve(d.fix(FixOptions{}), noDiagnosis)
	_, total := d.diagnosed()
	d.approve(d.fix(FixOptions{Group: total.Number}), applicationFault)
	d.approve(d.fix(FixOptions{Group: total.Number + 1}), noPositiveEvidence)
	d.approve(d.fix(FixOptions{Group: 99}), noSuchGroup)
	d.approve(d.fix(FixOptions{Retry: true}), nothingToRetry)
	d.check(os.RemoveAll(filepath.Join(d.root, ".git")))
	d.approve(d.fix(FixOptions{}), notInGit)
	if n := len(d.model.Named("repair")); n > 0 {
		t.Errorf("%d requests for a repair", n)
	}
}

func TestABadProposalIsNeverShownAsAPatch(t *testing.T) {
	d := newFixture(t)
	renamed, _ := d.diagnosed()
	good := cite(renamed, "page:add-to-basket")
	for _, c := range []struct {
		want     endingCode
		evidence []citation
		edits    [][3]string
	}{
		{brokeRules, good, [][3]string{{"tests/cart.spec.ts", "test('adds a mug', ", "test.skip('adds a mug', "}}},
		{brokeRules, good, [][3]string{{"../elsewhere.ts", "a", "b"}}},
		{brokeRules, good, [][3]string{{pageObject, "add-to-cart", "[withheld]"}}},
		{brokeRules, good, [][3]string{{pageObject, "add-to-cart", "add-\u202eto"}}},
		{brokeRules, good, [][3]string{{"tests/settings.ts", "export const apiToken", "export const apiTokens"}}},
		{uncitedEdit, cite(renamed, "page:made up"), [][3]string{correctEdit}},
		{uncitedEdit, cite(renamed), [][3]string{correctEdit}},
		{modelDeclined, nil, nil},
	} {
		d.scriptRepair(c.evidence, c.edits...)
		result := d.approve(d.fix(FixOptions{}), c.want)
		if result.Groups[0].Repair != nil || d.fix(FixOptions{}).
			Payload == nil || strings.Contains(strings.Join(result.Triage.Violations, ""), "CANARY") {
			t.Errorf("%q is on offer, or leaks: %q", c.edits, result.Triage.Violations)
		}
	}
	if status := d.git("status", "--porcelain"); status != "" {
		t.Error(status)
	}
}

func TestAPresenceCheckMayChangeToWhatTheFailedPageShows(t *testing.T) {
	d := newFixture(t)
	d.write(pageObject,
		strings.Replace(d.readPageObject(), "getByRole('heading', { name: 'Catalog' })", "getByTestId('teapot-card')", 1))
	d.commit()
	renamed, _ := d.diagnosed()
	d.scriptRepair(cite(renamed, "page:add-to-basket"), correctEdit, [3]string{pageObject, "teapot-card", "teapot-tile"})
	d.approve(d.fix(FixOptions{}), brokeRules)
	d.proposed([3]string{pageObject, "teapot-card", "product-teapot"})
}

func TestApplyAndRollbackKeepLineEndsAndMode(t *testing.T) {
	d := newFixture(t)
	before := "\ufeff" + strings.ReplaceAll(d.readPageObject(), "\n", "\r\n")
	d.write(pageObject, before)
	d.check(os.Chmod(filepath.Join(d.root, pageObject), 0o750))
	d.commit()
	d.proposed()
	s := d.fix(FixOptions{})
	if diff := s.Groups[0].Repair.Diff; !strings.Contains(diff,
		"+    await this.page.getByTestId(`product-${productId}`).getByTestId('add-to-basket').click();\n") {
		t.Error(diff)
	}
	d.answer(s, Answer{Hash: "0"}, approvalMismatch)
	is := func(want string) {
		t.Helper()
		if mode := must(os.Stat(filepath.Join(d.root, pageObject))).Mode(); d.readPageObject() != want || mode != 0o750 {
			t.Fatalf("mode %v, content %q", mode, d.readPageObject())
		}
	}
	is(before)
	d.approve(d.fix(FixOptions{}), awaitingValidation)
	is(strings.Replace(before, "add-to-cart", "add-to-basket", 1))
	d.approve(d.fix(FixOptions{}), repairOpen)
	d.approve(d.diagnosis(DiagnoseOptions{}), repairOpen)
	d.approve(d.rollback(), requested)
	is(before)
	d.approve(d.rollback(), nothingApplied)
}

func TestAFileWithUncommittedChangesIsNeverEdited(t *testing.T) {
	d := newFixture(t)
	d.proposed()
	shown, mine := d.fix(FixOptions{}), d.readPageObject()+"// mine\n"
	d.write(pageObject, mine)
	d.approve(shown, uncommittedChanges)
	d.git("update-index", "--assume-unchanged", pageObject)
	d.approve(d.fix(FixOptions{}), uncommittedChanges)
	d.git("update-index", "--no-assume-unchanged", pageObject)
	d.commit()
	d.answer(d.fix(FixOptions{}), Answer{Hash: shown.Groups[0].Repair.Hash}, approvalMismatch)
	if d.readPageObject() != mine {
		t.Error("the file was edited")
	}
	d.approve(d.fix(FixOptions{}), awaitingValidation)
}

func TestLaterEditsAreNeverOverwritten(t *testing.T) {
	d := newFixture(t)
	d.proposed()
	d.approve(d.fix(FixOptions{}), awaitingValidation)
	mine := d.readPageObject() + "// mine\n"
	d.write(pageObject, mine)
	d.approve(d.rollback(), laterEdits)
	d.approve(must(Rollback(d.app, RollbackOptions{Root: d.root, Forget: true})), forgotten)
	if d.readPageObject() != mine {
		t.Error("the file was edited")
	}
}

func TestAnotherChangeToTheTestsMakesAValidationStale(t *testing.T) {
	d := newFixture(t)
	d.proposed()
	d.approve(d.fix(FixOptions{}), awaitingValidation)
	d.write("tests/cart.spec.ts", "// emptied\n")
	d.approve(must(Validation(d.app, ValidateOptions{Root: d.root, NoSandbox: true})), checkStale)
	if status := d.git("status", "--porcelain"); status != " M tests/cart.spec.ts\n" {
		t.Error(status)
	}
}

func TestAnUntrackedFileThatTestsLoadMakesAValidationStale(t *testing.T) {
	d := newFixture(t)
	d.proposed()
	d.approve(d.fix(FixOptions{}), awaitingValidation)
	d.write("tests/fixtures.js", "export const test = () => {};\n")
	d.approve(must(Validation(d.app, ValidateOptions{Root: d.root, NoSandbox: true})), checkStale)
}

func TestAChangeThatReachesASetupRunsEveryTest(t *testing.T) {
	for settings, whole := range map[string]bool{
		"projects: [{ name: 'desktop' }]":                           false,
		"projects: [{ name: 'desktop', dependencies: ['mobile'] }]": true,
		"projects: [{ name: 'desktop', dependencies: ['seed'] }]":   false,
		"projects: [{ name: 'desktop', dependencies: needs() }]":    true,
		"globalSetup: './tests/fixtures.ts'":                        true,
	} {
		d := newFixture(t)
		d.write("playwright.config.ts", "export default { testDir: './tests', "+settings+" };\n")
		d.commit()
		d.proposed()
		if command := d.fix(FixOptions{}).Groups[0].Repair.Commands[1]; strings.Contains(command, "--only-changed") == whole {
			t.Errorf("with %s: %s", settings, command)
		}
	}
}

func TestAValidationsArtifactsGoWithItsRun(t *testing.T) {
	d := newFixture(t)
	t.Setenv("TMPDIR", t.TempDir())
	d.proposed()
	d.approve(d.fix(FixOptions{}), awaitingValidation)
	result := d.approve(must(Validation(d.app, ValidateOptions{Root: d.root, NoSandbox: true, Timeout: 1})),
		checkInterrupted)
	if !exists(result.Triage.Artifacts) {
		t.Fatalf("there is no %q", result.Triage.Artifacts)
	}
	d.check(d.app.Store.DeleteRuns([]store.Run{result.Run}))
	if exists(result.Triage.Artifacts) {
		t.Error("the artifacts outlive their run")
	}
}

// Each write is atomic, so a kill leaves one of these phases, with any of the files patched, and perhaps a
// temporary file.
func TestTheNextCommandRecoversFromAKillAtAnyPoint(t *testing.T) {
	d := newFixture(t)
	d.proposed([3]string{"tests/checkout.spec.ts", "Place order", "Confirm order"})
	next := []func() *Stage{
		d.rollback,
		func() *Stage { return d.fix(FixOptions{}) },
		func() *Stage { return d.diagnosis(DiagnoseOptions{}) },
		func() *Stage { return must(Validation(d.app, ValidateOptions{Root: d.root})) },
	}
	for _, at := range []phase{phasePatching, phaseValidating, phaseRestoring} {
		for written := range 4 {
			state := must(loadState(stateDir(d.app, d.root)))
			changes, _ := state.checkEdits(state.Proposal.Edits, func(s string) string { return s })
			state.Journal = must(newJournal(changes))
			d.check(state.setPhase(at))
			for i, change := range changes {
				if written&(1<<i) != 0 {
					d.write(change.Path, string(change.After))
				} else {
					d.write(disk.TemporaryName(change.Path), "half")
				}
			}
			d.approve(next[written](), recovered)
			if status := d.git("status", "--porcelain"); status != "" {
				t.Fatalf("%s, %d: %s", at, written, status)
			}
		}
	}
}

func TestOnlyAPassAtTheFirstTryValidates(t *testing.T) {
	mug := playwright.Test{Project: "desktop", File: "cart.spec.ts", Title: []string{"cart", "adds a mug"}}
	g := &group{Group: evidence.Group{Keys: []string{mug.Key()}, Group: store.Group{Tests: []store.Test{{}}}}}
	for run, want := range map[string]endingCode{
		"rerun-passed": {}, "rerun-skipped": checkSkipped, "rerun-failed": targetFailed,
		"all-passed": checkIncomplete, "list-only": checkInterrupted,
	} {
		if got := codeOf(evaluateTarget(g, must(playwright.ReadReport("testdata/runs/"+run+"/report.json")))); got != want {
			t.Errorf("%s: %v, want %v", run, got, want)
		}
	}
}

func TestAMachineThatCannotRunTheTestsIsNotThePatchsFault(t *testing.T) {
	for message, hindered := range map[string]bool{
		"Error: browserType.launch: Executable doesn't exist":   true,
		"Error: EROFS: read-only file system, open 'user.json'": true, "Error: expect failed": false,
	} {
		report := playwright.Report{
			Tests: []playwright.Test{{Attempts: []playwright.Attempt{{Errors: []playwright.Error{{Message: message}}}}}},
		}
		if why := machineProblem(&report); (why != "") != hindered {
			t.Errorf("%s: %q", message, why)
		}
	}
}

func codeOf(v checkResult) endingCode {
	if v.end == nil {
		return endingCode{}
	}
	return v.end.endingCode
}

func TestNoAffectedTestMayGetWorse(t *testing.T) {
	const absent = playwright.State("")
	test := func(title string, state playwright.State) playwright.Test {
		parts := map[playwright.State][3]string{
			playwright.Passed: {"expected", "passed", "passed"}, playwright.Failed: {"unexpected", "passed", "failed"},
			playwright.Skipped: {"skipped", "skipped", "skipped"}, playwright.NotRun: {"skipped", "passed", "skipped"},
			playwright.FailedAsMarked: {"expected", "failed", "failed"},
			playwright.Unfinished:     {"skipped", "passed", "interrupted"},
		}[state]
		return playwright.Test{
			File: "a", Title: []string{title}, Status: parts[0],
			Expected: parts[1], Attempts: []playwright.Attempt{{Status: parts[2]}},
		}
	}
	name := func(t *playwright.Test) store.Test { return store.Test{File: t.File, Title: t.Title} }
	own := test("own", playwright.Passed)
	g := &group{Group: evidence.Group{Keys: []string{own.Key()}}}
	for _, c := range []struct {
		before, now playwright.State
		want        endingCode
		apart       int
	}{
		{playwright.Passed, playwright.Passed, endingCode{}, 0},
		{playwright.Skipped, playwright.Skipped, endingCode{}, 0},
		{playwright.FailedAsMarked, playwright.FailedAsMarked, endingCode{}, 0},
		{absent, playwright.Passed, endingCode{}, 0},
		{playwright.Failed, playwright.Failed, endingCode{}, 1},
		{playwright.Flaky, playwright.Failed, endingCode{}, 1},
		{playwright.Passed, playwright.Failed, regression, 0},
		{playwright.Passed, playwright.Skipped, checkSkipped, 0},
		{playwright.Failed, playwright.Skipped, checkSkipped, 0},
		{playwright.Passed, playwright.NotRun, checkSkipped, 0},
		{playwright.Passed, playwright.FailedAsMarked, checkSkipped, 0},
		{playwright.Passed, playwright.Unfinished, checkInterrupted, 0},
		{playwright.Passed, absent, checkIncomplete, 0},
		{absent, playwright.Failed, noBaseline, 0},
	} {
		other := test("other", c.now)
		report := &playwright.Report{Tests: []playwright.Test{own}}
		baseline := map[string]baselineResult{}
		if c.now != absent {
			report.Tests = append(report.Tests, other)
		}
		if c.before != absent {
			baseline[other.Key()] = baselineResult{name(&other), c.before}
		}
		if v := evaluateAffected(g, baseline, report, name); codeOf(v) != c.want || len(v.knownFailures) != c.apart {
			t.Errorf("%q then %q: %v with %d apart", c.before, c.now, codeOf(v), len(v.knownFailures))
		}
	}
	if v := evaluateAffected(g, nil, &playwright.Report{}, name); codeOf(v) != checkIncomplete {
		t.Errorf("an empty run gave %v", codeOf(v))
	}
}

func TestAValidationClosesEveryGroupWhoseTestsAllPassed(t *testing.T) {
	d := &projectState{Format: stateFormat, dir: t.TempDir(), Baseline: map[string]baselineResult{}}
	for i, keys := range [][]string{{"target"}, {"passed", "also passed"}, {"half", "failed"}, {"not run"}} {
		g := group{Group: evidence.Group{Keys: keys}}
		g.Number, g.Tests = i+1, make([]store.Test, len(keys))
		g.Diagnosis = &store.Diagnosis{Owner: testSupport, Repairable: true}
		d.Groups = append(d.Groups, g)
	}
	report := map[string]playwright.State{
		"target": playwright.Passed, "passed": playwright.Passed, "also passed": playwright.Passed,
		"half": playwright.Passed, "failed": playwright.Failed,
	}
	v := validator{stageRun: &stageRun{projectState: d}, group: d.group(1)}
	end := v.keepPatch(checkResult{states: report})
	if !strings.HasPrefix(end.why, "3 tests repaired (groups 1, 2),") || end.next != FixCommand(3) {
		t.Errorf("%+v", end)
	}
	saved := must(loadState(d.dir))
	if !saved.group(2).Repaired || saved.group(4).Repaired || saved.Baseline["passed"].State != playwright.Passed {
		t.Errorf("%+v", saved)
	}
}
