package suite

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"

	validator "github.com/google/jsonschema-go/jsonschema"
	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/schemas"
)

var update = flag.Bool("update", false, "write the files in schemas/")

// hints are what an editor shows for a key, by its Go type and field.
var hints = map[string]string{
	"Flow.Goal":     "What the flow tests, in one sentence.",
	"Flow.Expected": "What holds when the whole flow has passed.",
	"Flow.Tags":     "Words by which `proctor test --tag` chooses this flow.",
	"Flow.FromPlan": "A digest of the plan that this flow was made from. proctor writes it.",
	"Flow.Notes":    "What every step's agent should know.",
	"Flow.Services": "Programs that run for as long as the flow does, in a copy of the repository.",
	"Flow.Setup":    "Steps that must pass before any test step starts.",
	"Flow.Steps":    "The test steps, in order.",
	"Flow.Teardown": "Steps that come last, however the run went.",

	"Note.Kind":  "Either note or config.",
	"Note.Title": "A heading for the note.",
	"Note.Text":  "The note itself.",

	"Service.Repo":  "The repository to copy. The default is the project's first.",
	"Service.Setup": "A command that runs to its end first, such as a build.",
	"Service.Run":   "The command that starts the service and keeps running.",
	"Service.Ready": "A command that succeeds once the service answers.",

	"Step.ID":        "A name for branches and --step. The default is made from the title.",
	"Step.Title":     "The step's name in screens and reports.",
	"Step.Parallel":  "Run this step together with the parallel steps beside it.",
	"Step.Writable":  "Give the step a copy of the first repository to work in, which is removed when the step ends.",
	"Step.Timeout":   "The longest that the whole step may take, such as 2m.",
	"Step.Do":        "What the agent should do, in plain words.",
	"Step.Points":    "Details that the agent should attend to.",
	"Step.Criteria":  "What must be shown for the step to pass, one statement each.",
	"Step.Branches":  "Where to go next when a condition is shown to hold.",
	"Step.MaxVisits": "How many times branches may lead to this step.",
	"Step.Checks":    "Commands and requests, with what is expected of them. They need no model.",

	"Branch.When": "The condition, in plain words.",
	"Branch.To":   "The id of a test step, or end.",

	"Check.Run":      "A shell command. A check has either run or http.",
	"Check.HTTP":     "A method and a URL, such as POST $API/carts.",
	"Check.Headers":  "The request's headers.",
	"Check.Body":     "The request's body. A mapping or a list is sent as JSON, and text as it is.",
	"Check.Form":     "The fields of a form to send.",
	"Check.Within":   "Try the check again until it holds, for at most this long, such as 30s.",
	"Check.Exit":     "The exit status that the command must end with.",
	"Check.Contains": "Texts that must be in the output. $NAME is not replaced in them.",
	"Check.Expect":   "What must hold of the output or the response.",
	"Check.Covers":   "The criteria, numbered from 1, that rest on each expectation with no covers of its own.",
	"Check.Capture":  "Values to keep as variables for later checks and agents, by name.",

	"Expectation.Exit":        "The command's exit status.",
	"Expectation.Status":      "The response's status, or a list of which any will do.",
	"Expectation.Header":      "Look at this response header, and not at the body.",
	"Expectation.Contains":    "Text that must be there.",
	"Expectation.NotContains": "Text that must not be there.",
	"Expectation.Equals":      "The whole text, trailing white space aside.",
	"Expectation.Matches":     "An RE2 pattern that must match. ^ and $ are a line's ends.",
	"Expectation.NotMatches":  "An RE2 pattern that must not match.",
	"Expectation.JSON":        "A jq expression that must give true.",
	"Expectation.Covers":      "The criteria, numbered from 1, that rest on this expectation.",

	"Capture.JSON":   "A jq expression that gives the value.",
	"Capture.Header": "The response header that holds the value.",
	"Capture.Match":  "An RE2 pattern whose first group is the value.",
	"Capture.Secret": "Mask the value wherever it is shown or stored.",

	"settings.Name":            "The suite's name. The ids of its findings rest on it.",
	"settings.Secrets":         "Variables that are read from the environment at each run, never stored, and always masked.",
	"settings.EnvironmentsMap": "The systems that `proctor test --on NAME` can test. The first is the default.",
	"settings.Setup":           "Steps that come before each flow's own.",
	"settings.Teardown":        "Steps that come after each flow's own.",
	"settings.Known":           "Findings that do not fail the suite. `proctor finding ignore` writes them.",

	"environment.Env":      "This environment's variables.",
	"environment.Secrets":  "Secrets that only this environment needs.",
	"environment.Services": "Programs that run for as long as the suite does, in a copy of the repository.",

	"Known.Finding": "The finding's whole id.",
	"Known.Reason":  "Why it is set aside, such as its ticket.",
	"Known.Until":   "The last day on which it is set aside, such as 2027-02-01.",
	"Known.Flow":    "The flow that it was found in.",
	"Known.Title":   "The finding's title.",
}

func anyOf(kinds ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Extras: map[string]any{"type": kinds}}
}

// writtenAs gives the schema of a type whose YAML is not what its Go shape suggests, or nil.
func writtenAs(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[string]():
		// proctor reads an unquoted 25 or true as text.
		return anyOf("string", "number", "boolean")
	case reflect.TypeFor[flow.Body]():
		return anyOf("object", "array", "string", "number", "boolean")
	case reflect.TypeFor[flow.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ns|us|µs|ms|s|m|h))+$`}
	case reflect.TypeFor[flow.Statuses]():
		status := &jsonschema.Schema{Type: "integer", Minimum: "100", Maximum: "599"}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{status, {Type: "array", Items: status}}}
	}
	return nil
}

func schemaOf(t *testing.T, title string, file any) string {
	reflector := jsonschema.Reflector{
		Anonymous: true, ExpandedStruct: true, FieldNameTag: "yaml", Mapper: writtenAs,
		LookupComment: func(owner reflect.Type, field string) string {
			hint := hints[owner.Name()+"."+field]
			if field != "" && hint == "" {
				t.Errorf("%s.%s needs a line in hints", owner.Name(), field)
			}
			return hint
		},
	}
	schema := reflector.Reflect(file)
	schema.Title = title
	encoded, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded) + "\n"
}

func TestSchemasAreMadeFromTheTypes(t *testing.T) {
	for path, made := range map[string]string{
		"../../schemas/flow.schema.json":  schemaOf(t, "A proctor flow", flow.Flow{}),
		"../../schemas/suite.schema.json": schemaOf(t, "A proctor suite", settings{}),
	} {
		if *update {
			if err := os.WriteFile(path, []byte(made), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		written, err := os.ReadFile(path)
		if string(written) != made {
			t.Errorf("%s is out of date (%v); run `go test ./internal/suite -run Schema -update`", path, err)
		}
	}
}

func validate(t *testing.T, schemaText, source string) error {
	var schema validator.Schema
	if err := json.Unmarshal([]byte(schemaText), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var document any
	if err := yaml.Unmarshal([]byte(source), &document); err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(document)
}

func TestAnEditorAgreesWithProctor(t *testing.T) {
	example, err := os.ReadFile("../../examples/shop.flow.yaml")
	if err != nil {
		t.Fatal(err)
	}
	check := func(fields string) string { return "steps: [{title: A, checks: [{http: GET $API, " + fields + "}]}]" }
	for source, valid := range map[string]bool{
		string(example): true,
		check("body: {mugs: 2}, within: 1m30s, expect: [{status: [200, 204]}, {equals: 25}]"): true,
		check("body: hello, capture: {ID: {json: .id, secret: true}}"):                        true,

		"goal: No steps":                   false,
		"steps: [{do: No title}]":          false,
		check("expect: [{contain: mug}]"):  false,
		check("expect: {status: 200}"):     false,
		check("expect: [{status: 2000}]"):  false,
		check("within: 30"):                false,
		check("capture: {ID: {jq: .id}}"):  false,
		check("headers: {Accept: [a, b]}"): false,
	} {
		_, byProctor := flow.Parse(source)
		byEditor := validate(t, schemas.Flow, source)
		if (byProctor == nil) != valid || (byEditor == nil) != valid {
			t.Errorf("%s\nproctor says %v, and the schema says %v", source, byProctor, byEditor)
		}
	}
	for source, valid := range map[string]bool{
		"environments: {local: {env: {PORT: 3000}, services: [{run: npm start}]}}": true,
		"known: [{finding: 3f2a9c41d07e, reason: Ticket 412}]":                     true,

		"known: [{finding: 3f2a9c41d07e}]":    false,
		"environments: {local: {PORT: 3000}}": false,
		"coder: codex":                        false,
	} {
		byProctor := new(Suite).parse(source)
		byEditor := validate(t, schemas.Suite, source)
		if (byProctor == nil) != valid || (byEditor == nil) != valid {
			t.Errorf("%s\nproctor says %v, and the schema says %v", source, byProctor, byEditor)
		}
	}
}
