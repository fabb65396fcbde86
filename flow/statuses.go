package flow

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Statuses lists the HTTP statuses that an expectation accepts. A single one is written as a number.
type Statuses []int

// String returns text such as "204 or 404".
func (s Statuses) String() string {
	var words []string
	for _, status := range s {
		words = append(words, strconv.Itoa(status))
	}
	return strings.Join(words, " or ")
}

// fileValue returns what is written in a file: a number, or a list of them.
func (s Statuses) fileValue() any {
	if len(s) == 1 {
		return s[0]
	}
	return []int(s)
}

// MarshalJSON implements json.Marshaler.
func (s Statuses) MarshalJSON() ([]byte, error) { return json.Marshal(s.fileValue()) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Statuses) UnmarshalJSON(data []byte) error {
	if status, err := strconv.Atoi(string(data)); err == nil {
		*s = Statuses{status}
		return nil
	}
	return json.Unmarshal(data, (*[]int)(s))
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Statuses) UnmarshalYAML(node *yaml.Node) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		items = node.Content
	}
	*s = nil
	for _, item := range items {
		status, err := strconv.Atoi(item.Value)
		if err != nil {
			return errors.New("give a whole number such as 200, or a list such as [204, 404]")
		}
		*s = append(*s, status)
	}
	return nil
}
