package fixer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	// MaxDiff is the most bytes of a change's diff that are stored with its task.
	MaxDiff = 1 << 20
	// maxAgentOutput bounds what a coder may put in the transcript.
	maxAgentOutput = 64 << 20
)

func (j *job) makeWorktree(ctx context.Context) (_ string, err error) {
	r, _ := chooseRepo(j.project, j.settings)
	var target targetRepo
	if r.URL == "" {
		target, err = openLocal(ctx, r, j.settings)
	} else {
		j.emit(store.Event{Kind: store.EventNotice, Text: "fetching " + repo.Spec(r)})
		target, err = openClone(ctx, r, j.settings, j.app.Store.ProjectWorkDir(j.project.ID))
	}
	if err != nil {
		return "", err
	}
	j.task.Repo = target.dir
	j.task.Branch = target.branch
	j.task.Tip = target.resolve(ctx, target.ref())
	j.worktree, err = newWorktree(ctx, target, filepath.Join(j.app.DisposableDir(j.task.ID), "fix"))
	if err != nil {
		return "", err
	}
	j.parent, err = j.worktree.checkOutParent(ctx, j.task.Tip)
	if err != nil {
		return "", err
	}
	j.session.Update(func(run *store.Run, _ *store.Detail) {
		run.Commits = []store.Commit{{Repo: r.Name, Hash: j.parent}}
	})
	from := target.baseName
	if j.parent == j.task.Tip {
		from = target.branch
	} else if j.parent != target.base {
		from = target.branch + " merged with " + target.baseName
	}
	return fmt.Sprintf("at %.10s, from %s", j.parent, from), j.configureSandbox(ctx)
}

// configureSandbox sets up the sandbox so that the worktree's files are the only writable part of any repository.
func (j *job) configureSandbox(ctx context.Context) (err error) {
	// This avoids repo.Open, whose `git status` would run the repository's filters.
	var checkouts []repo.Checkout
	for _, r := range j.project.Repos {
		if r.URL != "" {
			continue // Clones are in the data folder.
		}
		checkout, err := repo.Locate(ctx, r.Name, r.Path)
		if err != nil {
			return err
		}
		checkouts = append(checkouts, checkout)
	}
	j.place, err = j.app.Place(j.project, j.task.ID, checkouts, j.level)
	if err != nil {
		return err
	}
	others, err := j.worktree.target.checkedOutRefs(ctx)
	policy := &j.place.Policy
	policy.ReadOnly = slices.Concat(policy.ReadOnly, slices.Collect(maps.Keys(others)),
		[]string{j.worktree.target.dir, j.app.Settings.DataDir, j.worktree.root})
	policy.Writable = append(policy.Writable, j.worktree.filesDir())
	j.place.Dir = j.worktree.projectDir()
	return err
}

func (j *job) runSetup(ctx context.Context) (_ string, err error) {
	j.treeAfterSetup = j.parent
	if j.settings.Setup == "" {
		return "", errNoCommand
	}
	if err := j.runCommand(ctx, j.place, "the setup command", j.settings.Setup); err != nil {
		// No change has been made yet, so the error must not count as a rejection.
		return "", errors.New(err.Error())
	}
	j.treeAfterSetup, err = j.worktree.snapshot(ctx)
	return "", err
}

// runCoder runs the coder, and records what it changed in j.edits.
func (j *job) runCoder(ctx context.Context) (string, error) {
	ctx, cancel := j.withStepTimeout(ctx)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	j.emit(store.Event{Kind: store.EventNotice, Text: app.CoderPaidBy(j.coder, j.coderStatus)})
	printed := 0
	lastMessage, err := j.coder.Run(ctx, coder.Task{
		Prompt: j.prompt(), Place: j.place, Silence: j.app.Settings.Timeouts.Silence,
		CanEdit: true, Mask: j.session.Safe, Spend: j.session.SpendCoder,
		Emit: func(event store.Event) {
			printed += len(event.Text)
			if printed > maxAgentOutput {
				stop(fmt.Errorf("it printed more than %s", text.Size(maxAgentOutput)))
				return
			}
			j.emit(event)
		},
	})
	if err != nil {
		return "", fmt.Errorf("the coder did not finish: %w", err)
	}
	written, removed, err := j.worktree.changedFiles(ctx)
	if err != nil {
		return "", err
	}
	size, err := j.worktree.totalSize(written)
	if err != nil {
		return "", err
	}
	if count := len(written) + len(removed); count > MaxChangedFiles || size > MaxChangeSize {
		return "", rejectf("the change has %s of %s, and the limit is %d files of %s",
			text.Count(count, "file"), text.Size(size), MaxChangedFiles, text.Size(MaxChangeSize))
	}
	edited, err := j.worktree.writeTree(ctx, written, removed)
	if err != nil {
		return "", err
	}
	j.edits, err = j.worktree.editsBetween(ctx, j.treeAfterSetup, edited)
	if err != nil {
		return "", err
	}
	if len(j.edits) == 0 {
		return "", rejectf("the coder changed no file that git tracks or would add; it said: %s",
			text.Head(text.Line(j.session.Safe(lastMessage)), 300))
	}
	return text.Count(len(j.edits), "file") + " changed", j.saveDiff(ctx, edited)
}

func (j *job) saveDiff(ctx context.Context, edited string) error {
	for _, name := range editedPaths(j.edits) {
		j.task.Files = append(j.task.Files, text.Line(j.session.Safe(name)))
	}
	diff, err := j.worktree.diff(ctx, j.treeAfterSetup, edited)
	if err != nil {
		return err
	}
	diff = j.session.Safe(diff)
	if len(diff) > MaxDiff {
		diff = text.Head(diff, MaxDiff) + "\nThe log keeps the first " + text.Size(MaxDiff) + " of a diff."
	}
	return j.app.Store.SaveFixDiff(j.task, diff)
}

// checkChange applies the rules for paths and secrets to the edits, and makes the candidate commit.
func (j *job) checkChange(ctx context.Context) (string, error) {
	if err := checkPaths(j.edits, j.worktree.target.prefix, j.settings.Allow); err != nil {
		return "", err
	}
	if err := checkSecrets(ctx, j.worktree, j.edits, j.app.Masker(j.project)); err != nil {
		return "", err
	}
	bySetup, err := j.worktree.editsBetween(ctx, j.parent, j.treeAfterSetup)
	if err != nil {
		return "", err
	}
	if both := editedPathsIn(j.edits, editedPaths(bySetup)); len(both) > 0 {
		return "", rejectSetupOutput(both)
	}
	j.candidate, err = j.worktree.commit(ctx, j.parent, j.edits, j.commitMessage())
	return joinFirstFew(j.task.Files), err
}

func rejectSetupOutput(names []string) error {
	return rejectf("the change is to %s, which the setup command writes; the fix belongs in its source",
		joinFirstFew(names))
}

// runGate tests the commit in a fresh checkout. Whatever else the coder left, in
// ignored files or in its scratch folder, is gone and cannot help it pass.
func (j *job) runGate(ctx context.Context) (string, error) {
	scratch := j.app.ScratchDir(j.task.ID)
	if err := errors.Join(disk.RemoveTree(scratch), os.Mkdir(scratch, 0o700), disk.RemoveTree(j.place.Policy.RunDir),
		disk.RemoveTree(j.place.Policy.TempDir), j.worktree.checkOut(ctx, j.candidate)); err != nil {
		return "", err
	}
	if j.settings.Setup != "" {
		if err := j.runCommand(ctx, j.place, "with the change, the setup command", j.settings.Setup); err != nil {
			return "", err
		}
		rewritten, err := j.rewrittenFiles(ctx)
		if err != nil {
			return "", err
		}
		if len(rewritten) > 0 {
			return "", rejectSetupOutput(rewritten)
		}
	}
	if err := j.runCommand(ctx, j.place, "the gate", j.settings.Gate); err != nil {
		return "", err
	}
	rewritten, err := j.rewrittenFiles(ctx)
	if len(rewritten) > 0 {
		j.session.Notice(fmt.Sprintf("The gate rewrote %s. The commit holds what the gate was given, without its edits.",
			joinFirstFew(rewritten)))
	}
	return "", err
}

// rewrittenFiles lists the files of the change that no longer match the commit.
func (j *job) rewrittenFiles(ctx context.Context) ([]string, error) {
	written, removed, err := j.worktree.changedFiles(ctx)
	return editedPathsIn(j.edits, append(written, removed...)), err
}

// commit moves the fix branch to the candidate. It stores the commit in the task first, so that a kill cannot
// leave a commit on the branch that no task records.
func (j *job) commit(ctx context.Context) (string, error) {
	if err := j.worktree.copyToTarget(ctx); err != nil {
		return "", err
	}
	committed := j.task
	committed.Commit = j.candidate
	if err := j.app.Store.UpdateFix(committed, store.FixRunning); err != nil {
		return "", err
	}
	if err := j.worktree.target.moveBranch(context.WithoutCancel(ctx), j.task.Tip, j.candidate); err != nil {
		return "", fmt.Errorf("cannot move %s, so nothing was committed: %w", j.task.Branch, err)
	}
	j.task = committed
	return fmt.Sprintf("%.10s on %s", j.task.Commit, j.task.Branch), nil
}

// publish runs the user's own command, unconfined and with the user's whole environment.
func (j *job) publish(ctx context.Context) (string, error) {
	if j.settings.Publish == "" {
		return "", errNoCommand
	}
	if err := j.worktree.prepareForPublish(ctx); err != nil {
		return "", err
	}
	place := coder.Place{Dir: j.worktree.projectDir(), Policy: sandbox.Policy{Level: sandbox.None},
		Env: slices.Concat(repo.Environment(), j.place.Env, []string{
			"PROCTOR_WORKTREE=" + j.worktree.projectDir(), "PROCTOR_COMMIT=" + j.task.Commit, "PROCTOR_BRANCH=" + j.task.Branch,
			"PROCTOR_REPO=" + j.task.Repo, "PROCTOR_FINDING=" + j.task.Finding,
		})}
	err := j.runCommand(ctx, place, "the publish command", j.settings.Publish)
	j.task.Published = err == nil
	return "", err
}

func (j *job) withStepTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := j.app.Settings.Timeouts.Step
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %s (timeouts.step)", limit))
}

// runCommand runs one of the project's commands, and records it as a call in the transcript. An exit code other than
// zero is a rejection.
func (j *job) runCommand(ctx context.Context, place coder.Place, name, script string) error {
	ctx, cancel := j.withStepTimeout(ctx)
	defer cancel()
	j.calls++
	j.emit(store.Event{Kind: store.EventCall, Call: j.calls, Tool: store.ShellTool, Text: script})
	output := text.LimitedBuffer{Limit: coder.MaxOutput}
	exit, err := coder.Shell(ctx, place, script, &output)
	result := store.Event{Kind: store.EventResult, Call: j.calls, Text: output.String(), Cut: output.Cut}
	if err != nil {
		j.emit(result)
		return fmt.Errorf("%s did not finish: %w", name, err)
	}
	result.Exit = &exit
	result = j.emit(result)
	if exit == 0 {
		return nil
	}
	message := fmt.Sprintf("%s exited with %d: %s", name, exit, text.Tail(text.Line(result.Text), 300))
	return rejectf("%s", strings.TrimSuffix(message, ": "))
}
