package flow

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"
)

// slugLength is where a derived id is cut, in characters.
const slugLength = 40

// WithIDs returns a copy of f in which each step that had no id has one made
// from its title. The same titles always give the same ids.
func (f Flow) WithIDs() Flow {
	f = f.Clone()
	f.assignIDs()
	return f
}

// assignIDs is like WithIDs, but changes f's steps in place.
func (f Flow) assignIDs() {
	taken := map[string]bool{End: true}
	steps := f.AllSteps()
	for _, step := range steps {
		taken[step.ID] = true
	}
	repeats := map[string]int{}
	for i, step := range steps {
		if step.ID != "" {
			continue
		}
		base := slug(step.Title)
		id := base
		for taken[id] {
			repeats[base]++
			id = fmt.Sprintf("%s-%d", base, repeats[base]+1)
		}
		place, _ := f.StepAt(i)
		place.ID = id
		taken[id] = true
	}
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// slug makes an id from the first words of a title, in any writing system.
func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool {
		return !isWordRune(r) || unicode.Is(unicode.Variation_Selector, r)
	})
	if len(words) == 0 {
		return fmt.Sprintf("step-%08x", crc32.ChecksumIEEE([]byte(title)))
	}
	id := []rune(words[0])
	for _, word := range words[1:] {
		addition := []rune("-" + word)
		if len(id)+len(addition) > slugLength {
			break
		}
		id = append(id, addition...)
	}
	return string(id[:min(len(id), slugLength)])
}

func isValidID(id string) bool {
	return id != "" && len(id) <= maxIDLength &&
		!strings.ContainsFunc(id, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("-_.", r) })
}
