package store

import (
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
	projects, err := fetch(s, func(t txn) ([]Project, error) { return list[Project](t, projectBucket, "") })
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
	return Project{}, refuse(ErrNotFound, "there is no project %q; `proctor project list` shows them", nameOrID)
}

// SaveProject adds or replaces a project. Names are unique.
func (s *Store) SaveProject(p Project) error {
	p.File = nil
	return s.update(func(t txn) error {
		others, err := list[Project](t, projectBucket, "")
		if err != nil {
			return err
		}
		for _, other := range others {
			if other.ID != p.ID && strings.EqualFold(other.Name, p.Name) {
				return refuse(ErrConflict, "a project named %q exists; choose another name", other.Name)
			}
		}
		return t.put(projectBucket, p.ID, p)
	})
}

// DeleteProject removes a project with its flow, runs, findings and clones.
// Local folders that it tests are not touched.
func (s *Store) DeleteProject(id string) error {
	var runs []Run
	err := s.update(func(t txn) (err error) {
		if runs, err = s.runs(t, RunFilter{ProjectID: id}); err != nil {
			return err
		}
		if runs, err = s.withParts(t, runs); err != nil {
			return err
		}
		for _, run := range runs {
			err = errors.Join(err, t.deleteRun(run))
		}
		for _, name := range projectBuckets {
			err = errors.Join(err, t.remove(name, id+"/"))
		}
		return errors.Join(err, t.remove(projectBucket, id))
	})
	if err != nil {
		return err
	}
	return errors.Join(s.removeRunFiles(runs), disk.RemoveTree(s.ProjectWorkDir(id)), disk.RemoveTree(s.ProjectDir(id)))
}

// projectBuckets are those whose keys start with a project's id.
var projectBuckets = []bucket{revisionBucket, chatBucket, findingBucket, fixBucket, fixQueueBucket, fixDiffBucket}

func revisionKey(projectID string, number int) string {
	return fmt.Sprintf("%s/%08d", projectID, number)
}

func (t txn) newestRevisions(projectID string, limit int) (revisions []Revision, err error) {
	err = backwards(t, revisionBucket, projectID+"/", func(r Revision) (bool, error) {
		revisions = append(revisions, r)
		return len(revisions) < limit, nil
	})
	return revisions, err
}

// Flow returns a project's present flow. With none yet, its Number is zero.
func (s *Store) Flow(projectID string) (Revision, error) {
	return fetch(s, func(t txn) (Revision, error) {
		revisions, err := t.newestRevisions(projectID, 1)
		if len(revisions) == 0 {
			return Revision{}, err
		}
		return revisions[0], err
	})
}

// SaveFlow stores f as the revision after base. It refuses an invalid flow, and
// one whose base is no longer the present revision.
func (s *Store) SaveFlow(projectID string, base int, f flow.Flow, summary string) (Revision, error) {
	if err := f.Validate(); err != nil {
		return Revision{}, err
	}
	next := Revision{Number: base + 1, Time: time.Now(), Summary: summary, Flow: f}
	return next, s.update(func(t txn) error {
		newest, err := t.newestRevisions(projectID, 1)
		if err != nil {
			return err
		}
		if len(newest) > 0 && newest[0].Number != base {
			return refuse(ErrConflict, "the flow was changed elsewhere in the meantime; look at it and make the change again")
		}
		return t.put(revisionBucket, revisionKey(projectID, next.Number), next)
	})
}

// UndoFlow takes back the newest revision, and returns it with the one now in force.
func (s *Store) UndoFlow(projectID string) (undone, present Revision, err error) {
	err = s.update(func(t txn) error {
		newest, err := t.newestRevisions(projectID, 2)
		if err != nil {
			return err
		}
		if len(newest) < 2 {
			return refuse(ErrNotFound, "there is nothing to undo: the flow has no earlier revision")
		}
		undone, present = newest[0], newest[1]
		return t.remove(revisionBucket, revisionKey(projectID, undone.Number))
	})
	return undone, present, err
}

// Chat returns a project's flow-editing chat, oldest first.
func (s *Store) Chat(projectID string) ([]ChatEntry, error) {
	return fetch(s, func(t txn) ([]ChatEntry, error) { return list[ChatEntry](t, chatBucket, projectID+"/") })
}

// AddChat appends to a project's chat.
func (s *Store) AddChat(projectID string, entry ChatEntry) error {
	return s.update(func(t txn) error {
		return t.put(chatBucket, fmt.Sprintf("%s/%020d", projectID, entry.Time.UnixNano()), entry)
	})
}
