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

func filled(fields ...Field) []Field {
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

// Outcome says in one line where a task stands, beyond its state.
func Outcome(task store.FixTask) string {
	switch {
	case task.Reason != "" || task.State != store.FixCommitted:
		return task.Reason
	case task.Published:
		return "published; the next run confirms or reopens it"
	}
	return "not published; merge or deploy " + task.Branch
}

// Describe gives a task's log.
func Describe(task store.FixTask) []Field {
	by, commit := "by hand", ""
	if task.Auto {
		by = "by auto-fix"
	}
	if task.Commit != "" {
		commit = fmt.Sprintf("%.12s on %s in %s", task.Commit, task.Branch, task.Repo)
	}
	return filled(
		Field{"Finding", task.Finding + " " + text.Line(task.Title)},
		Field{"Queued", task.Queued.Local().Format("2006-01-02 15:04") + " " + by},
		Field{"Instructions", task.Instructions},
		Field{"State", strings.TrimSuffix(string(task.State)+": "+Outcome(task), ": ")},
		Field{"Commit", commit},
		Field{"Files", listed(task.Files)},
	)
}

// RevertAdvice introduces the commands from Revert.
const RevertAdvice = "To revert it on the fix branch, run this and publish again:"

// Revert returns the shell commands that take a task's commit back without
// touching a working tree of the user's; "" if it made no commit.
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
	source, branch := "none", s.Branch
	if r, err := repository(p, s); err == nil {
		source = r.Name + ": " + repo.Spec(r)
	}
	if s.Base != "" {
		branch += ", which follows " + s.Base
	}
	auto, err := AutoStatus(a, p)
	return filled(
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
	if paused(tasks, Settings(p)) {
		return "stopped, as " + pauseReason(p), err
	}
	return "on, for a11y and internal link findings", err
}
