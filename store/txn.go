package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// bucket names a table of JSON values. Keys are parts joined by slashes, with
// numbers padded so that they sort.
type bucket string

const (
	metaBucket        bucket = "meta"
	projectBucket     bucket = "projects"     // project
	revisionBucket    bucket = "revisions"    // project/number
	chatBucket        bucket = "chat"         // project/time
	findingBucket     bucket = "findings"     // project/finding
	runBucket         bucket = "runs"         // run
	timelineBucket    bucket = "timeline"     // scope/time/run, where scope is a project or "all"
	liveBucket        bucket = "live"         // run
	detailBucket      bucket = "details"      // run, and run/flow
	stepBucket        bucket = "steps"        // run/number/visit
	runFindingsBucket bucket = "run_findings" // run/finding
)

// flowKey follows a run's id in detailBucket. Format 1 kept the flow inside the detail.
const flowKey = "/flow"

var errUnreadable = errors.New("unreadable record")

// txn is a transaction. The zero txn reads an empty store.
type txn struct{ tx *bolt.Tx }

func (t txn) bucket(name bucket) *bolt.Bucket {
	if t.tx == nil {
		return nil
	}
	return t.tx.Bucket([]byte(name))
}

func decode(name bucket, value []byte, into any) error {
	if err := json.Unmarshal(value, into); err != nil {
		return fmt.Errorf("%w in %s: %w", errUnreadable, name, err)
	}
	return nil
}

func (t txn) get(name bucket, key string, into any) (found bool, err error) {
	b := t.bucket(name)
	if b == nil {
		return false, nil
	}
	value := b.Get([]byte(key))
	if value == nil {
		return false, nil
	}
	return true, decode(name, value, into)
}

func (t txn) put(name bucket, key string, value any) error {
	b, err := t.tx.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Put([]byte(key), encoded)
}

// remove deletes every key that starts with prefix.
func (t txn) remove(name bucket, prefix string) error {
	b := t.bucket(name)
	if b == nil {
		return nil
	}
	var keys [][]byte
	c := b.Cursor()
	for key, _ := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, _ = c.Next() {
		keys = append(keys, bytes.Clone(key))
	}
	for _, key := range keys {
		if err := b.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// list returns the values whose keys start with prefix, in key order.
func list[T any](t txn, name bucket, prefix string) ([]T, error) {
	b := t.bucket(name)
	if b == nil {
		return []T{}, nil
	}
	c := b.Cursor()
	var raws [][]byte
	for key, raw := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, raw = c.Next() {
		raws = append(raws, raw)
	}
	values := make([]T, len(raws))
	for i, raw := range raws {
		if err := decode(name, raw, &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// backwards visits the values under prefix from the last key, while visit asks for more.
func backwards[T any](t txn, name bucket, prefix string, visit func(T) (more bool, err error)) error {
	b := t.bucket(name)
	if b == nil {
		return nil
	}
	c := b.Cursor()
	newest := c.Prev
	if beyond, _ := c.Seek([]byte(prefix + "\xff")); beyond == nil {
		newest = c.Last
	}
	for key, raw := newest(); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, raw = c.Prev() {
		var value T
		if err := decode(name, raw, &value); err != nil {
			return err
		}
		if more, err := visit(value); err != nil || !more {
			return err
		}
	}
	return nil
}

// fetch is view for a read that returns one value.
func fetch[T any](s *Store, read func(txn) (T, error)) (value T, err error) {
	err = s.view(func(t txn) error {
		value, err = read(t)
		return err
	})
	return value, err
}
