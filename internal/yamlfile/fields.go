package yamlfile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// fieldSet holds the keys that a struct accepts. It is empty for any other type.
type fieldSet struct {
	names  []string
	byName map[string]*field
}

type field struct {
	index      []int
	quotedName string
	// requireValues is set by the tag blanks:"refused".
	requireValues bool
}

func newFieldSet(t reflect.Type) *fieldSet {
	set := &fieldSet{byName: map[string]*field{}}
	if t.Kind() == reflect.Struct {
		set.add(t, nil)
	}
	return set
}

// add adds the fields of a struct. at is its index in the outermost one.
func (s *fieldSet) add(t reflect.Type, at []int) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		index := slices.Concat(at, f.Index)
		switch {
		case strings.Contains(options, "inline"):
			s.add(f.Type, index)
		case f.IsExported() && name != "-":
			name = cmp.Or(name, strings.ToLower(f.Name))
			s.names = append(s.names, name)
			s.byName[name] = &field{index, quote(name), f.Tag.Get("blanks") == "refused"}
		}
	}
}

func (s *fieldSet) suggest(key string) string {
	if likely := Closest(key, s.names); likely != "" {
		return fmt.Sprintf("; did you mean %q?", likely)
	}
	return s.listing()
}

func (s *fieldSet) listing() string {
	if len(s.names) == 0 {
		return ""
	}
	return "; the keys here are " + strings.Join(s.names, ", ")
}
