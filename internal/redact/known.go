package redact

import (
	"cmp"
	"slices"
	"strings"
)

// keySize is how many bytes at the start of a needle the index holds.
const keySize = 4

// known is a set of secrets, indexed so that one pass over a text tells which
// of them may be in it, however many there are. The zero value is ready.
type known struct {
	secrets []*secret
	labels  map[string]bool
	// values tells, of each value that was added, whether it was a variable's whole value.
	values map[string]bool
	// needles are listed by their first bytes, and filter has a bit set for each such key.
	needles map[uint32][]needle
	filter  *[1 << 10]uint64
	// short needles are looked for one by one.
	short []needle
}

type needle struct {
	text string
	// secret is an index into secrets.
	secret int
}

// declare adds a variable's value, and each credential inside it.
func (k *known) declare(name, value string) {
	if value = strings.TrimSpace(value); value == "" || k.values[value] {
		return
	}
	k.add(newSecret(cmp.Or(notInLabel().ReplaceAllString(name, "_"), labelField), value))
	k.values[value] = true
	for _, part := range partsOf(value) {
		k.addPart(name, part)
	}
}

// addPart gives the mask a rule's label, since a mask with a name is taken to mean that variable.
func (k *known) addPart(name, part string) {
	if _, added := k.values[part]; added {
		return
	}
	sec := newSecret(name, part)
	sec.label = labelCredential
	if len(part) < shortestGuess {
		sec.spellings[0].wholeWord, sec.encoded = true, nil
	}
	k.add(sec)
	k.values[part] = false
}

func (k *known) add(sec secret) {
	if k.filter == nil {
		k.labels, k.values, k.needles, k.filter = map[string]bool{}, map[string]bool{}, map[uint32][]needle{}, new([1 << 10]uint64)
	}
	for _, text := range sec.needles() {
		n := needle{text, len(k.secrets)}
		if len(text) < keySize {
			k.short = append(k.short, n)
			continue
		}
		key := keyAt(text, 0)
		word, bit := slot(key)
		k.needles[key] = append(k.needles[key], n)
		k.filter[word] |= bit
	}
	k.secrets, k.labels[sec.label] = append(k.secrets, &sec), true
}

func keyAt(s string, i int) uint32 {
	s = s[i : i+keySize]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

// slot places a key in the filter, by Fibonacci hashing.
func slot(key uint32) (word uint32, bit uint64) {
	hash := key * 2654435769 >> 16
	return hash / 64, 1 << (hash % 64)
}

// candidates returns the secrets that have a needle in s, in the order in which they were added.
func (k *known) candidates(s string) (found []*secret) {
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
		if word, bit := slot(key); filter[word]&bit == 0 {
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
