package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// cartToken looks like no credential, so only a secret capture can get it masked.
const cartToken = "plum-otter"

// cartAPI is a small server with state, for flows with setup and teardown.
type cartAPI struct {
	*httptest.Server
	mu    sync.Mutex
	made  int
	carts map[string]string
	// price is of one mug. While locked, carts cannot be deleted.
	price  float64
	locked bool
}

func newCartAPI(t *testing.T) *cartAPI {
	t.Helper()
	api := &cartAPI{carts: map[string]string{}, price: 12.5}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /tokens", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("user") != "qa" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, `{"value":%q}`, cartToken)
	})
	mux.HandleFunc("POST /carts", func(w http.ResponseWriter, r *http.Request) {
		var cart struct {
			Name string
			Mugs float64
		}
		if r.Header.Get("Authorization") != "Bearer "+cartToken || json.NewDecoder(r.Body).Decode(&cart) != nil {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		api.made++
		api.carts[fmt.Sprint(api.made)] = cart.Name
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, `{"id":%d,"name":%q,"total":"%.2f"}`, api.made, cart.Name, cart.Mugs*api.price)
	})
	mux.HandleFunc("DELETE /carts/{id}", func(w http.ResponseWriter, r *http.Request) {
		if _, exists := api.carts[r.PathValue("id")]; !exists || api.locked {
			http.Error(w, "not now", http.StatusConflict)
			return
		}
		delete(api.carts, r.PathValue("id"))
		w.WriteHeader(http.StatusNoContent)
	})
	api.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.change(func() { mux.ServeHTTP(w, r) })
	}))
	t.Cleanup(api.Close)
	return api
}

func (api *cartAPI) change(edit func()) {
	api.mu.Lock()
	defer api.mu.Unlock()
	edit()
}

func (api *cartAPI) counts() (made, left int) {
	api.change(func() { made, left = api.made, len(api.carts) })
	return made, left
}

func (api *cartAPI) wantLeft(t *testing.T, want int) {
	t.Helper()
	if _, left := api.counts(); left != want {
		t.Fatalf("%d carts are left, want %d", left, want)
	}
}
