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
	value, err := unpack(value)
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

// need is get for a record that another refers to.
func (t txn) need(name bucket, key string, into any) error {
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

// putPacked is put for a value that may be long and repeat itself.
func (t txn) putPacked(name bucket, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return t.putBytes(name, key, pack(encoded))
}

func (t txn) putBytes(name bucket, key string, value []byte) error {
	b, err := t.tx.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return err
	}
	return b.Put([]byte(key), value)
}

var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// pack gzips what would not fit in a page.
func pack(encoded []byte) []byte {
	const page = 4 << 10
	if len(encoded) < page {
		return encoded
	}
	var packed bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	// A buffer cannot fail.
	_, _ = packer.Write(encoded)
	_ = packer.Close()
	return packed.Bytes()
}

func unpack(value []byte) ([]byte, error) {
	if !bytes.HasPrefix(value, []byte("\x1f\x8b")) {
		return value, nil
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(value))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacker)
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

// each is list for more values than should be in memory at once.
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
