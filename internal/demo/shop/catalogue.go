package shop

import (
	"net/http"
	"strings"
)

// Product is something for sale.
type Product struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Price Cents  `json:"price"`
	Stock int    `json:"stock"`
}

var catalogue = []Product{
	{SKU: "mug", Name: "Mug", Price: 1250, Stock: 40},
	{SKU: "travel-mug", Name: "Travel mug", Price: 1800, Stock: 12},
	{SKU: "coaster", Name: "Cork coaster", Price: 300, Stock: 200},
	{SKU: "teapot", Name: "Teapot", Price: 3200, Stock: 0},
}

func findProduct(sku string) (Product, bool) {
	for _, product := range catalogue {
		if product.SKU == sku {
			return product, true
		}
	}
	return Product{}, false
}

// Matches reports whether a search finds the product.
func (StandardRules) Matches(product Product, query string) bool {
	return strings.Contains(product.Name, strings.ToLower(query))
}

func (s *shop) listProducts(w http.ResponseWriter, r *http.Request) {
	found := []Product{}
	for _, product := range catalogue {
		if s.rules.Matches(product, r.FormValue("q")) {
			found = append(found, product)
		}
	}
	reply(w, http.StatusOK, found)
}
