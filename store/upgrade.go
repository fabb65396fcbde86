package store

import (
	"cmp"
	"errors"
	"maps"
	"slices"
)

// Formats 1 and 2 kept a whole record for each finding, and another for each run that saw it.
// The first write moves the former into blocks. The latter are read until their runs are deleted.
const (
	oldFindingBucket     bucket = "findings"     // project/finding
	oldRunFindingsBucket bucket = "run_findings" // run/finding
)

// isCurrentFormat is false for a store of an older format that has not been written to yet.
func (t txn) isCurrentFormat() bool {
	var stored int
	_, _ = t.get(metaBucket, "format", &stored) // checkFormat has read it.
	return stored == formatVersion
}

// upgrade is part of the first write, so a store is wholly in one format or the other.
func (t txn) upgrade() error {
	if err := cmp.Or(t.upgradeFindings(), t.upgradeTimeline()); err != nil {
		return err
	}
	return t.put(metaBucket, "format", formatVersion)
}

func (t txn) upgradeFindings() error {
	if t.bucket(oldFindingBucket) == nil {
		return nil
	}
	err := t.writeFindings(func(w *findingWriter) error {
		return each(t, oldFindingBucket, "", func(f Finding) error { return errors.Join(w.put(f), t.rememberIgnored(&f)) })
	})
	if err != nil {
		return err
	}
	return t.tx.DeleteBucket([]byte(oldFindingBucket))
}

// upgradeTimeline adds the lists of each project's runs of one kind.
func (t txn) upgradeTimeline() error {
	missing := map[string]string{}
	err := each(t, runBucket, "", func(run Run) error {
		for _, key := range timelineKeys(run) {
			if !t.has(timelineBucket, key) {
				missing[key] = run.ID
			}
		}
		return nil
	})
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		err = cmp.Or(err, t.put(timelineBucket, key, missing[key]))
	}
	return err
}

func (t txn) eachOldFinding(projectID string, visit func(Finding)) error {
	return each(t, oldFindingBucket, projectID, func(f Finding) error {
		visit(f)
		return nil
	})
}
