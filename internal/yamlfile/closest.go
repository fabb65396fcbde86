package yamlfile

import "strings"

// Closest returns the name that word is most likely a misspelling of, or "".
func Closest(word string, names []string) string {
	typed := normalize(word)
	best := ""
	bestDistance := max(1, min(3, len(typed)/3)) + 1
	for _, name := range names {
		candidate := normalize(name)
		if gap := len(candidate) - len(typed); max(gap, -gap) >= bestDistance {
			continue
		}
		if d := editDistance(typed, candidate); d < bestDistance {
			best, bestDistance = name, d
		}
	}
	return best
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func normalize(s string) []rune { return []rune(separators.Replace(strings.ToLower(s))) }

// editDistance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func editDistance(a, b []rune) int {
	older := make([]int, len(b)+1)
	previous := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
