package yamlfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// randomItems writes mappings that set some keys, leave some null, and merge or repeat earlier ones.
func randomItems(random *rand.Rand, count int) (items []string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for i := range count {
		pairs := []string{
			pick("", "name: a", "name: 1.50", "name: ~", `name: "null"`, "name: 2027-01-02", "name: 0x1F", "name: no"),
			pick("", "texts: []", "texts: [x, 7, true]", "texts: null"),
		}
		if i > 0 {
			one, other := random.IntN(i), random.IntN(i)
			pairs = append(pairs, pick("", fmt.Sprintf("<<: *i%d", one), fmt.Sprintf("<<: [*i%d, *i%d]", one, other),
				fmt.Sprintf("<<: {name: inner, <<: *i%d}", one)))
		}
		random.Shuffle(len(pairs), func(a, b int) { pairs[a], pairs[b] = pairs[b], pairs[a] })
		pairs = slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" })
		items = append(items, fmt.Sprintf("&i%d {%s}", i, strings.Join(pairs, ", ")))
	}
	return items
}

func TestAFileThatIsAcceptedMeansWhatItMeansToTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	defaults := func() settings {
		return settings{Inner: Inner{"default"}, Count: 3, On: new(true), ByName: map[string]item{"kept": {Name: "k"}}}
	}
	for range 2000 {
		source := fmt.Sprintf("items: [%s]\n%s\n%s\n%s\n%s\n%s\n", strings.Join(randomItems(random, 4), ", "),
			pick("", "by_name:", "by_name: {a: *i3, 2: *i1, b: }", "by_name: {a: *i0, <<: {a: *i1, c: *i2}}"),
			pick("", "count:", "count: 0o17", "<<: {count: 9, wait: 3s}"), pick("", "on:", "on: false"),
			pick("", "wait: 1m", "wait:"), pick("", "base_url:", "base_url: 'x'"))
		got, want := defaults(), defaults()
		if err := errors.Join(Decode(source, &got), yaml.Unmarshal([]byte(source), &want)); err != nil {
			t.Fatalf("%s\n%v", source, err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\ngives %+v\nwant  %+v", source, got, want)
		}
	}
}
