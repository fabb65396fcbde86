package redact

import (
	"cmp"
	"slices"
	"strings"
)

// keySize is how many bytes at the start of a needle the index holds.
const keySize = 4

// secretIndex is a set of secrets, indexed so that one pass over a text finds which of them may be in it, however
// many there are. The zero value is ready to use.
type secretIndex struct {
	secrets []*secret
	labels  map[string]bool
	// values holds each value that was added: true for a variable's whole value, and false for a part of one.
	values map[string]bool
	// needles are keyed by their first keySize bytes, and filter holds those keys.
	needles map[uint32][]needle
	filter  *keyFilter
	// short holds the needles that are too short for a key. They are looked for one by one.
	short  []needle
	pieces pieceIndex
}

// needle is a substring that may be present in a text that contains a secret. See secret.needles.
type needle struct {
	text string
	// secret is an index into secrets.
	secret int
}

// addVariable adds a variable's value, and each credential inside it.
func (k *secretIndex) addVariable(name, value string) {
	value = strings.TrimSpace(value)
	if value == "" || k.values[value] {
		return
	}
	k.add(newSecret(cmp.Or(notInLabel().ReplaceAllString(name, "_"), labelField), value))
	k.pieces.add(value)
	k.values[value] = true
	for _, part := range credentialParts(value) {
		k.addPart(name, part)
	}
}

// addPart adds a credential found inside a variable's value. Its mask shows a rule's label, since a mask that shows a
// name stands for that variable's whole value.
func (k *secretIndex) addPart(name, part string) {
	if _, added := k.values[part]; added {
		return
	}
	sec := newSecret(name, part)
	sec.label = labelCredential
	if len(part) < minGuessLength {
		sec.patterns[0].wholeWord = true
		sec.encoded = nil
	}
	k.add(sec)
	k.pieces.add(part)
	k.values[part] = false
}

func (k *secretIndex) add(sec secret) {
	if k.filter == nil {
		k.labels = map[string]bool{}
		k.values = map[string]bool{}
		k.needles = map[uint32][]needle{}
		k.filter = new(keyFilter)
	}
	for _, text := range sec.needles() {
		n := needle{text, len(k.secrets)}
		if len(text) < keySize {
			k.short = append(k.short, n)
			continue
		}
		key := keyAt(text, 0)
		k.needles[key] = append(k.needles[key], n)
		k.filter.add(key)
	}
	k.secrets = append(k.secrets, &sec)
	k.labels[sec.label] = true
}

func keyAt(s string, i int) uint32 {
	s = s[i : i+keySize]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

// keyFilter is a bitset with a bit set for the hash of each key. Asking it is much faster than asking a map.
type keyFilter [1 << 10]uint64

func (f *keyFilter) add(key uint32) {
	word, bit := filterBit(key)
	f[word] |= bit
}

func (f *keyFilter) mayHave(key uint32) bool {
	word, bit := filterBit(key)
	return f[word]&bit != 0
}

// filterBit returns the position of a key's bit in the filter, by Fibonacci hashing.
func filterBit(key uint32) (word uint32, bit uint64) {
	hash := key * 2654435769 >> 16
	return hash / 64, 1 << (hash % 64)
}

// candidates returns the secrets that have a needle in s, in the order in which they were added.
func (k *secretIndex) candidates(s string) (found []*secret) {
	if k.filter == nil {
		return nil
	}
	var present []int
	for _, n := range k.short {
		if !slices.Contains(present, n.secret) && strings.Contains(s, n.text) {
			present = append(present, n.secret)
		}
	}
	for i, filter := 0, k.filter; i+keySize <= len(s); i++ {
		key := keyAt(s, i)
		if !filter.mayHave(key) {
			continue
		}
		for _, n := range k.needles[key] {
			if strings.HasPrefix(s[i:], n.text) && !slices.Contains(present, n.secret) {
				present = append(present, n.secret)
			}
		}
	}
	slices.Sort(present)
	for _, i := range present {
		found = append(found, k.secrets[i])
	}
	return found
}
