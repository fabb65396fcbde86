package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// bucket names a table of JSON values, some of them gzipped. Keys are parts joined by slashes, with
// numbers padded so that they sort.
type bucket string

const (
	metaBucket     bucket = "meta"
	projectBucket  bucket = "projects"  // project
	revisionBucket bucket = "revisions" // project/number
	chatBucket     bucket = "chat"      // project/time
	runBucket      bucket = "runs"      // run
	timelineBucket bucket = "timeline"  // scope/time/run, where scope is "all", a project, one of its kinds or a series
	liveBucket     bucket = "live"      // run
	detailBucket   bucket = "details"   // run, and run/flow
	stepBucket     bucket = "steps"     // run/number/visit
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
	value, err := decompress(value)
	if err == nil {
		err = json.Unmarshal(value, into)
	}
	if err != nil {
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

// getRequired is like get, for a record that another one refers to. If it is missing, the store is damaged.
func (t txn) getRequired(name bucket, key string, into any) error {
	found, err := t.get(name, key, into)
	if !found {
		return fmt.Errorf("%w in %s: %s is missing", errUnreadable, name, key)
	}
	return err
}

func (t txn) has(name bucket, key string) bool {
	b := t.bucket(name)
	return b != nil && b.Get([]byte(key)) != nil
}

func (t txn) put(name bucket, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return t.putBytes(name, key, encoded)
}

// putCompressed is like put, for a value that may be long and repetitive.
func (t txn) putCompressed(name bucket, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return t.putBytes(name, key, compress(encoded))
}

func (t txn) putBytes(name bucket, key string, value []byte) error {
	b, err := t.tx.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return err
	}
	return b.Put([]byte(key), value)
}

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// compress gzips a value that would not fit in a page, and returns a smaller one as it is.
func compress(encoded []byte) []byte {
	const page = 4 << 10
	if len(encoded) < page {
		return encoded
	}
	var compressed bytes.Buffer
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	writer.Reset(&compressed)
	// A buffer cannot fail.
	_, _ = writer.Write(encoded)
	_ = writer.Close()
	return compressed.Bytes()
}

func decompress(value []byte) ([]byte, error) {
	if !bytes.HasPrefix(value, []byte("\x1f\x8b")) {
		return value, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(value))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// nextNumber counts from 1, and never gives a number twice.
func (t txn) nextNumber(name bucket) (uint64, error) {
	b, err := t.tx.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return 0, err
	}
	return b.NextSequence()
}

func (t txn) delete(name bucket, key string) error {
	if b := t.bucket(name); b != nil {
		return b.Delete([]byte(key))
	}
	return nil
}

// deletePrefix deletes every key that starts with prefix.
func (t txn) deletePrefix(name bucket, prefix string) error {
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

// each is like list, but decodes one value at a time, so that they are never all in memory.
func each[T any](t txn, name bucket, prefix string, visit func(T) error) error {
	b := t.bucket(name)
	if b == nil {
		return nil
	}
	c := b.Cursor()
	for key, raw := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, raw = c.Next() {
		var value T
		if err := decode(name, raw, &value); err != nil {
			return err
		}
		if err := visit(value); err != nil {
			return err
		}
	}
	return nil
}

// eachNewestFirst visits the values under prefix in reverse key order, until visit returns false.
func eachNewestFirst[T any](t txn, name bucket, prefix string, visit func(T) (more bool, err error)) error {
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

// viewValue is like view, for a read that returns one value.
func viewValue[T any](s *Store, read func(txn) (T, error)) (value T, err error) {
	err = s.view(func(t txn) error {
		value, err = read(t)
		return err
	})
	return value, err
}
