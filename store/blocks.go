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

// A finding's text is written once, in a numbered block that never changes. Each run that sees the finding refers to
// that block, so a run that finds the same things again stores very little.
const (
	textBucket     bucket = "finding_texts"  // block
	stateBucket    bucket = "finding_states" // block
	indexBucket    bucket = "finding_index"  // finding/project/series
	listBucket     bucket = "finding_lists"  // project/status/kind/series/step/block
	sightingBucket bucket = "sightings"      // run/seen/number, and run/fixed
)

// blockSize is the most findings in a block, chosen so that an index fits in a byte.
const blockSize = 256

// noStatus is the status under which a block is listed when it has no present findings, and only runs refer to it.
const noStatus FindingStatus = "none"

// position locates a finding's text.
type position struct {
	Block uint64 `json:"b"`
	Index byte   `json:"i"`
}

// indexEntry maps a finding's id to its present text. The digest shows whether a new sighting has the same text.
type indexEntry struct {
	position
	Digest string `json:"d"`
}

// findingState is the part of a finding that changes while its text stays the same.
type findingState struct {
	Status   FindingStatus `json:"status"`
	New      bool          `json:"new,omitempty"`
	FirstRun string        `json:"first_run"`
	LastRun  string        `json:"last_run"`
}

func (f *Finding) state() findingState { return findingState{f.Status, f.New, f.FirstRun, f.LastRun} }

func (f *Finding) setState(s findingState) {
	f.Status = s.Status
	f.New = s.New
	f.FirstRun = s.FirstRun
	f.LastRun = s.LastRun
}

// stateGroup lists the findings of one block that have the same state.
type stateGroup struct {
	Block   uint64 `json:"block"`
	Indexes []byte `json:"indexes"`
	findingState
}

// groupByState groups the positions by block and state, in the order of the positions.
func groupByState(states map[position]findingState) (all []stateGroup) {
	type key struct {
		block uint64
		state findingState
	}
	at := map[key]int{}
	for _, p := range slices.SortedFunc(maps.Keys(states), func(a, b position) int {
		return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.Index, b.Index))
	}) {
		k := key{p.Block, states[p]}
		if _, started := at[k]; !started {
			at[k] = len(all)
			all = append(all, stateGroup{Block: p.Block, findingState: k.state})
		}
		all[at[k]].Indexes = append(all[at[k]].Indexes, p.Index)
	}
	return all
}

// blockStates says which findings of a block are the project's present ones.
type blockStates struct {
	ProjectID string `json:"project_id"`
	// Scope is kind/series/step, which all findings of the block share.
	Scope   string       `json:"scope"`
	Present []stateGroup `json:"present"`
}

func blockKey(number uint64) string { return fmt.Sprintf("%012d", number) }

// listKeys returns the block's keys in listBucket, one for each status that its findings have.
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
	number         uint64
	stored         blockStates
	storedListKeys []string
	states         map[position]findingState
	// pendingTexts are the texts of a new block that have not been written yet.
	pendingTexts [][]byte
}

// findingWriter collects a transaction's changes to findings, and writes each block once.
type findingWriter struct {
	t      txn
	blocks map[uint64]*openBlock
	// unfilled has the new blocks that still have room, by project and scope.
	unfilled map[string]*openBlock
	index    map[string]indexEntry
}

// writeFindings calls change with a writer, and then stores what it changed.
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
	b.stored.Present = groupByState(b.states)
	err := errors.Join(w.writeTexts(b), w.t.putCompressed(stateBucket, blockKey(b.number), b.stored))
	keys := b.stored.listKeys(b.number)
	if slices.Equal(keys, b.storedListKeys) {
		return err
	}
	for _, key := range b.storedListKeys {
		err = errors.Join(err, w.t.delete(listBucket, key))
	}
	for _, key := range keys {
		err = errors.Join(err, w.t.put(listBucket, key, b.number))
	}
	return err
}

func (w *findingWriter) writeTexts(b *openBlock) error {
	if len(b.pendingTexts) == 0 {
		return nil
	}
	list := slices.Concat([]byte("["), bytes.Join(b.pendingTexts, []byte(",")), []byte("]"))
	b.pendingTexts = nil
	return w.t.putBytes(textBucket, blockKey(b.number), compress(list))
}

// open loads a block's states for changing.
func (w *findingWriter) open(number uint64) (*openBlock, error) {
	if b := w.blocks[number]; b != nil {
		return b, nil
	}
	b := &openBlock{number: number, states: map[position]findingState{}}
	if err := w.t.getRequired(stateBucket, blockKey(number), &b.stored); err != nil {
		return nil, err
	}
	b.storedListKeys = b.stored.listKeys(number)
	for _, m := range b.stored.Present {
		for _, i := range m.Indexes {
			b.states[position{number, i}] = m.findingState
		}
	}
	w.blocks[number] = b
	return b, nil
}

// storedFinding is a finding's present position and state. Its block is nil if the project has no finding with that
// id.
type storedFinding struct {
	indexEntry
	findingState
	block *openBlock
}

// find returns the stored finding that has f's id, project and series.
func (w *findingWriter) find(f *Finding) (h storedFinding, err error) {
	key := indexKey(f)
	entry, found := w.index[key]
	if !found {
		found, err = w.t.get(indexBucket, key, &entry)
		if !found || err != nil {
			return storedFinding{}, err
		}
	}
	b, err := w.open(entry.Block)
	if err != nil {
		return storedFinding{}, err
	}
	return storedFinding{entry, b.states[entry.position], b}, nil
}

// storeText returns the position of f's text. It writes the text only if it differs from that of before.
func (w *findingWriter) storeText(f Finding, before storedFinding) (indexEntry, error) {
	f.setState(findingState{})
	text, err := json.Marshal(f)
	digest := FindingID("", string(text))
	if err != nil || digest == before.Digest {
		return before.indexEntry, err
	}
	scope := fmt.Sprintf("%s/%s/%s", f.Kind, f.series().key(), stepKey(f.Step))
	b := w.unfilled[f.ProjectID+scope]
	if b == nil {
		number, err := w.t.nextNumber(textBucket)
		if err != nil {
			return indexEntry{}, err
		}
		b = &openBlock{
			number: number, stored: blockStates{ProjectID: f.ProjectID, Scope: scope}, states: map[position]findingState{},
		}
		w.blocks[number] = b
		w.unfilled[f.ProjectID+scope] = b
	}
	entry := indexEntry{position{b.number, byte(len(b.pendingTexts))}, digest}
	b.pendingTexts = append(b.pendingTexts, text)
	if len(b.pendingTexts) < blockSize {
		return entry, nil
	}
	delete(w.unfilled, f.ProjectID+scope)
	return entry, w.writeTexts(b)
}

// replace makes f the project's present finding, in place of before.
func (w *findingWriter) replace(before storedFinding, f Finding) (position, error) {
	entry, err := w.storeText(f, before)
	if err != nil {
		return position{}, err
	}
	if entry != before.indexEntry {
		w.index[indexKey(&f)] = entry
	}
	if before.block != nil {
		delete(before.block.states, before.position)
	}
	w.blocks[entry.Block].states[entry.position] = f.state()
	return entry.position, nil
}

// put stores f, replacing any finding of the project with the same id.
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
	// interned holds one copy of each string that findings repeat, since those are most of their memory.
	interned map[string]string
}

// load decodes a block's texts, unless they are the ones loaded last.
func (r *findingReader) load(number uint64) error {
	const maxInterned = 1 << 15
	if number == r.number {
		return nil
	}
	if r.interned == nil || len(r.interned) > maxInterned {
		r.interned = map[string]string{}
	}
	clear(r.texts)
	r.number, r.texts = number, r.texts[:0]
	if err := r.t.getRequired(textBucket, blockKey(number), &r.texts); err != nil {
		return err
	}
	for i := range r.texts {
		f := &r.texts[i]
		for _, s := range [...]*string{
			&f.ProjectID, (*string)(&f.Kind), &f.Title, (*string)(&f.Severity),
			&f.Problem, &f.Step, &f.Hint, &f.Check, &f.Page, &f.Target, &f.Symptom,
		} {
			if same, seen := r.interned[*s]; seen {
				*s = same
			} else {
				r.interned[*s] = *s
			}
		}
	}
	return nil
}

// each calls visit for every finding in the groups, with the state of its group.
func (r *findingReader) each(all []stateGroup, visit func(Finding)) error {
	for _, m := range all {
		if err := r.load(m.Block); err != nil {
			return err
		}
		for _, i := range m.Indexes {
			if int(i) >= len(r.texts) {
				return fmt.Errorf("%w in %s: block %d is too short", errUnreadable, textBucket, m.Block)
			}
			f := r.texts[i]
			f.setState(m.findingState)
			visit(f)
		}
	}
	return nil
}
