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
	// MaxDiff bounds the copy of a change that the log keeps.
	MaxDiff = 1 << 20
	// maxAgentOutput bounds what a coder may put in the transcript.
	maxAgentOutput = 64 << 20
)

func (j *job) makeWorktree(ctx context.Context) (_ string, err error) {
	r, _ := repository(j.project, j.settings)
	var h home
	if r.URL == "" {
		h, err = openLocal(ctx, r, j.settings)
	} else {
		j.emit(store.Event{Kind: store.EventNotice, Text: "fetching " + repo.Spec(r)})
		h, err = openClone(ctx, r, j.settings, j.app.Store.ProjectWorkDir(j.project.ID))
	}
	if err != nil {
		return "", err
	}
	j.task.Repo, j.task.Branch, j.task.Tip = h.dir, h.branch, h.resolve(ctx, h.ref())
	if j.tree, err = newWorktree(ctx, h, filepath.Join(j.app.DisposableDir(j.task.ID), "fix")); err != nil {
		return "", err
	}
	if j.parent, err = j.tree.start(ctx, j.task.Tip); err != nil {
		return "", err
	}
	j.session.Update(func(run *store.Run, _ *store.Detail) { run.Commits = []store.Commit{{Repo: r.Name, Hash: j.parent}} })
	from := h.baseName
	if j.parent == j.task.Tip {
		from = h.branch
	} else if j.parent != h.base {
		from = h.branch + " merged with " + h.baseName
	}
	return fmt.Sprintf("at %.10s, from %s", j.parent, from), j.confine(ctx)
}

// confine makes the worktree's files the only part of any repository that can be written.
func (j *job) confine(ctx context.Context) (err error) {
	// Not repo.Open: its `git status` would run the repository's filters.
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
	if j.place, err = j.app.Place(j.project, j.task.ID, checkouts, j.level); err != nil {
		return err
	}
	others, err := j.tree.home.worktrees(ctx)
	policy := &j.place.Policy
	policy.ReadOnly = slices.Concat(policy.ReadOnly, slices.Collect(maps.Keys(others)), []string{j.tree.home.dir, j.app.Settings.DataDir, j.tree.root})
	policy.Writable = append(policy.Writable, j.tree.files())
	j.place.Dir = j.tree.dir()
	return err
}

func (j *job) setUp(ctx context.Context) (_ string, err error) {
	if j.prepared = j.parent; j.settings.Setup == "" {
		return "", errNoCommand
	}
	if err := j.shell(ctx, j.place, "the setup command", j.settings.Setup); err != nil {
		// No change has been made yet, so none is at fault.
		return "", errors.New(err.Error())
	}
	j.prepared, err = j.tree.snapshot(ctx)
	return "", err
}

func (j *job) edit(ctx context.Context) (string, error) {
	ctx, cancel := j.timeLimit(ctx)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	j.emit(store.Event{Kind: store.EventNotice, Text: app.CoderPaidBy(j.coder, j.coderStatus)})
	printed := 0
	closing, err := j.coder.Run(ctx, coder.Task{
		Prompt: j.prompt(), Place: j.place, Silence: j.app.Settings.Timeouts.Silence, CanEdit: true, Mask: j.session.Safe, Spend: j.session.SpendCoder,
		Emit: func(event store.Event) {
			if printed += len(event.Text); printed > maxAgentOutput {
				stop(fmt.Errorf("it printed more than %s", text.Size(maxAgentOutput)))
				return
			}
			j.emit(event)
		},
	})
	if err != nil {
		return "", fmt.Errorf("the coder did not finish: %w", err)
	}
	written, removed, err := j.tree.touched(ctx)
	if err != nil {
		return "", err
	}
	size, err := j.tree.size(written)
	if err != nil {
		return "", err
	}
	if count := len(written) + len(removed); count > MaxChangedFiles || size > MaxChangeSize {
		return "", rejectf("the change has %s of %s, and the limit is %d files of %s", text.Count(count, "file"), text.Size(size), MaxChangedFiles, text.Size(MaxChangeSize))
	}
	edited, err := j.tree.record(ctx, written, removed)
	if err != nil {
		return "", err
	}
	if j.edits, err = j.tree.edits(ctx, j.prepared, edited); err != nil {
		return "", err
	}
	if len(j.edits) == 0 {
		return "", rejectf("the coder changed no file that git tracks or would add; it said: %s", text.Head(text.Line(j.session.Safe(closing)), 300))
	}
	return text.Count(len(j.edits), "file") + " changed", j.logChange(ctx, edited)
}

func (j *job) logChange(ctx context.Context, edited string) error {
	for _, name := range paths(j.edits) {
		j.task.Files = append(j.task.Files, text.Line(j.session.Safe(name)))
	}
	diff, err := j.tree.diff(ctx, j.prepared, edited)
	if err != nil {
		return err
	}
	if diff = j.session.Safe(diff); len(diff) > MaxDiff {
		diff = text.Head(diff, MaxDiff) + "\nThe log keeps the first " + text.Size(MaxDiff) + " of a diff."
	}
	return j.app.Store.SaveFixDiff(j.task, diff)
}

func (j *job) checkChange(ctx context.Context) (string, error) {
	if err := checkPaths(j.edits, j.tree.home.prefix, j.settings.Allow); err != nil {
		return "", err
	}
	if err := checkSecrets(ctx, j.tree, j.edits, j.app.Masker(j.project)); err != nil {
		return "", err
	}
	bySetup, err := j.tree.edits(ctx, j.parent, j.prepared)
	if err != nil {
		return "", err
	}
	if both := shared(j.edits, paths(bySetup)); len(both) > 0 {
		return "", writtenBySetup(both)
	}
	j.candidate, err = j.tree.commit(ctx, j.parent, j.edits, j.commitMessage())
	return listed(j.task.Files), err
}

func writtenBySetup(names []string) error {
	return rejectf("the change is to %s, which the setup command writes; the fix belongs in its source", listed(names))
}

// gate tests the commit in a fresh checkout. Whatever else the coder left, in
// ignored files or in its scratch folder, is gone and cannot help it pass.
func (j *job) gate(ctx context.Context) (string, error) {
	scratch := j.app.ScratchDir(j.task.ID)
	if err := errors.Join(disk.RemoveTree(scratch), os.Mkdir(scratch, 0o700), disk.RemoveTree(j.place.Policy.RunDir),
		disk.RemoveTree(j.place.Policy.TempDir), j.tree.checkOut(ctx, j.candidate)); err != nil {
		return "", err
	}
	if j.settings.Setup != "" {
		if err := j.shell(ctx, j.place, "with the change, the setup command", j.settings.Setup); err != nil {
			return "", err
		}
		rewritten, err := j.rewritten(ctx)
		if err != nil {
			return "", err
		}
		if len(rewritten) > 0 {
			return "", writtenBySetup(rewritten)
		}
	}
	if err := j.shell(ctx, j.place, "the gate", j.settings.Gate); err != nil {
		return "", err
	}
	rewritten, err := j.rewritten(ctx)
	if len(rewritten) > 0 {
		j.session.Notice(fmt.Sprintf("The gate rewrote %s. The commit holds what the gate was given, without its edits.", listed(rewritten)))
	}
	return "", err
}

// rewritten lists the files of the change that no longer match the commit.
func (j *job) rewritten(ctx context.Context) ([]string, error) {
	written, removed, err := j.tree.touched(ctx)
	return shared(j.edits, append(written, removed...)), err
}

// commit logs the commit before it moves the branch, so that no kill can leave one without its log.
func (j *job) commit(ctx context.Context) (string, error) {
	if err := j.tree.deliver(ctx); err != nil {
		return "", err
	}
	logged := j.task
	logged.Commit = j.candidate
	if err := j.app.Store.UpdateFix(logged, store.FixRunning); err != nil {
		return "", err
	}
	if err := j.tree.home.advance(context.WithoutCancel(ctx), j.task.Tip, j.candidate); err != nil {
		return "", fmt.Errorf("cannot move %s, so nothing was committed: %w", j.task.Branch, err)
	}
	j.task = logged
	return fmt.Sprintf("%.10s on %s", j.task.Commit, j.task.Branch), nil
}

// publish runs the user's own command, unconfined and with the user's whole environment.
func (j *job) publish(ctx context.Context) (string, error) {
	if j.settings.Publish == "" {
		return "", errNoCommand
	}
	if err := j.tree.openToUser(ctx); err != nil {
		return "", err
	}
	place := coder.Place{Dir: j.tree.dir(), Policy: sandbox.Policy{Level: sandbox.None}, Env: slices.Concat(repo.Environment(), j.place.Env, []string{
		"PROCTOR_WORKTREE=" + j.tree.dir(), "PROCTOR_COMMIT=" + j.task.Commit, "PROCTOR_BRANCH=" + j.task.Branch,
		"PROCTOR_REPO=" + j.task.Repo, "PROCTOR_FINDING=" + j.task.Finding,
	})}
	err := j.shell(ctx, place, "the publish command", j.settings.Publish)
	j.task.Published = err == nil
	return "", err
}

func (j *job) timeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := j.app.Settings.Timeouts.Step
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %s (timeouts.step)", limit))
}

// shell runs one of the project's commands as a call in the transcript.
func (j *job) shell(ctx context.Context, place coder.Place, name, script string) error {
	ctx, cancel := j.timeLimit(ctx)
	defer cancel()
	j.calls++
	j.emit(store.Event{Kind: store.EventCall, Call: j.calls, Tool: store.ShellTool, Text: script})
	output := text.Capture{Limit: coder.MaxOutput}
	exit, err := coder.Shell(ctx, place, script, &output)
	result := store.Event{Kind: store.EventResult, Call: j.calls, Text: output.String(), Cut: output.Cut}
	if err != nil {
		j.emit(result)
		return fmt.Errorf("%s did not finish: %w", name, err)
	}
	result.Exit = &exit
	if result = j.emit(result); exit == 0 {
		return nil
	}
	return rejectf("%s", strings.TrimSuffix(fmt.Sprintf("%s exited with %d: %s", name, exit, text.Tail(text.Line(result.Text), 300)), ": "))
}
