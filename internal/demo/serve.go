package demo

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/demo/shop"
)

// Bug is a defect planted in the shop. Its value is the id of the step that it fails in the sample's flow.
type Bug string

// The planted bugs.
const (
	SearchIsCaseSensitive    Bug = "search"
	TotalIgnoresQuantity     Bug = "two-mugs"
	NegativeQuantityAccepted Bug = "quantity"
	OrdersArePublic          Bug = "privacy"
	// OneMoreAppends is in the page's script, so only a browser shows it.
	OneMoreAppends Bug = "one-more"
)

// Bugs lists the planted bugs.
func Bugs() []Bug {
	return []Bug{SearchIsCaseSensitive, TotalIgnoresQuantity, NegativeQuantityAccepted, OrdersArePublic, OneMoreAppends}
}

// Handler returns a new shop that has the given bugs and no others.
func Handler(bugs ...Bug) http.Handler { return shop.New(fixedRules{bugs: bugs}) }

// Serve runs the shop as it ships, at address, until ctx ends.
func Serve(ctx context.Context, address string) error {
	server := &http.Server{Addr: address, Handler: shop.New(shop.StandardRules{}), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// fixedRules corrects the shop's own rules, except for the listed bugs. The corrections are here so that the sample's
// source does not reveal the bugs to an agent.
type fixedRules struct {
	shipped shop.StandardRules
	bugs    []Bug
}

func (m fixedRules) Matches(product shop.Product, query string) bool {
	if !slices.Contains(m.bugs, SearchIsCaseSensitive) {
		product.Name = strings.ToLower(product.Name)
	}
	return m.shipped.Matches(product, query)
}

func (m fixedRules) CheckQuantity(product shop.Product, quantity int) error {
	if !slices.Contains(m.bugs, NegativeQuantityAccepted) {
		quantity = max(quantity, 0)
	}
	return m.shipped.CheckQuantity(product, quantity)
}

func (m fixedRules) Subtotal(lines []shop.Line) shop.Cents {
	if slices.Contains(m.bugs, TotalIgnoresQuantity) {
		return m.shipped.Subtotal(lines)
	}
	var total shop.Cents
	for _, line := range lines {
		total += line.Price * shop.Cents(line.Quantity)
	}
	return total
}

func (m fixedRules) MayRead(customer string, order shop.Order) bool {
	return m.shipped.MayRead(customer, order) && (slices.Contains(m.bugs, OrdersArePublic) || customer == order.Customer)
}

func (m fixedRules) FrontPage() string {
	if slices.Contains(m.bugs, OneMoreAppends) {
		return m.shipped.FrontPage()
	}
	return strings.Replace(m.shipped.FrontPage(), "quantity.value + 1", "Number(quantity.value) + 1", 1)
}
