package redact

import "sync"

// Learned holds secrets that become known while Maskers are in use. The zero value is ready.
type Learned struct {
	mu      sync.RWMutex
	secrets known
}

// Add has value masked from now on.
func (l *Learned) Add(name, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secrets.declare(name, value)
}

// With has m hide what is added to l as well, and returns m.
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

func (l *Learned) hasLabel(label string) bool {
	if l == nil {
		return false
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.secrets.labels[label]
}
