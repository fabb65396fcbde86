// Package yamlfile decodes the YAML that people write, and refuses unknown keys.
package yamlfile

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode fills into from source. An empty document leaves it as it was.
func Decode(source string, into any) error {
	decoder := yaml.NewDecoder(strings.NewReader(source))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
