package fixer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Field is one labelled line for a person to read.
type Field struct{ Name, Value string }

// nonEmptyFields returns the fields that have a value, with control characters removed.
func nonEmptyFields(fields ...Field) []Field {
	for i := range fields {
		fields[i].Value = text.Clean(fields[i].Value)
	}
	return slices.DeleteFunc(fields, func(f Field) bool { return f.Value == "" })
}

// List returns a project's tasks, newest first. An empty projectID means every project.
func List(a *app.App, projectID string) ([]store.FixTask, error) {
	tasks, err := a.Store.Fixes(projectID)
	slices.SortFunc(tasks, func(a, b store.FixTask) int { return cmp.Or(b.Queued.Compare(a.Queued), b.Number-a.Number) })
	return tasks, err
}

// Outcome explains a task's state in one line: why it ended, or what is left to do with its commit.
func Outcome(task store.FixTask) string {
	switch {
	case task.Reason != "" || task.State != store.FixCommitted:
		return task.Reason
	case task.Published:
		return "published; the next run confirms or reopens it"
	}
	return "not published; merge or deploy " + task.Branch
}

// Describe returns a task's record as labelled lines.
func Describe(task store.FixTask) []Field {
	by := "by hand"
	if task.Auto {
		by = "by auto-fix"
	}
	commit := ""
	if task.Commit != "" {
		commit = fmt.Sprintf("%.12s on %s in %s", task.Commit, task.Branch, task.Repo)
	}
	return nonEmptyFields(
		Field{"Finding", task.Finding + " " + text.Line(task.Title)},
		Field{"Queued", task.Queued.Local().Format("2006-01-02 15:04") + " " + by},
		Field{"Instructions", task.Instructions},
		Field{"State", strings.TrimSuffix(string(task.State)+": "+Outcome(task), ": ")},
		Field{"Commit", commit},
		Field{"Files", joinFirstFew(task.Files)},
	)
}

// RevertAdvice introduces the commands from Revert.
const RevertAdvice = "To revert it on the fix branch, run this and publish again:"

// Revert returns the shell commands that revert a task's commit without touching any of the user's working trees.
// It returns "" if the task made no commit.
func Revert(task store.FixTask) string {
	if task.Commit == "" {
		return ""
	}
	return fmt.Sprintf(`dir=$(mktemp -d) &&
git -C %s worktree add "$dir" %s &&
git -C "$dir" revert --no-edit %.12s &&
git -C "$dir" worktree remove .`, text.ShellWord(task.Repo), text.ShellWord(task.Branch), task.Commit)
}

// DescribeSettings gives a project's fix settings as they take effect.
func DescribeSettings(a *app.App, p store.Project) ([]Field, error) {
	s := Settings(p)
	source := "none"
	if r, err := chooseRepo(p, s); err == nil {
		source = r.Name + ": " + repo.Spec(r)
	}
	branch := s.Branch
	if s.Base != "" {
		branch += ", which follows " + s.Base
	}
	auto, err := AutoStatus(a, p)
	return nonEmptyFields(
		Field{"Repository", source},
		Field{"Allowed", cmp.Or(strings.Join(s.Allow, ", "), "nothing")},
		Field{"Setup", cmp.Or(s.Setup, "none")},
		Field{"Gate", cmp.Or(s.Gate, "none")},
		Field{"Branch", branch},
		Field{"Publish", cmp.Or(s.Publish, "none")},
		Field{"Auto-fix", auto},
	), err
}

// AutoStatus says whether site checks queue fixes by themselves.
func AutoStatus(a *app.App, p store.Project) (string, error) {
	switch {
	case Settings(p).AutoOff:
		return "off", nil
	case Ready(p) != nil:
		return "off until there are a gate and allowed paths", nil
	}
	tasks, err := a.Store.Fixes(p.ID)
	if isPaused(tasks, Settings(p)) {
		return "stopped, as " + pauseReason(p), err
	}
	return "on, for a11y and internal link findings", err
}
