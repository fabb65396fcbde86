package cost

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/internal/lazy"
)

//go:generate go run ./gen $CATWALK_DIR $CATWALK_DATE

// Price is in dollars per million tokens.
type Price struct {
	Input  float64 `yaml:"input" json:"input"`
	Output float64 `yaml:"output" json:"output"`
	// Cached is for input read from the provider's cache; zero means the same as Input.
	Cached float64 `yaml:"cached" json:"cached,omitempty"`
	// CacheWrite is for input written to the cache; zero means 1.25 times Input.
	CacheWrite float64 `yaml:"cache_write" json:"cache_write,omitempty"`
}

// Tokens are the counts of one call. Input includes what was read from the cache and written to it.
type Tokens struct{ Input, CacheRead, CacheWrite, Output int }

// Dollars returns the cost of a call.
func (p Price) Dollars(t Tokens) float64 {
	const usualWriteRate = 1.25
	read := min(t.CacheRead, t.Input)
	written := min(t.CacheWrite, t.Input-read)
	perMillion := float64(t.Input-read-written)*p.Input +
		float64(read)*cmp.Or(p.Cached, p.Input) +
		float64(written)*cmp.Or(p.CacheWrite, p.Input*usualWriteRate) +
		float64(t.Output)*p.Output
	return perMillion / 1e6
}

// Call returns the usage of one call to model, marked Unpriced if its price is unknown. input includes the cached
// tokens.
func Call(model string, overrides map[string]Price, input, cached, output int) Usage {
	price, known := Lookup(model, overrides)
	return Usage{
		ModelCalls: 1, InputTokens: input, OutputTokens: output,
		Dollars: price.Dollars(Tokens{Input: input, CacheRead: cached, Output: output}), Unpriced: !known,
	}
}

// Lookup finds a model's price among the user's overrides, then in the table.
func Lookup(model string, overrides map[string]Price) (Price, bool) {
	if price, ok := overrides[model]; ok {
		return price, true
	}
	for name, price := range overrides {
		if strings.EqualFold(name, model) {
			return price, true
		}
	}
	entry, ok := findEntry(model)
	return entry.Price, ok
}

// Limits are a model's sizes in tokens.
type Limits struct {
	Context   int `json:"context"`
	MaxOutput int `json:"max_output"`
}

// LimitsOf finds a model's sizes in the table.
func LimitsOf(model string) (Limits, bool) {
	entry, ok := findEntry(model)
	return entry.Limits, ok
}

//go:embed prices.json
var tableJSON []byte

type entry struct {
	Price
	Limits
}

type priceTable struct {
	Date   string           `json:"date"`
	Models map[string]entry `json:"models"`
}

var table = sync.OnceValue(func() (t priceTable) {
	if err := json.Unmarshal(tableJSON, &t); err != nil {
		panic(err)
	}
	return t
})

var snapshotDate = lazy.Regexp(`-20\d\d-?\d\d-?\d\d$`)

// findEntry looks a model up in the table. It ignores a date suffix, but never guesses from a similar name.
func findEntry(model string) (entry, bool) {
	name := strings.TrimPrefix(strings.ToLower(model), "models/")
	found, ok := table().Models[snapshotDate().ReplaceAllString(name, "")]
	return found, ok
}
