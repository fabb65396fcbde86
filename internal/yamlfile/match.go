package yamlfile

import (
	"crypto/sha256"
	"slices"

	"go.yaml.in/yaml/v3"
)

// similarSearchRange is how many positions away in a list an edited item is looked for.
const similarSearchRange = 50

type digest [sha256.Size]byte

// digests caches a hash of each node's value. Equal values have equal hashes, however they are formatted.
type digests map[*yaml.Node]digest

func (d digests) of(node *yaml.Node) digest {
	node = resolveAlias(node)
	sum, known := d[node]
	if known || node == nil {
		return sum
	}
	content := []byte(node.ShortTag() + " " + node.Value)
	for _, inner := range node.Content {
		part := d.of(inner)
		content = append(content, part[:]...)
	}
	d[node] = sha256.Sum256(content)
	return d[node]
}

func (d digests) same(a, b *yaml.Node) bool { return d.of(a) == d.of(b) }

// matchItems returns, for each item of now, its index in was, or -1 if it is new. Items are matched by id, then by
// content, then by the values that they share, and last by position.
func (d digests) matchItems(was, now []*yaml.Node) []int {
	from := slices.Repeat([]int{-1}, len(now))
	taken := make([]bool, len(was))
	id := func(item *yaml.Node) *yaml.Node { return valuesByKey(item)["id"] }
	for _, identity := range []func(*yaml.Node) *yaml.Node{id, resolveAlias} {
		free := map[digest][]int{}
		for i, item := range was {
			if mark := identity(item); mark != nil && !taken[i] {
				free[d.of(mark)] = append(free[d.of(mark)], i)
			}
		}
		for i, item := range now {
			if mark := d.of(identity(item)); from[i] < 0 && len(free[mark]) > 0 {
				from[i] = free[mark][0]
				free[mark] = free[mark][1:]
				taken[from[i]] = true
			}
		}
	}
	for _, byPlace := range []bool{false, true} {
		next := 0
		for i, item := range now {
			switch {
			case from[i] >= 0:
			case !byPlace:
				from[i] = d.mostSimilar(item, was, taken, next)
			case next < len(was) && !taken[next] && id(item) == nil:
				from[i] = next
			}
			if from[i] >= 0 {
				taken[from[i]] = true
				next = from[i] + 1
			}
		}
	}
	return from
}

// mostSimilar returns the index of the unmatched item near around that shares the most values with item, or -1.
func (d digests) mostSimilar(item *yaml.Node, items []*yaml.Node, taken []bool, around int) int {
	values := valuesByKey(item)
	best, bestShare := -1, 0
	for i := max(0, around-similarSearchRange); i < min(len(items), around+similarSearchRange); i++ {
		share := 0
		for k := 0; !taken[i] && items[i].Kind == yaml.MappingNode && k < len(items[i].Content); k += 2 {
			if d.same(values[items[i].Content[k].Value], items[i].Content[k+1]) {
				// The first keys, such as a title or a command, identify an item best, so they weigh more.
				share += max(1, 4-k/2)
			}
		}
		if share > bestShare {
			best, bestShare = i, share
		}
	}
	return best
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// valuesByKey returns a mapping's values by key, and nothing for any other node.
func valuesByKey(node *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		values[node.Content[i].Value] = node.Content[i+1]
	}
	return values
}

// sharedKeys returns, in a's order, the keys that b has too.
func sharedKeys(a, b *yaml.Node) (keys []string) {
	other := valuesByKey(b)
	for i := 0; i < len(a.Content); i += 2 {
		if key := a.Content[i].Value; other[key] != nil {
			keys = append(keys, key)
		}
	}
	return keys
}
