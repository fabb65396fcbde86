// Command gen writes prices.json and its licence notice from a checkout of
// charm.land/catwalk: gen DIR DATE.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	providers = []string{"anthropic", "openai", "gemini", "moonshot", "openrouter"}
	// routedVendors limits the OpenRouter models in the table. It lists hundreds, and reports each call's cost
	// itself.
	routedVendors = []string{"anthropic", "openai", "google", "moonshotai"}
	snapshotDate  = regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`)
)

type model struct {
	ID        string  `json:"id"`
	Input     float64 `json:"cost_per_1m_in"`
	Output    float64 `json:"cost_per_1m_out"`
	CachedIn  float64 `json:"cost_per_1m_in_cached"`
	CachedOut float64 `json:"cost_per_1m_out_cached"`
	Context   int     `json:"context_window"`
	MaxOutput int     `json:"default_max_tokens"`
}

// cacheRead picks the lower cache price: catwalk keeps the read price in either field.
func (m model) cacheRead() float64 {
	price := m.Input
	for _, p := range []float64{m.CachedIn, m.CachedOut} {
		if p > 0 {
			price = min(price, p)
		}
	}
	return price
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: gen CATWALK_DIR YYYY-MM-DD")
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func generate(dir, date string) error {
	var rows []string
	for _, provider := range providers {
		source, err := os.ReadFile(filepath.Join(dir, "internal/providers/configs", provider+".json"))
		if err != nil {
			return err
		}
		var config struct{ Models []model }
		if err := json.Unmarshal(source, &config); err != nil {
			return fmt.Errorf("%s: %w", provider, err)
		}
		for _, m := range config.Models {
			name := strings.ToLower(m.ID)
			undated := snapshotDate.ReplaceAllString(name, "")
			vendor, _, routed := strings.Cut(name, "/")
			// catwalk writes zero for a price that it does not know.
			if m.Input == 0 || routed && (name != undated || !slices.Contains(routedVendors, vendor)) {
				continue
			}
			rows = append(rows,
				fmt.Sprintf(`%q: {"input": %.6g, "output": %.6g, "cached": %.6g, "context": %d, "max_output": %d}`,
					undated, m.Input, m.Output, m.cacheRead(), m.Context, m.MaxOutput))
		}
	}
	slices.Sort(rows)
	licence, err := os.ReadFile(filepath.Join(dir, "LICENSE"))
	if err != nil {
		return err
	}
	notice := "prices.json is derived from charm.land/catwalk, under this licence.\n\n" + string(licence)
	table := fmt.Sprintf("{\"date\": %q, \"models\": {\n%s\n}}\n", date, strings.Join(rows, ",\n"))
	return errors.Join(os.WriteFile("prices.json", []byte(table), 0o644), os.WriteFile("NOTICE", []byte(notice), 0o644))
}
