package redact

import (
	"slices"
	"sync"
)

// Learned holds secrets that become known while Maskers are in use. The zero value is ready.
type Learned struct {
	mu      sync.Mutex
	values  map[string]bool
	secrets []secret
}

// Add has value masked from now on.
func (l *Learned) Add(name, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.values == nil {
		l.values = map[string]bool{}
	}
	if !l.values[value] {
		l.values[value], l.secrets = true, appendSecret(l.secrets, name, value)
	}
}

// With has m hide what is added to l as well, and returns m.
func (m *Masker) With(l *Learned) *Masker {
	m.learned = l
	return m
}

func (m *Masker) known() []secret {
	if m == nil {
		return nil
	}
	if m.learned == nil {
		return m.secrets
	}
	m.learned.mu.Lock()
	defer m.learned.mu.Unlock()
	return append(slices.Clip(m.secrets), m.learned.secrets...)
}
