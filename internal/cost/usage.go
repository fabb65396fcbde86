// Package cost counts the tokens of model calls, and prices them from a bundled table or the user's own prices.
package cost

import "fmt"

// Usage is what one or more model calls consumed.
type Usage struct {
	ModelCalls   int     `json:"model_calls"`
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	Dollars      float64 `json:"dollars"`
	// Unpriced means that some calls have no known price, so Dollars is a lower bound.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Plus returns the sum of u and other.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		ModelCalls:   u.ModelCalls + other.ModelCalls,
		InputTokens:  u.InputTokens + other.InputTokens,
		OutputTokens: u.OutputTokens + other.OutputTokens,
		Dollars:      u.Dollars + other.Dollars,
		Unpriced:     u.Unpriced || other.Unpriced,
	}
}

// Money formats the cost for a person. An unknown price is never shown as zero.
func (u Usage) Money() string {
	amount := fmt.Sprintf("$%.2f", u.Dollars)
	if u.Dollars > 0 && u.Dollars < 0.01 {
		amount = fmt.Sprintf("$%.4f", u.Dollars)
	}
	switch {
	case u.Unpriced && u.Dollars == 0:
		return "cost unknown"
	case u.Unpriced:
		return amount + " + unknown"
	}
	return amount
}
