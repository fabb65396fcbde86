package redact

import "sync"

// Learned holds secrets that become known while Maskers are in use. The zero value is ready to use.
type Learned struct {
	mu      sync.RWMutex
	secrets secretIndex
}

// Add makes the Maskers that use l hide value from now on.
func (l *Learned) Add(name, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secrets.addVariable(name, value)
}

// With makes m also hide the values that are added to l, and returns m.
func (m *Masker) With(l *Learned) *Masker {
	m.learned = l
	return m
}

// candidates returns the known secrets that may be in s.
func (m *Masker) candidates(s string) []*secret {
	if m == nil {
		return nil
	}
	found := m.secrets.candidates(s)
	if m.learned == nil {
		return found
	}
	m.learned.mu.RLock()
	defer m.learned.mu.RUnlock()
	return append(found, m.learned.secrets.candidates(s)...)
}

// findPieces returns the pieces of known secrets in s.
func (m *Masker) findPieces(s string) []span {
	if m == nil {
		return nil
	}
	spans := m.secrets.pieces.find(nil, s)
	if m.learned == nil {
		return spans
	}
	m.learned.mu.RLock()
	defer m.learned.mu.RUnlock()
	return m.learned.secrets.pieces.find(spans, s)
}

func (l *Learned) hasLabel(label string) bool {
	if l == nil {
		return false
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.secrets.labels[label]
}
