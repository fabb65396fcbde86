package shop

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strings"
)

type account struct {
	Name  string `json:"name"`
	Token string `json:"token"`
}

func tokenOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// signIn names the customer whose token the request carries, as the gateway would.
func (s *shop) signIn(r *http.Request) {
	if name, known := s.customers[tokenOf(r)]; known {
		r.Header.Set("X-Customer", name)
	}
}

func (s *shop) signUp(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("name")
	if name == "" {
		refuse(w, http.StatusUnprocessableEntity, "give a name")
		return
	}
	random := make([]byte, 16)
	_, _ = rand.Read(random)
	token := hex.EncodeToString(random)
	s.customers[token] = name
	reply(w, http.StatusCreated, account{Name: name, Token: token})
}

func (s *shop) closeAccount(w http.ResponseWriter, r *http.Request) {
	if _, known := s.customers[tokenOf(r)]; !known {
		refuse(w, http.StatusUnauthorized, "sign in first")
		return
	}
	delete(s.customers, tokenOf(r))
	w.WriteHeader(http.StatusNoContent)
}
