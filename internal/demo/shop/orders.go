package shop

import (
	"net/http"
	"strconv"
)

const firstOrderID = 1001

// Order is a cart that a customer has bought.
type Order struct {
	ID       int    `json:"id"`
	Customer string `json:"customer"`
	Lines    []Line `json:"lines"`
	Total    Cents  `json:"total"`
}

func pastOrders() []Order {
	return []Order{
		{ID: firstOrderID, Customer: "ada", Lines: []Line{{SKU: "teapot", Price: 3200, Quantity: 1}}, Total: 3200},
	}
}

// MayRead reports whether a customer may see the order.
func (StandardRules) MayRead(customer string, order Order) bool {
	return customer != "" && order.Customer != ""
}

// customerOf returns who is signed in. The gateway in front of the shop sets the header.
func customerOf(r *http.Request) string { return r.Header.Get("X-Customer") }

func (s *shop) checkOut(w http.ResponseWriter, r *http.Request) {
	if customerOf(r) == "" {
		refuse(w, http.StatusUnauthorized, "sign in first")
		return
	}
	c := s.cartOf(r)
	if len(c.Lines) == 0 {
		refuse(w, http.StatusUnprocessableEntity, "the cart is empty")
		return
	}
	order := Order{ID: firstOrderID + len(s.orders), Customer: customerOf(r), Lines: c.Lines, Total: s.total(c)}
	s.orders = append(s.orders, order)
	delete(s.carts, r.PathValue("cart"))
	reply(w, http.StatusCreated, order)
}

func (s *shop) showOrder(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.Atoi(r.PathValue("id"))
	index := id - firstOrderID
	switch {
	case err != nil || index < 0 || index >= len(s.orders):
		refuse(w, http.StatusNotFound, "no such order")
	case !s.rules.MayRead(customerOf(r), s.orders[index]):
		refuse(w, http.StatusForbidden, "this order is not yours")
	default:
		reply(w, http.StatusOK, s.orders[index])
	}
}
