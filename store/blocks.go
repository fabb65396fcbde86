package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// What a finding says is written once, in a numbered block that never changes, and each run
// that sees it refers to that. So a check that finds the same again stores next to nothing.
const (
	textBucket     bucket = "finding_texts"  // block
	stateBucket    bucket = "finding_states" // block
	indexBucket    bucket = "finding_index"  // finding/project/series
	listBucket     bucket = "finding_lists"  // project/status/kind/series/step/block
	sightingBucket bucket = "sightings"      // run/seen/number, and run/fixed
)

// blockSize lets a byte name a finding within its block.
const blockSize = 256

// noStatus lists a block that only earlier runs still need.
const noStatus FindingStatus = "none"

// place is where a finding's text is.
type place struct {
	Block uint64 `json:"b"`
	Index byte   `json:"i"`
}

// indexEntry leads from a finding's id to its present text.
type indexEntry struct {
	place
	Digest string `json:"d"`
}

// state is the part of a finding that changes while its text stays the same.
type state struct {
	Status   FindingStatus `json:"status"`
	New      bool          `json:"new,omitempty"`
	FirstRun string        `json:"first_run"`
	LastRun  string        `json:"last_run"`
}

func (f *Finding) state() state { return state{f.Status, f.New, f.FirstRun, f.LastRun} }

func (f *Finding) setState(s state) {
	f.Status, f.New, f.FirstRun, f.LastRun = s.Status, s.New, s.FirstRun, s.LastRun
}

// members are findings of one block that are in one state.
type members struct {
	Block   uint64 `json:"block"`
	Indexes []byte `json:"indexes"`
	state
}

// gather gives the states in the order of their places.
func gather(states map[place]state) (all []members) {
	type key struct {
		block uint64
		state state
	}
	at := map[key]int{}
	for _, p := range slices.SortedFunc(maps.Keys(states), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.Index, b.Index))
	}) {
		k := key{p.Block, states[p]}
		if _, started := at[k]; !started {
			at[k] = len(all)
			all = append(all, members{Block: p.Block, state: k.state})
		}
		all[at[k]].Indexes = append(all[at[k]].Indexes, p.Index)
	}
	return all
}

// blockStates says which findings of a block are the project's present ones.
type blockStates struct {
	ProjectID string `json:"project_id"`
	// Scope is kind/series/step, which all findings of the block share.
	Scope   string    `json:"scope"`
	Present []members `json:"present"`
}

func blockKey(number uint64) string { return fmt.Sprintf("%012d", number) }

// listKeys has one key for each status in the block.
func (b blockStates) listKeys(number uint64) (keys []string) {
	statuses := map[FindingStatus]bool{}
	for _, m := range b.Present {
		statuses[m.Status] = true
	}
	if len(statuses) == 0 {
		statuses[noStatus] = true
	}
	for _, status := range slices.Sorted(maps.Keys(statuses)) {
		keys = append(keys, fmt.Sprintf("%s/%s/%s/%s", b.ProjectID, status, b.Scope, blockKey(number)))
	}
	return keys
}

func (f *Finding) series() Series { return Series{f.ProjectID, f.Flow, f.Environment} }

func stepKey(stepID string) string { return FindingID("", stepID) }

func indexKey(f *Finding) string {
	if f.Flow+f.Environment == "" {
		return f.ID + "/" + f.ProjectID + "/"
	}
	return f.ID + "/" + f.ProjectID + "/" + f.series().key()
}

// openBlock is a block that a transaction is changing.
type openBlock struct {
	number uint64
	stored blockStates
	listed []string
	states map[place]state
	// texts are those of a new block that are not written yet.
	texts [][]byte
}

// findingWriter collects a transaction's changes to findings, and writes each block once.
type findingWriter struct {
	t      txn
	blocks map[uint64]*openBlock
	// filling has the new blocks that still have room, by project and scope.
	filling map[string]*openBlock
	index   map[string]indexEntry
}

// writeFindings runs change, and stores what it did.
func (t txn) writeFindings(change func(*findingWriter) error) error {
	w := &findingWriter{t, map[uint64]*openBlock{}, map[string]*openBlock{}, map[string]indexEntry{}}
	if err := change(w); err != nil {
		return err
	}
	var err error
	for _, number := range slices.Sorted(maps.Keys(w.blocks)) {
		err = cmp.Or(err, w.writeBlock(w.blocks[number]))
	}
	// bbolt splits pages only at commit, so puts out of key order cost quadratic time.
	for _, key := range slices.Sorted(maps.Keys(w.index)) {
		err = cmp.Or(err, t.put(indexBucket, key, w.index[key]))
	}
	return err
}

func (w *findingWriter) writeBlock(b *openBlock) error {
	b.stored.Present = gather(b.states)
	err := errors.Join(w.writeTexts(b), w.t.putPacked(stateBucket, blockKey(b.number), b.stored))
	keys := b.stored.listKeys(b.number)
	if slices.Equal(keys, b.listed) {
		return err
	}
	for _, key := range b.listed {
		err = errors.Join(err, w.t.delete(listBucket, key))
	}
	for _, key := range keys {
		err = errors.Join(err, w.t.put(listBucket, key, b.number))
	}
	return err
}

func (w *findingWriter) writeTexts(b *openBlock) error {
	if len(b.texts) == 0 {
		return nil
	}
	list := slices.Concat([]byte("["), bytes.Join(b.texts, []byte(",")), []byte("]"))
	b.texts = nil
	return w.t.putBytes(textBucket, blockKey(b.number), pack(list))
}

func (w *findingWriter) open(number uint64) (*openBlock, error) {
	if b := w.blocks[number]; b != nil {
		return b, nil
	}
	b := &openBlock{number: number, states: map[place]state{}}
	if err := w.t.need(stateBucket, blockKey(number), &b.stored); err != nil {
		return nil, err
	}
	b.listed = b.stored.listKeys(number)
	for _, m := range b.stored.Present {
		for _, i := range m.Indexes {
			b.states[place{number, i}] = m.state
		}
	}
	w.blocks[number] = b
	return b, nil
}

// held is a finding as the project has it now. Its block is nil if the project has none of that id.
type held struct {
	indexEntry
	state
	block *openBlock
}

func (w *findingWriter) find(f *Finding) (h held, err error) {
	key := indexKey(f)
	entry, found := w.index[key]
	if !found {
		if found, err = w.t.get(indexBucket, key, &entry); !found || err != nil {
			return held{}, err
		}
	}
	b, err := w.open(entry.Block)
	if err != nil {
		return held{}, err
	}
	return held{entry, b.states[entry.place], b}, nil
}

// describe returns where f's text is, and writes it unless before has the same.
func (w *findingWriter) describe(f Finding, before held) (indexEntry, error) {
	f.setState(state{})
	text, err := json.Marshal(f)
	digest := FindingID("", string(text))
	if err != nil || digest == before.Digest {
		return before.indexEntry, err
	}
	scope := fmt.Sprintf("%s/%s/%s", f.Kind, f.series().key(), stepKey(f.Step))
	b := w.filling[f.ProjectID+scope]
	if b == nil {
		number, err := w.t.nextNumber(textBucket)
		if err != nil {
			return indexEntry{}, err
		}
		b = &openBlock{number: number, stored: blockStates{ProjectID: f.ProjectID, Scope: scope}, states: map[place]state{}}
		w.blocks[number], w.filling[f.ProjectID+scope] = b, b
	}
	entry := indexEntry{place{b.number, byte(len(b.texts))}, digest}
	if b.texts = append(b.texts, text); len(b.texts) < blockSize {
		return entry, nil
	}
	delete(w.filling, f.ProjectID+scope)
	return entry, w.writeTexts(b)
}

// replace makes f the project's present finding, in place of before.
func (w *findingWriter) replace(before held, f Finding) (place, error) {
	entry, err := w.describe(f, before)
	if err != nil {
		return place{}, err
	}
	if entry != before.indexEntry {
		w.index[indexKey(&f)] = entry
	}
	if before.block != nil {
		delete(before.block.states, before.place)
	}
	w.blocks[entry.Block].states[entry.place] = f.state()
	return entry.place, nil
}

// put is replace for whatever the project has under f's id.
func (w *findingWriter) put(f Finding) error {
	before, err := w.find(&f)
	if err == nil {
		_, err = w.replace(before, f)
	}
	return err
}

// findingReader reads findings out of their blocks.
type findingReader struct {
	t      txn
	number uint64
	texts  []Finding
	// shared keeps one copy of the words that findings repeat, which are most of their memory.
	shared map[string]string
}

func (r *findingReader) load(number uint64) error {
	const mostShared = 1 << 15
	if number == r.number {
		return nil
	}
	if r.shared == nil || len(r.shared) > mostShared {
		r.shared = map[string]string{}
	}
	clear(r.texts)
	r.number, r.texts = number, r.texts[:0]
	if err := r.t.need(textBucket, blockKey(number), &r.texts); err != nil {
		return err
	}
	for i := range r.texts {
		f := &r.texts[i]
		for _, s := range [...]*string{&f.ProjectID, (*string)(&f.Kind), &f.Title, (*string)(&f.Severity), &f.Problem, &f.Step, &f.Hint, &f.Check, &f.Page, &f.Target, &f.Symptom} {
			if same, seen := r.shared[*s]; seen {
				*s = same
			} else {
				r.shared[*s] = *s
			}
		}
	}
	return nil
}

// each visits the findings, each in the state that its members give.
func (r *findingReader) each(all []members, visit func(Finding)) error {
	for _, m := range all {
		if err := r.load(m.Block); err != nil {
			return err
		}
		for _, i := range m.Indexes {
			if int(i) >= len(r.texts) {
				return fmt.Errorf("%w in %s: block %d is too short", errUnreadable, textBucket, m.Block)
			}
			f := r.texts[i]
			f.setState(m.state)
			visit(f)
		}
	}
	return nil
}
