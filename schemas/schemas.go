// Package schemas holds the JSON Schemas by which an editor completes and checks flow files and suite files.
// `go test ./internal/suite -run Schema -update` makes them from the Go types.
package schemas

import _ "embed"

// Flow is the schema of a flow file.
//
//go:embed flow.schema.json
var Flow string

// Suite is the schema of a suite's proctor.yaml.
//
//go:embed suite.schema.json
var Suite string
