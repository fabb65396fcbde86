package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	fixBucket      bucket = "fixes"     // project/task
	fixQueueBucket bucket = "fix_queue" // project/task, while it is waiting or running
	fixDiffBucket  bucket = "fix_diffs" // project/task
)

// Fixes returns a project's tasks, oldest first. An empty projectID means every project.
func (s *Store) Fixes(projectID string) ([]FixTask, error) {
	return viewValue(s, func(t txn) ([]FixTask, error) { return t.fixes(projectID) })
}

func (t txn) fixes(projectID string) ([]FixTask, error) {
	tasks, err := list[FixTask](t, fixBucket, projectID)
	sortFixes(tasks)
	return tasks, err
}

func sortFixes(tasks []FixTask) {
	slices.SortFunc(tasks, func(a, b FixTask) int {
		return cmp.Or(cmp.Compare(a.ProjectID, b.ProjectID), a.Number-b.Number)
	})
}

// FixQueue is like Fixes, but returns only the tasks that are waiting or running.
func (s *Store) FixQueue(projectID string) ([]FixTask, error) {
	return viewValue(s, func(t txn) ([]FixTask, error) {
		keys, err := list[string](t, fixQueueBucket, projectID)
		tasks := make([]FixTask, len(keys))
		for i, key := range keys {
			if _, err := t.get(fixBucket, key, &tasks[i]); err != nil {
				return nil, err
			}
		}
		sortFixes(tasks)
		return tasks, err
	})
}

// Fix finds a task by a prefix of its id, or by "last".
func (s *Store) Fix(ref string) (FixTask, error) {
	tasks, err := s.Fixes("")
	if err != nil {
		return FixTask{}, err
	}
	prefix := strings.ToLower(ref)
	if prefix == "last" && len(tasks) > 0 {
		return slices.MaxFunc(tasks, func(a, b FixTask) int {
			return cmp.Or(a.Queued.Compare(b.Queued), a.Number-b.Number)
		}), nil
	}
	tasks = slices.DeleteFunc(tasks, func(task FixTask) bool {
		return prefix == "" || !strings.HasPrefix(task.ID, prefix)
	})
	switch len(tasks) {
	case 0:
		return FixTask{}, userErrorf(ErrNotFound, "there is no fix %q; `proctor fix list` shows them", ref)
	case 1:
		return tasks[0], nil
	}
	return FixTask{}, userErrorf(ErrAmbiguous, "%d fixes start with %q; give more of the id", len(tasks), ref)
}

// QueueFixes appends the tasks that choose returns, and marks their findings.
// choose sees the project's earlier tasks in the same transaction, so that two
// processes cannot queue one problem; it must not use the store.
func (s *Store) QueueFixes(
	projectID string, choose func(earlier []FixTask) ([]FixTask, error),
) (tasks []FixTask, err error) {
	err = s.update(func(t txn) error {
		earlier, err := t.fixes(projectID)
		if err != nil {
			return err
		}
		tasks, err = choose(earlier)
		if err != nil {
			return err
		}
		for i := range tasks {
			tasks[i].Number = len(earlier) + i + 1
			tasks[i].Queued = time.Now()
			if err := t.putFix(tasks[i]); err != nil {
				return err
			}
		}
		return t.setTaskFindingsStatus(tasks, FindingOpen, FindingFixQueued)
	})
	return tasks, err
}

// UpdateFix stores a task whose stored state is still was; otherwise the error
// is ErrConflict. A task that ends with no commit opens its findings again.
func (s *Store) UpdateFix(task FixTask, was FixState) error {
	return s.update(func(t txn) error {
		var stored FixTask
		if _, err := t.get(fixBucket, task.key(), &stored); err != nil {
			return err
		}
		if stored.State != was {
			return userErrorf(ErrConflict, "fix %s is %s", task.ID, cmp.Or(stored.State, "deleted"))
		}
		if task.State.Active() || task.State == FixCommitted {
			return t.putFix(task)
		}
		return errors.Join(t.putFix(task), t.setTaskFindingsStatus([]FixTask{task}, FindingFixQueued, FindingOpen))
	})
}

func (t txn) putFix(task FixTask) error {
	if task.State.Active() {
		return errors.Join(t.put(fixBucket, task.key(), task), t.put(fixQueueBucket, task.key(), task.key()))
	}
	return errors.Join(t.put(fixBucket, task.key(), task), t.deletePrefix(fixQueueBucket, task.key()))
}

// setTaskFindingsStatus changes the status of the findings of one project's tasks.
func (t txn) setTaskFindingsStatus(tasks []FixTask, from, to FindingStatus) error {
	if len(tasks) == 0 {
		return nil
	}
	findings, err := t.findingsWhere(FindingFilter{ProjectID: tasks[0].ProjectID, Statuses: []FindingStatus{from}},
		func(f *Finding) bool {
			return slices.ContainsFunc(tasks, func(task FixTask) bool { return task.Problem == f.problemKey() })
		})
	for i := range findings {
		findings[i].Status = to
	}
	return errors.Join(err, t.putFindings(findings))
}

// FixFindings returns the findings of a task's problem that are still unresolved.
func (s *Store) FixFindings(task FixTask) ([]Finding, error) {
	unresolved := FindingFilter{ProjectID: task.ProjectID, Statuses: []FindingStatus{FindingOpen, FindingFixQueued}}
	return viewValue(s, func(t txn) ([]Finding, error) {
		return t.findingsWhere(unresolved, func(f *Finding) bool { return f.problemKey() == task.Problem })
	})
}

// SaveFixDiff keeps the change that a task made, whether or not it was committed.
func (s *Store) SaveFixDiff(task FixTask, diff string) error {
	return s.update(func(t txn) error { return t.put(fixDiffBucket, task.key(), diff) })
}

// FixDiff returns what SaveFixDiff kept, if anything.
func (s *Store) FixDiff(task FixTask) (string, error) {
	return viewValue(s, func(t txn) (diff string, err error) {
		_, err = t.get(fixDiffBucket, task.key(), &diff)
		return diff, err
	})
}

// newestFixes returns the newest task of each problem, if it ended before run
// began: a run that was already going may have looked before the fix was out.
func (t txn) newestFixes(run Run) (map[string]FixTask, error) {
	tasks, err := t.fixes(run.ProjectID + "/")
	newest := map[string]FixTask{}
	for _, task := range tasks {
		delete(newest, task.Problem)
		if !task.State.Active() && task.Ended.Before(run.Started) {
			newest[task.Problem] = task
		}
	}
	return newest, err
}

// reopenFixes marks a committed fix as reopened if run has seen its problem again.
func (t txn) reopenFixes(run Run, seen []Finding) error {
	newest, err := t.newestFixes(run)
	var reopened []FixTask
	for _, f := range seen {
		if task := newest[f.problemKey()]; task.State == FixCommitted {
			task.State = FixReopened
			task.Reason = fmt.Sprintf("run %s still saw the problem", run.ID)
			if !task.Published {
				task.Reason += "; the commit has not been published"
			}
			delete(newest, task.Problem)
			reopened = append(reopened, task)
			err = errors.Join(err, t.putFix(task))
		}
	}
	return errors.Join(err, t.setTaskFindingsStatus(reopened, FindingFixQueued, FindingOpen))
}

// confirmFixes marks a fix as confirmed once all the findings of its problem are fixed.
func (t txn) confirmFixes(run Run) error {
	newest, err := t.newestFixes(run)
	for problem, task := range newest {
		if task.State != FixCommitted && task.State != FixReopened {
			delete(newest, problem)
		}
	}
	if len(newest) == 0 || err != nil {
		return err
	}
	allFixed := map[string]bool{}
	err = t.eachFinding(FindingFilter{ProjectID: run.ProjectID, Kind: run.Kind}, func(f Finding) {
		if f.Status != FindingFixed {
			delete(newest, f.problemKey())
		} else if _, isCandidate := newest[f.problemKey()]; isCandidate {
			allFixed[f.problemKey()] = true
		}
	})
	maps.DeleteFunc(newest, func(problem string, _ FixTask) bool { return !allFixed[problem] })
	for _, task := range newest {
		task.State = FixConfirmed
		task.Reason = fmt.Sprintf("run %s no longer saw the problem", run.ID)
		err = errors.Join(err, t.putFix(task))
	}
	return err
}
