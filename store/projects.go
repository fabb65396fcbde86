package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/disk"
)

// Projects returns every project, by name.
func (s *Store) Projects() ([]Project, error) {
	projects, err := viewValue(s, func(t txn) ([]Project, error) { return list[Project](t, projectBucket, "") })
	slices.SortFunc(projects, func(a, b Project) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	return projects, err
}

// Project finds a project by its id, or by its name in any letter case.
func (s *Store) Project(nameOrID string) (Project, error) {
	projects, err := s.Projects()
	if err != nil {
		return Project{}, err
	}
	if i := slices.IndexFunc(projects, func(p Project) bool { return p.ID == nameOrID }); i >= 0 {
		return projects[i], nil
	}
	if i := slices.IndexFunc(projects, func(p Project) bool { return strings.EqualFold(p.Name, nameOrID) }); i >= 0 {
		return projects[i], nil
	}
	return Project{}, userErrorf(ErrNotFound,
		"there is no project %q; `proctor project list` shows them, and `proctor project new` makes one", nameOrID)
}

// SaveProject adds or replaces a project. Names are unique. To change one, use UpdateProject.
func (s *Store) SaveProject(p Project) error {
	return s.update(func(t txn) error { return t.putProject(p) })
}

// UpdateProject changes a project in one transaction, so that no other change to it is lost. change must not
// use the store.
func (s *Store) UpdateProject(id string, change func(*Project) error) (Project, error) {
	return s.UpdateOrAddProject(Project{ID: id}, func(p *Project, isNew bool) error {
		if isNew {
			return userErrorf(ErrNotFound, "the project was deleted in the meantime")
		}
		return change(p)
	})
}

// UpdateOrAddProject is like UpdateProject, but starts from fresh if no project has its ID.
func (s *Store) UpdateOrAddProject(fresh Project, change func(p *Project, isNew bool) error) (p Project, err error) {
	err = s.update(func(t txn) error {
		found, err := t.get(projectBucket, fresh.ID, &p)
		if err != nil {
			return err
		}
		if !found {
			p = fresh
		}
		before, _ := json.Marshal(p) // Had it failed, so would putProject.
		if err := change(&p, !found); err != nil {
			return err
		}
		if after, _ := json.Marshal(p); found && bytes.Equal(before, after) {
			return errNothingToWrite
		}
		return t.putProject(p)
	})
	return p, err
}

func (t txn) putProject(p Project) error {
	p.File = nil
	others, err := list[Project](t, projectBucket, "")
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.ID != p.ID && strings.EqualFold(other.Name, p.Name) {
			return userErrorf(ErrConflict, "a project named %q exists; choose another name", other.Name)
		}
	}
	return t.put(projectBucket, p.ID, p)
}

// DeleteProject removes a project with its flow, runs, findings and clones.
// Local folders that it tests are not touched.
func (s *Store) DeleteProject(id string) error {
	err := s.update(func(t txn) error {
		runs, err := s.runs(t, RunFilter{ProjectID: id})
		if err != nil {
			return err
		}
		runs, err = s.withFlowRuns(t, runs)
		if err != nil {
			return err
		}
		for _, run := range runs {
			err = errors.Join(err, t.deleteRun(run))
		}
		for _, name := range projectBuckets {
			err = errors.Join(err, t.deletePrefix(name, id+"/"))
		}
		return errors.Join(err, t.deleteFindings(id), t.deletePrefix(projectBucket, id))
	})
	if err != nil {
		return err
	}
	return errors.Join(s.removeDeletedFiles(), disk.RemoveTree(s.ProjectWorkDir(id)), disk.RemoveTree(s.ProjectDir(id)))
}

// projectBuckets are those whose keys start with a project's id.
var projectBuckets = []bucket{
	revisionBucket, undoneBucket, chatBucket, ignoredBucket, fixBucket, fixQueueBucket, fixDiffBucket, seenPagesBucket,
}

// undoneBucket holds the highest revision number that each project has taken back.
const undoneBucket bucket = "undone" // project/

func (t txn) highestUndone(projectID string) (number int, err error) {
	_, err = t.get(undoneBucket, projectID+"/", &number)
	return number, err
}

func revisionKey(projectID string, number int) string {
	return fmt.Sprintf("%s/%08d", projectID, number)
}

func (t txn) newestRevisions(projectID string, limit int) (revisions []Revision, err error) {
	err = eachNewestFirst(t, revisionBucket, projectID+"/", func(r Revision) (bool, error) {
		revisions = append(revisions, r)
		return len(revisions) < limit, nil
	})
	return revisions, err
}

// Flow returns a project's present flow. With none yet, its Number is zero.
func (s *Store) Flow(projectID string) (Revision, error) {
	return viewValue(s, func(t txn) (Revision, error) {
		revisions, err := t.newestRevisions(projectID, 1)
		if len(revisions) == 0 {
			return Revision{}, err
		}
		return revisions[0], err
	})
}

// SaveFlow stores f as the revision after base. It refuses an invalid flow, and
// one whose base is no longer the present revision. A number that was undone is never used again.
func (s *Store) SaveFlow(projectID string, base int, f flow.Flow, summary string) (Revision, error) {
	if err := f.Validate(); err != nil {
		return Revision{}, err
	}
	next := Revision{Time: time.Now(), Summary: summary, Flow: f}
	err := s.update(func(t txn) error {
		newest, err := t.newestRevisions(projectID, 1)
		if err != nil {
			return err
		}
		if len(newest) > 0 && newest[0].Number != base {
			return userErrorf(ErrConflict,
				"the flow was changed elsewhere in the meantime; look at it and make the change again")
		}
		undone, err := t.highestUndone(projectID)
		if err != nil {
			return err
		}
		next.Number = max(base, undone) + 1
		return t.put(revisionBucket, revisionKey(projectID, next.Number), next)
	})
	return next, err
}

// CompareFlow gives the number of a project's present revision, and reports whether its flow is f.
func (s *Store) CompareFlow(projectID string, f flow.Flow) (number int, same bool, err error) {
	encoded, err := json.Marshal(f)
	if err != nil {
		return 0, false, err
	}
	// The stored flow is compared as it is, because a long one is slow to decode.
	type storedRevision struct {
		Number int             `json:"number"`
		Flow   json.RawMessage `json:"flow"`
	}
	err = s.view(func(t txn) error {
		return eachNewestFirst(t, revisionBucket, projectID+"/", func(newest storedRevision) (bool, error) {
			number = newest.Number
			same = bytes.Equal(newest.Flow, encoded)
			return false, nil
		})
	})
	return number, same, err
}

// UndoFlow takes back the newest revision, and returns it with the one now in force.
func (s *Store) UndoFlow(projectID string) (undone, present Revision, err error) {
	err = s.update(func(t txn) error {
		newest, err := t.newestRevisions(projectID, 2)
		if err != nil {
			return err
		}
		if len(newest) < 2 {
			return userErrorf(ErrNotFound, "there is nothing to undo: the flow has no earlier revision")
		}
		undone, present = newest[0], newest[1]
		highest, err := t.highestUndone(projectID)
		return errors.Join(err, t.put(undoneBucket, projectID+"/", max(highest, undone.Number)),
			t.deletePrefix(revisionBucket, revisionKey(projectID, undone.Number)))
	})
	return undone, present, err
}

// Chat returns a project's flow-editing chat, oldest first.
func (s *Store) Chat(projectID string) ([]ChatEntry, error) {
	return viewValue(s, func(t txn) ([]ChatEntry, error) { return list[ChatEntry](t, chatBucket, projectID+"/") })
}

// AddChat appends to a project's chat.
func (s *Store) AddChat(projectID string, entry ChatEntry) error {
	return s.update(func(t txn) error {
		return t.put(chatBucket, fmt.Sprintf("%s/%020d", projectID, entry.Time.UnixNano()), entry)
	})
}
