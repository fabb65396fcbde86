package triage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/internal/triage/rules"
	"github.com/proctor-qa/proctor/store"
)

// checkEdits applies edits to the files in memory, and checks the result against the repair rules.
func (d *projectState) checkEdits(
	edits []rules.Edit, safe func(string) string,
) (changes []rules.Change, broken []string) {
	changes, violations := rules.Resolve(d.rulesProject(), edits)
	if len(violations) == 0 {
		project := d.rulesProject()
		project.Pages = d.pageOutlines()
		violations = rules.Check(project, changes)
	}
	for _, edit := range edits {
		if plain := strings.ReplaceAll(edit.New, "\r\n", "\n"); evidence.HasRedaction(plain) || safe(plain) != plain {
			violations = append(violations, rules.Violation{
				File: edit.File, Rule: rules.KnownChangesOnly,
				Message: "the new text holds a mask, a secret or a control character, so no diff could show it",
			})
		}
	}
	if len(violations) == 0 && len(changes) == 0 {
		return nil, []string{"the edits change nothing"}
	}
	for _, violation := range violations {
		// A violation may quote the file, which has not been through the evidence policy.
		violation.Message = evidence.WithholdQuoted(violation.Message, d.shownText(edits))
		broken = append(broken, text.Head(text.Line(safe(violation.String())), maxProseLength))
	}
	return changes, broken
}

// pageOutlines returns the outlines of the pages on which tests failed.
func (d *projectState) pageOutlines() (outlines []string) {
	for i := range d.Groups {
		for _, item := range d.Groups[i].allEvidence().Evidence {
			if item.Kind == evidence.KindPage {
				outlines = append(outlines, item.Text)
			}
		}
	}
	return outlines
}

// shownText returns the text that is known to be safe to show: the evidence, and the edits that a model made from it.
func (d *projectState) shownText(edits []rules.Edit) string {
	var all strings.Builder
	for i := range d.Groups {
		for _, item := range d.Groups[i].allEvidence().Evidence {
			all.WriteString(item.Text + "\n")
		}
	}
	for _, edit := range edits {
		all.WriteString(edit.Old + "\n" + edit.New + "\n")
	}
	return all.String()
}

func headCommit(ctx context.Context, root string) (string, *ending) {
	commit, err := repo.GitLine(ctx, root, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", notInGit.because("only committed files are edited, and %s has no commit (%v); commit the suite first",
			root, err)
	}
	return commit, nil
}

// isCommitted reports whether a file is as HEAD has it. It also compares hashes, because git status overlooks files
// that are marked skip-worktree or assume-unchanged.
func isCommitted(ctx context.Context, root, name string) bool {
	status, statusErr := repo.Git(ctx, root, "--literal-pathspecs", "status", "--porcelain", "--", name)
	stored, storedErr := repo.GitLine(ctx, root, "rev-parse", "HEAD:./"+name)
	filtered, filteredErr := repo.GitLine(ctx, root, "hash-object", "--", name)
	raw, rawErr := repo.GitLine(ctx, root, "hash-object", "--no-filters", "--", name)
	return statusErr == nil && storedErr == nil && filteredErr == nil &&
		rawErr == nil && status == "" && (stored == filtered || stored == raw)
}

// The two checks of a validation, and the folders that they write to.
const (
	targetCheck   = "target"
	affectedCheck = "affected"
)

// describePatch gives the proposal its diff, commands and hashes, for the files as they now are.
func (d *projectState) describePatch(ctx context.Context, changes []rules.Change) *ending {
	commit, end := headCommit(ctx, d.Root)
	if end != nil {
		return end
	}
	r := &d.Proposal.Repair
	shown := d.shownText(d.Proposal.Edits)
	r.Commands = []string{
		d.Suite.InstalledAt(d.Root).Rerun(targetCheck, d.group(d.Proposal.Group).Tests), d.affectedCommand(changes, commit),
	}
	r.CommandsHash = digest([]byte(strings.Join(r.Commands, "\n")))
	r.Files = nil
	r.Diff = ""
	for _, change := range changes {
		if !isCommitted(ctx, d.Root, change.Path) {
			return uncommittedChanges.because("%s has uncommitted changes, so it is not edited; commit or stash them",
				change.Path).withNext("proctor triage fix")
		}
		r.Files = append(r.Files, change.Path)
		r.Diff += evidence.Diff(change.Path, string(change.Before), string(change.After), shown)
	}
	j, err := newJournal(changes)
	if err != nil {
		return systemFailure(err)
	}
	r.Hash = j.approvalHash(r.Commands)
	return nil
}

// affectedCommand runs every test if a change reaches a setup project or the
// config: --only-changed follows imports, and misses the tests that depend on those.
func (d *projectState) affectedCommand(changes []rules.Change, commit string) string {
	setUp := rules.ReadImports(d.rulesProject()).SetUp(func(project string) (files []string) {
		for _, known := range d.Baseline {
			if known.Test.Project == project {
				files = append(files, path.Join(d.TestDir, known.Test.File))
			}
		}
		return files
	})
	suite := d.Suite.InstalledAt(d.Root)
	if slices.ContainsFunc(changes, func(c rules.Change) bool { return slices.Contains(setUp, c.Path) }) {
		return suite.Whole(affectedCheck)
	}
	return suite.Affected(affectedCheck, commit)
}

// approvalHash is the hash of exactly this change to these files, with these commands.
func (j *journal) approvalHash(commands []string) string {
	manifest := digest([]byte(strings.Join(commands, "\n"))) + "\n"
	for _, e := range j.Files {
		manifest += fmt.Sprintf("%s %s %q\n", e.Before, e.After, e.Path)
	}
	return digest([]byte(manifest))
}

// recheckProposal checks the proposal again against the current files, and updates its diff and hashes.
func (s *Stage) recheckProposal(ctx context.Context, d *projectState) (changes []rules.Change, end *ending) {
	changes, violations := d.checkEdits(d.Proposal.Edits, s.app.Safe(store.Project{}))
	if len(violations) > 0 {
		return nil, brokeRules.because("the files have changed, and the proposal no longer fits them (%s); discard it",
			violations[0]).withNext("proctor triage rollback")
	}
	return changes, d.describePatch(ctx, changes)
}

func (s *Stage) previewPatch(ctx context.Context, d *projectState) {
	_, s.earlyEnding = s.recheckProposal(ctx, d)
	if s.earlyEnding != nil {
		return
	}
	all := d.group(d.Proposal.Group).allEvidence()
	all.Repair = &d.Proposal.Repair
	approved := all.Repair.Hash
	s.Groups = []store.Group{all.Group}
	s.Triage.Approve = approved
	s.previewSteps = []string{"Check the proposal"}
	s.steps = []string{"Apply the patch"}
	s.action = func(ctx context.Context, w *stageRun) *ending {
		w.nextStep()
		// The files may have changed while the user read the diff.
		changes, end := s.recheckProposal(ctx, w.projectState)
		if end != nil {
			return end
		}
		if w.Proposal.Repair.Hash != approved {
			return approvalMismatch.because("the files changed after the preview, so nothing was applied").withNext(s.command)
		}
		return w.apply(ctx, changes)
	}
}

func (d *projectState) setPhase(next phase) error {
	d.Journal.Phase = next
	return d.save()
}

func (d *projectState) apply(ctx context.Context, changes []rules.Change) *ending {
	commit, end := headCommit(ctx, d.Root)
	if end != nil {
		return end
	}
	var err error
	d.Journal, err = newJournal(changes)
	if err != nil {
		return systemFailure(err)
	}
	if err := d.save(); err != nil {
		return systemFailure(err)
	}
	for _, change := range changes {
		if err := replaceContent(d.Root, change.Path, change.After); err != nil {
			return d.rollBack(systemFailure(err))
		}
	}
	d.Journal.Commit = commit
	d.Journal.Suite, err = d.suiteHash(ctx)
	if err != nil {
		return d.rollBack(systemFailure(err))
	}
	if err := d.setPhase(phasePatched); err != nil {
		return d.rollBack(systemFailure(err))
	}
	return awaitingValidation.because("%s changed, and not yet validated", strings.Join(d.Proposal.Repair.Files, ", ")).
		withNext("proctor triage validate")
}

// suiteHash covers the tracked files of the test folder, and the code that tests load, tracked or not.
func (d *projectState) suiteHash(ctx context.Context) (string, error) {
	tests := cmp.Or(d.TestDir, ".")
	diff, err := repo.Git(ctx, d.Root, "--literal-pathspecs", "diff", "--no-ext-diff",
		"--no-textconv", "--full-index", d.Journal.Commit, "--", tests, cmp.Or(d.Suite.Config, tests))
	if err != nil {
		return "", err
	}
	for _, name := range rules.ReadImports(d.rulesProject()).TestCode() {
		// A file that cannot be read counts as empty; Playwright will report it.
		content, _ := os.ReadFile(filepath.Join(d.Root, name))
		diff += fmt.Sprintf("%s %q\n", digest(content), name)
	}
	return digest([]byte(diff)), nil
}

// isUnchangedSincePatch reports whether the tests and their config are as the patch left them. If they are not,
// a pass would prove nothing about the patch.
func (d *projectState) isUnchangedSincePatch(ctx context.Context) bool {
	hash, err := d.suiteHash(context.WithoutCancel(ctx))
	return err == nil && hash == d.Journal.Suite && d.Journal.isIntact(d.Root)
}
