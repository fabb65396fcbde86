package check

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/variable"
)

// SavedState is state that one check leaves for later ones: captured values, or cookies.
type SavedState struct {
	Captured map[string]variable.Value `json:"captured,omitempty"`
	// Cookies holds the Set-Cookie headers of a response from URL.
	URL     string   `json:"url,omitempty"`
	Cookies []string `json:"cookies,omitempty"`
}

// Replaces reports whether a Restore has no need of earlier once it has s. A secret is needed for its mask.
func (s SavedState) Replaces(earlier SavedState) bool {
	needed := len(earlier.Cookies) > 0
	for name, value := range earlier.Captured {
		_, again := s.Captured[name]
		needed = needed || !again
		addSecretsOf(name, value, func(string, string) { needed = true })
	}
	return !needed
}

// Restore loads the state that an earlier Runner saved.
func (r *Runner) Restore(pieces []SavedState) {
	for _, piece := range pieces {
		for name, value := range piece.Captured {
			addSecretsOf(name, value, r.addSecret)
		}
		if address, err := url.Parse(piece.URL); err == nil {
			r.client.keepCookies(address, piece.Cookies)
		}
		r.save(piece)
	}
}

func (r *Runner) save(piece SavedState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.captured, piece.Captured)
	if r.onSave != nil && len(piece.Captured)+len(piece.Cookies) > 0 {
		r.onSave(piece)
	}
}

// Jar holds the cookies that the run's requests share.
func (r *Runner) Jar() http.CookieJar { return r.client.jar }

// Captured returns a capture's latest value.
func (r *Runner) Captured(name string) (variable.Value, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, found := r.captured[name]
	return value, found
}

func (r *Runner) isCaptured(name string) bool {
	_, found := r.Captured(name)
	return found
}

// Captures returns the sorted names of the variables captured so far.
func (r *Runner) Captures() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.captured))
}

// WithCaptures returns place with the captures in its environment.
func (r *Runner) WithCaptures(place coder.Place) coder.Place {
	place.Env = slices.Clone(place.Env)
	for _, name := range r.Captures() {
		value, _ := r.Captured(name)
		place.Env = append(place.Env, name+"="+value.Text)
	}
	return place
}
