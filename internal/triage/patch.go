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

// resolve applies edits to the files in memory, and holds the result against the rules.
func (d *dossier) resolve(edits []rules.Edit, safe func(string) string) (changes []rules.Change, broken []string) {
	changes, violations := rules.Resolve(d.project(), edits)
	if len(violations) == 0 {
		project := d.project()
		project.Pages = d.pages()
		violations = rules.Check(project, changes)
	}
	for _, edit := range edits {
		if plain := strings.ReplaceAll(edit.New, "\r\n", "\n"); evidence.Hides(plain) || safe(plain) != plain {
			violations = append(violations, rules.Violation{
				File: edit.File, Rule: rules.KnownChangesOnly, Message: "the new text holds a mask, a secret or a control character, so no diff could show it",
			})
		}
	}
	if len(violations) == 0 && len(changes) == 0 {
		return nil, []string{"the edits change nothing"}
	}
	for _, violation := range violations {
		// A violation may quote the file, which has not been through the evidence policy.
		violation.Message = evidence.Quoted(violation.Message, d.vetted(edits))
		broken = append(broken, text.Head(text.Line(safe(violation.String())), maxProse))
	}
	return changes, broken
}

// pages are the outlines of the pages on which tests failed.
func (d *dossier) pages() (outlines []string) {
	for i := range d.Groups {
		for _, item := range d.Groups[i].allEvidence().Evidence {
			if item.Kind == evidence.KindPage {
				outlines = append(outlines, item.Text)
			}
		}
	}
	return outlines
}

// vetted is text that is known to be fit to show: the evidence, and what a model made of it.
func (d *dossier) vetted(edits []rules.Edit) string {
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
		return "", notInGit.because("only committed files are edited, and %s has no commit (%v); commit the suite first", root, err)
	}
	return commit, nil
}

// committed compares hashes too, because git status trusts the flags skip-worktree and assume-unchanged.
func committed(ctx context.Context, root, name string) bool {
	status, statusErr := repo.Git(ctx, root, "--literal-pathspecs", "status", "--porcelain", "--", name)
	stored, storedErr := repo.GitLine(ctx, root, "rev-parse", "HEAD:./"+name)
	filtered, filteredErr := repo.GitLine(ctx, root, "hash-object", "--", name)
	raw, rawErr := repo.GitLine(ctx, root, "hash-object", "--no-filters", "--", name)
	return statusErr == nil && storedErr == nil && filteredErr == nil && rawErr == nil && status == "" && (stored == filtered || stored == raw)
}

// The two checks of a validation, and the folders that they write to.
const (
	targetCheck   = "target"
	affectedCheck = "affected"
)

// describePatch gives the proposal its diff, commands and hashes, for the files as they now are.
func (d *dossier) describePatch(ctx context.Context, changes []rules.Change) *ending {
	commit, end := headCommit(ctx, d.Root)
	if end != nil {
		return end
	}
	r, vetted := &d.Proposal.Repair, d.vetted(d.Proposal.Edits)
	r.Commands = []string{d.Suite.InstalledAt(d.Root).Rerun(targetCheck, d.group(d.Proposal.Group).Tests), d.affectedCommand(changes, commit)}
	r.CommandsHash, r.Files, r.Diff = digest([]byte(strings.Join(r.Commands, "\n"))), nil, ""
	for _, change := range changes {
		if !committed(ctx, d.Root, change.Path) {
			return uncommittedChanges.because("%s has uncommitted changes, so it is not edited; commit or stash them", change.Path).then("proctor triage fix")
		}
		r.Files = append(r.Files, change.Path)
		r.Diff += evidence.Diff(change.Path, string(change.Before), string(change.After), vetted)
	}
	j, err := newJournal(changes)
	if err != nil {
		return broken(err)
	}
	r.Hash = j.approval(r.Commands)
	return nil
}

// affectedCommand runs every test if a change reaches a setup project or the
// config: --only-changed follows imports, and misses the tests that depend on those.
func (d *dossier) affectedCommand(changes []rules.Change, commit string) string {
	setUp := rules.ReadImports(d.project()).SetUp(func(project string) (files []string) {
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

// approval is the hash of exactly this change to these files, with these commands.
func (j *journal) approval(commands []string) string {
	manifest := digest([]byte(strings.Join(commands, "\n"))) + "\n"
	for _, e := range j.Files {
		manifest += fmt.Sprintf("%s %s %q\n", e.Before, e.After, e.Path)
	}
	return digest([]byte(manifest))
}

// refresh holds the proposal against the files as they are now.
func (s *Stage) refresh(ctx context.Context, d *dossier) (changes []rules.Change, end *ending) {
	changes, violations := d.resolve(d.Proposal.Edits, s.app.Safe(store.Project{}))
	if len(violations) > 0 {
		return nil, brokeRules.because("the files have changed, and the proposal no longer fits them (%s); discard it", violations[0]).then("proctor triage rollback")
	}
	return changes, d.describePatch(ctx, changes)
}

func (s *Stage) previewPatch(ctx context.Context, d *dossier) {
	if _, s.stop = s.refresh(ctx, d); s.stop != nil {
		return
	}
	all := d.group(d.Proposal.Group).allEvidence()
	all.Repair = &d.Proposal.Repair
	approved := all.Repair.Hash
	s.Groups, s.Triage.Approve = []store.Group{all.Group}, approved
	s.done, s.steps = []string{"Check the proposal"}, []string{"Apply the patch"}
	s.act = func(ctx context.Context, w *work) *ending {
		w.nextStep()
		// The user may have looked at the diff for a long time.
		changes, end := s.refresh(ctx, w.dossier)
		if end != nil {
			return end
		}
		if w.Proposal.Repair.Hash != approved {
			return approvalMismatch.because("the files changed after the preview, so nothing was applied").then(s.command)
		}
		return w.apply(ctx, changes)
	}
}

func (d *dossier) enter(next phase) error {
	d.Journal.Phase = next
	return d.save()
}

func (d *dossier) apply(ctx context.Context, changes []rules.Change) *ending {
	commit, end := headCommit(ctx, d.Root)
	if end != nil {
		return end
	}
	var err error
	if d.Journal, err = newJournal(changes); err != nil {
		return broken(err)
	}
	if err := d.save(); err != nil {
		return broken(err)
	}
	for _, change := range changes {
		if err := rewrite(d.Root, change.Path, change.After); err != nil {
			return d.rollBack(broken(err))
		}
	}
	d.Journal.Commit = commit
	if d.Journal.Suite, err = d.suiteHash(ctx); err != nil {
		return d.rollBack(broken(err))
	}
	if err := d.enter(patched); err != nil {
		return d.rollBack(broken(err))
	}
	return awaitingValidation.because("%s changed, and not yet validated", strings.Join(d.Proposal.Repair.Files, ", ")).then("proctor triage validate")
}

// suiteHash covers the tracked files of the test folder, and the code that tests load, tracked or not.
func (d *dossier) suiteHash(ctx context.Context) (string, error) {
	tests := cmp.Or(d.TestDir, ".")
	diff, err := repo.Git(ctx, d.Root, "--literal-pathspecs", "diff", "--no-ext-diff", "--no-textconv", "--full-index", d.Journal.Commit, "--", tests, cmp.Or(d.Suite.Config, tests))
	if err != nil {
		return "", err
	}
	for _, name := range rules.ReadImports(d.project()).TestCode() {
		// A file that cannot be read counts as empty; Playwright will report it.
		content, _ := os.ReadFile(filepath.Join(d.Root, name))
		diff += fmt.Sprintf("%s %q\n", digest(content), name)
	}
	return digest([]byte(diff)), nil
}

// fresh reports whether the tests and their config are as the patch left them. If not, a pass would not be the patch's doing.
func (d *dossier) fresh(ctx context.Context) bool {
	hash, err := d.suiteHash(context.WithoutCancel(ctx))
	return err == nil && hash == d.Journal.Suite && d.Journal.intact(d.Root)
}
