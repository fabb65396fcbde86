package shop

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// Line is one product in a cart or an order.
type Line struct {
	SKU      string `json:"sku"`
	Price    Cents  `json:"price"`
	Quantity int    `json:"quantity"`
}

type cart struct {
	Lines      []Line `json:"lines"`
	PercentOff int    `json:"percent_off,omitempty"`
	Total      Cents  `json:"total"`
}

var vouchers = map[string]int{"WELCOME10": 10}

// CheckQuantity says why a cart cannot hold that many of the product.
func (StandardRules) CheckQuantity(product Product, quantity int) error {
	if quantity == 0 {
		return errors.New("the quantity must be at least 1")
	}
	if quantity > product.Stock {
		return fmt.Errorf("only %d in stock", product.Stock)
	}
	return nil
}

// Subtotal is what the lines cost before any voucher.
func (StandardRules) Subtotal(lines []Line) Cents {
	var total Cents
	for _, line := range lines {
		total += line.Price
	}
	return total
}

// cartOf returns the cart that the request names. A cart exists from its first use.
func (s *shop) cartOf(r *http.Request) *cart {
	name := r.PathValue("cart")
	if s.carts[name] == nil {
		s.carts[name] = &cart{Lines: []Line{}}
	}
	return s.carts[name]
}

func (s *shop) total(c *cart) Cents {
	return s.rules.Subtotal(c.Lines) * Cents(100-c.PercentOff) / 100
}

func (s *shop) showCart(w http.ResponseWriter, r *http.Request) {
	c := s.cartOf(r)
	c.Total = s.total(c)
	reply(w, http.StatusOK, c)
}

func (s *shop) setQuantity(w http.ResponseWriter, r *http.Request) {
	product, found := findProduct(r.PathValue("sku"))
	if !found {
		refuse(w, http.StatusNotFound, "no such product")
		return
	}
	quantity, err := strconv.Atoi(r.FormValue("quantity"))
	if err != nil {
		refuse(w, http.StatusUnprocessableEntity, "the quantity must be a whole number")
		return
	}
	if err := s.rules.CheckQuantity(product, quantity); err != nil {
		refuse(w, http.StatusUnprocessableEntity, err.Error())
		return
	}
	c := s.cartOf(r)
	c.Lines = slices.DeleteFunc(c.Lines, func(line Line) bool { return line.SKU == product.SKU })
	c.Lines = append(c.Lines, Line{SKU: product.SKU, Price: product.Price, Quantity: quantity})
	s.showCart(w, r)
}

func (s *shop) applyVoucher(w http.ResponseWriter, r *http.Request) {
	percent, found := vouchers[r.FormValue("code")]
	if !found {
		refuse(w, http.StatusUnprocessableEntity, "no such voucher")
		return
	}
	s.cartOf(r).PercentOff = percent
	s.showCart(w, r)
}
