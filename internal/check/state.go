package check

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/variable"
)

// Saved is a piece of what checks leave to later ones.
type Saved struct {
	Captured map[string]variable.Value `json:"captured,omitempty"`
	// Cookies holds the Set-Cookie headers of a response from URL.
	URL     string   `json:"url,omitempty"`
	Cookies []string `json:"cookies,omitempty"`
}

// Restore takes over what an earlier Runner kept.
func (r *Runner) Restore(pieces []Saved) {
	for _, piece := range pieces {
		for name, value := range piece.Captured {
			if value.Secret {
				r.learn(name, value.Text)
			}
		}
		if address, err := url.Parse(piece.URL); err == nil {
			r.client.Jar.SetCookies(address, (&http.Response{Header: http.Header{"Set-Cookie": piece.Cookies}}).Cookies())
		}
		r.store(piece)
	}
}

func (r *Runner) store(piece Saved) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.captured, piece.Captured)
	if r.keep != nil && len(piece.Captured)+len(piece.Cookies) > 0 {
		r.keep(piece)
	}
}

// Jar holds the cookies that the run's requests share.
func (r *Runner) Jar() http.CookieJar { return r.client.Jar }

// Captured returns a capture's latest value.
func (r *Runner) Captured(name string) (variable.Value, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, found := r.captured[name]
	return value, found
}

// Captures names what has been captured so far.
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
