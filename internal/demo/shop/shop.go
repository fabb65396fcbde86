// Package shop is a small web shop that keeps everything in memory.
package shop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
)

// Rules are the decisions that a merchant may want to make differently.
type Rules interface {
	Matches(product Product, query string) bool
	CheckQuantity(product Product, quantity int) error
	Subtotal(lines []Line) Cents
	MayRead(customer string, order Order) bool
	FrontPage() string
}

// StandardRules are the rules that the shop ships with.
type StandardRules struct{}

// Cents is an amount of money.
type Cents int

// MarshalText gives the amount as customers read it, such as 12.50.
func (c Cents) MarshalText() ([]byte, error) {
	return []byte(fmt.Sprintf("%.2f", float64(c)/100)), nil
}

type shop struct {
	rules Rules
	mux   *http.ServeMux

	mu     sync.Mutex
	carts  map[string]*cart
	orders []Order
	// customers holds each name under its token.
	customers map[string]string
}

// New returns a shop with its catalogue and one past order.
func New(rules Rules) http.Handler {
	s := &shop{
		rules: rules, mux: http.NewServeMux(), carts: map[string]*cart{},
		orders: pastOrders(), customers: map[string]string{},
	}
	s.mux.HandleFunc("GET /{$}", s.showFrontPage)
	s.mux.HandleFunc("GET /health", s.health)
	s.mux.HandleFunc("POST /customers", s.signUp)
	s.mux.HandleFunc("DELETE /customers/me", s.closeAccount)
	s.mux.HandleFunc("GET /products", s.listProducts)
	s.mux.HandleFunc("GET /carts/{cart}", s.showCart)
	s.mux.HandleFunc("PUT /carts/{cart}/items/{sku}", s.setQuantity)
	s.mux.HandleFunc("PUT /carts/{cart}/voucher", s.applyVoucher)
	s.mux.HandleFunc("POST /carts/{cart}/checkout", s.checkOut)
	s.mux.HandleFunc("GET /orders/{id}", s.showOrder)
	return s
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		refuse(w, http.StatusBadRequest, "the form cannot be read")
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.signIn(r)
	s.mux.ServeHTTP(w, r)
}

func (s *shop) health(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]string{"status": "ok"})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, reason string) {
	reply(w, status, map[string]string{"error": reason})
}
