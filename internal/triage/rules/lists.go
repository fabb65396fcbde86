package rules

import (
	"maps"
	"slices"
	"strings"
)

func every[T any](list []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !ok(item) })
}

func filter[List ~[]T, T any](list List, keep func(T) bool) (kept List) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func mapped[T, U any](list []T, change func(T) U) []U {
	result := make([]U, len(list))
	for i, item := range list {
		result[i] = change(item)
	}
	return result
}

// find gives the first item that matches, or the zero value.
func find[T any](list []T, matches func(T) bool) T { return at(list, slices.IndexFunc(list, matches)) }

// at gives the item at an index, or the zero value.
func at[T any](list []T, i int) (item T) {
	if i < 0 || i >= len(list) {
		return item
	}
	return list[i]
}

func last[T any](list []T) T { return at(list, len(list)-1) }

// cached works out the result for each key only once.
func cached[K comparable, V any](compute func(K) V) func(K) V {
	results := map[K]V{}
	return func(key K) V {
		if _, isKnown := results[key]; !isKnown {
			results[key] = compute(key)
		}
		return results[key]
	}
}

type set map[string]bool

func wordSet(list string) set { return setOf(strings.Fields(list)) }

func setOf(names ...[]string) set {
	s := set{}
	for _, name := range slices.Concat(names...) {
		s[name] = true
	}
	return s
}

func (s set) has(name string) bool       { return s[name] }
func (s set) hasAny(names []string) bool { return slices.ContainsFunc(names, s.has) }
func (s set) sorted() []string           { return slices.Sorted(maps.Keys(s)) }

// overlap is the share of their names that two sets have in common.
func overlap(a, b set) float64 {
	shared := len(filter(slices.Collect(maps.Keys(a)), b.has))
	return float64(shared) / float64(max(1, len(a)+len(b)-shared))
}
