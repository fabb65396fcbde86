package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/proctor-qa/proctor/internal/disk"
)

// deletedBucket lists the runs whose records have been deleted, until their files have been removed too.
const deletedBucket bucket = "deleted" // run

// deleteBatchSize keeps each transaction of a prune short, since others wait for it.
const deleteBatchSize = 200

// Surplus picks from runs, which are newest first, the finished ones that began
// before cutoff and are not among the newest keep of their project and kind.
// It leaves out a run that a running one is resuming or tearing down, since that needs its files.
func Surplus(runs []Run, keep int, cutoff time.Time) (old []Run) {
	inUse := map[string]bool{}
	for _, run := range runs {
		if run.Status == Running {
			inUse[run.ID] = true
			inUse[cmp.Or(run.ResumedFrom, run.TeardownOf)] = true
		}
	}
	counts := map[string]int{}
	for _, run := range runs {
		scope := kindScope(run.ProjectID, run.Kind)
		counts[scope]++
		if counts[scope] > keep && !inUse[run.ID] && run.Started.Before(cutoff) {
			old = append(old, run)
		}
	}
	return old
}

// DeleteRuns removes finished runs with their files. Their findings stay with the project.
// After a kill each run is whole or gone, and the next call removes the files that were left.
func (s *Store) DeleteRuns(runs []Run) error {
	if i := slices.IndexFunc(runs, func(run Run) bool { return run.Status == Running }); i >= 0 {
		return stillRunningError(runs[i])
	}
	for batch := range slices.Chunk(runs, deleteBatchSize) {
		batch, err := viewValue(s, func(t txn) ([]Run, error) { return s.withFlowRuns(t, batch) })
		if err != nil {
			return err
		}
		deleteRecords := func(t txn) (err error) {
			for _, run := range batch {
				err = errors.Join(err, t.deleteRun(run))
			}
			return err
		}
		// On a full disk the files must go first, to make the room that the transaction needs.
		if err = s.update(deleteRecords); diskIsFull(err) {
			for _, run := range batch {
				_ = s.removeRunFiles(run.ID) // They are tried again below.
			}
			err = s.update(deleteRecords)
		}
		if err != nil {
			return err
		}
	}
	return s.removeDeletedFiles()
}

func stillRunningError(run Run) error {
	return userErrorf(ErrConflict,
		"run %s is still going; wait for it, or stop it with `proctor run cancel %[1]s`", run.ID)
}

// withFlowRuns returns runs, followed by the runs of the flows of each suite among them.
func (s *Store) withFlowRuns(t txn, runs []Run) ([]Run, error) {
	all := slices.Clone(runs)
	for _, suite := range runs {
		if suite.Kind != KindSuite {
			continue
		}
		steps, err := s.steps(t, suite)
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			for _, id := range step.Runs {
				var part Run
				if found, _ := t.get(runBucket, id, &part); found && suite.Status != Running {
					all = append(all, s.withLiveness(part))
				}
			}
		}
	}
	return all, nil
}

func (t txn) deleteRun(run Run) error {
	if run.Status == Running {
		return stillRunningError(run)
	}
	err := t.put(deletedBucket, run.ID, run.ID)
	for _, key := range timelineKeys(run) {
		err = errors.Join(err, t.delete(timelineBucket, key))
	}
	for _, name := range []bucket{runBucket, liveBucket, detailBucket, stepBucket, sightingBucket, oldRunFindingsBucket} {
		err = errors.Join(err, t.delete(name, run.ID), t.deletePrefix(name, run.ID+"/"))
	}
	return err
}

func (s *Store) removeDeletedFiles() error {
	ids, err := viewValue(s, func(t txn) ([]string, error) { return list[string](t, deletedBucket, "") })
	if len(ids) == 0 {
		return err
	}
	for _, id := range ids {
		err = errors.Join(err, s.removeRunFiles(id))
	}
	// Files that cannot be removed are reported once, so that they do not fail every later prune.
	return errors.Join(err, s.update(func(t txn) (err error) {
		for _, id := range ids {
			err = errors.Join(err, t.delete(deletedBucket, id))
		}
		return err
	}))
}

func (s *Store) removeRunFiles(runID string) error {
	return errors.Join(s.removeArtifacts(runID), disk.RemoveTree(s.RunDir(runID)), disk.RemoveTree(s.RunWorkDir(runID)))
}

// PruneFindings forgets a project's fixed findings that no run shows any more, and returns how many there were.
// Those that are open or ignored always stay. An empty projectID means every project.
func (s *Store) PruneFindings(projectID string) (count int, err error) {
	if s.size() == 0 {
		return 0, nil
	}
	prefixes := []string{""}
	if projectID != "" {
		prefixes = []string{fmt.Sprintf("%s/%s/", projectID, FindingFixed), fmt.Sprintf("%s/%s/", projectID, noStatus)}
	}
	err = s.update(func(t txn) error {
		numbers, err := t.blockNumbers(prefixes...)
		if len(numbers) == 0 {
			return err
		}
		shown, err := t.shownByRuns()
		if err != nil {
			return err
		}
		isForgettable := func(p position, s findingState) bool {
			// A run of an older format shows its findings without referring to them.
			return s.Status == FindingFixed &&
				(shown[p.Block] == nil || !shown[p.Block][p.Index]) && !t.has(runBucket, s.LastRun)
		}
		count, err = t.removeFindings(numbers, isForgettable, func(number uint64) bool { return shown[number] != nil })
		return err
	})
	return count, err
}

// shownByRuns marks, for each block, the findings that some run refers to.
func (t txn) shownByRuns() (map[uint64]*[blockSize]bool, error) {
	shown := map[uint64]*[blockSize]bool{}
	return shown, each(t, sightingBucket, "", func(all []stateGroup) error {
		for _, m := range all {
			if shown[m.Block] == nil {
				shown[m.Block] = new([blockSize]bool)
			}
			for _, i := range m.Indexes {
				shown[m.Block][i] = true
			}
		}
		return nil
	})
}

// removeFindings removes from the blocks the findings that shouldRemove chooses, and returns how many there were. A
// block that is left empty is deleted, unless a run refers to it.
func (t txn) removeFindings(
	numbers []uint64, shouldRemove func(position, findingState) bool, isReferenced func(block uint64) bool,
) (count int, err error) {
	reader := findingReader{t: t}
	err = t.writeFindings(func(w *findingWriter) (err error) {
		for _, number := range numbers {
			b, openErr := w.open(number)
			if openErr != nil {
				return openErr
			}
			removed := maps.Clone(b.states)
			maps.DeleteFunc(removed, func(p position, s findingState) bool { return !shouldRemove(p, s) })
			maps.DeleteFunc(b.states, shouldRemove)
			count += len(removed)
			readErr := reader.each(groupByState(removed), func(f Finding) {
				err = cmp.Or(err, t.delete(indexBucket, indexKey(&f)))
			})
			if len(b.states) == 0 && !isReferenced(number) {
				err = cmp.Or(err, t.deleteBlock(b))
			} else if len(removed) > 0 {
				err = cmp.Or(err, w.writeBlock(b))
			}
			delete(w.blocks, number)
			if readErr != nil || err != nil {
				return cmp.Or(readErr, err)
			}
		}
		return nil
	})
	return count, err
}

func (t txn) deleteBlock(b *openBlock) error {
	err := errors.Join(t.delete(textBucket, blockKey(b.number)), t.delete(stateBucket, blockKey(b.number)))
	for _, key := range b.storedListKeys {
		err = errors.Join(err, t.delete(listBucket, key))
	}
	return err
}

func (t txn) deleteFindings(projectID string) error {
	numbers, err := t.blockNumbers(projectID + "/")
	if err == nil {
		_, err = t.removeFindings(numbers, func(position, findingState) bool {
			return true
		}, func(uint64) bool { return false })
	}
	return err
}

// Compact rewrites the database without its unused space, if that is over a quarter of it, and returns
// the bytes that this freed. The copy replaces the file only when it is whole and on disk, and under the
// lock that every transaction takes before it opens the file. So neither a kill nor another process sees half of it.
func (s *Store) Compact() (freed int64, err error) {
	const minFreed = 128 << 10
	err = s.view(func(t txn) error {
		if t.tx == nil {
			return nil
		}
		path, err := filepath.EvalSymlinks(s.dbPath())
		if err != nil {
			return s.withRemedy(err)
		}
		temporary := disk.TemporaryName(path)
		_ = os.Remove(temporary) // A kill may have left one.
		before := s.size()
		if unused := before - t.bytesInUse(); unused < max(before/4, minFreed) {
			return nil
		}
		if err := copyDatabase(t.tx.DB(), temporary); err != nil {
			_ = os.Remove(temporary)
			return s.withRemedy(err)
		}
		err = disk.MoveInto(path, temporary)
		freed = max(0, before-s.size())
		return s.withRemedy(err)
	})
	return freed, err
}

func (t txn) bytesInUse() (used int64) {
	_ = t.tx.ForEach(func(_ []byte, b *bolt.Bucket) error {
		stats := b.Stats()
		used += int64(stats.BranchInuse + stats.LeafInuse + stats.InlineBucketInuse)
		return nil
	})
	return used
}

// copyDatabase keeps the file's owner and mode, so that a prune by root does not lock its user out.
func copyDatabase(from *bolt.DB, path string) error {
	const maxTxSize = 16 << 20
	original, err := os.Stat(from.Path())
	if err != nil {
		return err
	}
	to, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, NoStatistics: true, InitialMmapSize: mapSize})
	if err != nil {
		return err
	}
	to.AllocSize = allocSize
	if err := errors.Join(bolt.Compact(to, from, maxTxSize), to.Sync(), to.Close()); err != nil {
		return err
	}
	owner := original.Sys().(*syscall.Stat_t)
	return errors.Join(os.Chown(path, int(owner.Uid), -1), os.Chmod(path, original.Mode()))
}
