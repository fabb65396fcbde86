package modeltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is one recorded request. A Fake's has no Path, Header or Body.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte

	// Name is the schema's name, or empty for an agent's request.
	Name  string
	Model string
	// Prompt is the text of the system and user messages.
	Prompt string
	// Tools names the tools on offer, and Results holds what the calls so far gave.
	Tools   []string
	Results []string

	stream bool
}

// Unnamed is the Name of a request for structured output whose schema has no title.
const Unnamed = "unnamed"

const claudeOutputTool = "StructuredOutput"

// wireRequest is the union of the three protocols' requests.
type wireRequest struct {
	Model           string
	Stream          bool
	System          content
	Instructions    string
	Messages, Input []part
	Tools           []struct {
		Name        string
		Function    struct{ Name string }
		InputSchema titled `json:"input_schema"`
	}
	ResponseFormat struct {
		Schema struct{ Name string } `json:"json_schema"`
	} `json:"response_format"`
	Text struct{ Format struct{ Schema *titled } }
}

type titled struct{ Title string }

// part is a message, an input item or a content block.
type part struct {
	Type, Role, Text string
	Content, Output  content
}

// content is a string or a list of parts.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (c content) text() string {
	var texts []string
	for _, p := range c {
		if p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// titleInPrompt finds the title of a schema that was sent only as text.
var titleInPrompt = regexp.MustCompile(`"title":"(\w+)","required":\[`)

func parseRequest(r *http.Request, body []byte) (Request, error) {
	var wire wireRequest
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	request := Request{
		Path: r.URL.Path, Header: r.Header.Clone(), Body: body,
		Model: wire.Model, Name: wire.ResponseFormat.Schema.Name, stream: wire.Stream,
	}
	prompt := content{{Text: wire.System.text()}, {Text: wire.Instructions}}
	for _, message := range slices.Concat(wire.Messages, wire.Input) {
		switch {
		case message.Role == "tool":
			request.Results = append(request.Results, message.Content.text())
		case strings.HasSuffix(message.Type, "call_output"):
			request.Results = append(request.Results, message.Output.text())
		case message.Role != "assistant":
			prompt = append(prompt, message.Content...)
			for _, block := range message.Content {
				if block.Type == "tool_result" {
					request.Results = append(request.Results, block.Content.text())
				}
			}
		}
	}
	request.Prompt = prompt.text()
	schema := wire.Text.Format.Schema
	for _, tool := range wire.Tools {
		request.Tools = append(request.Tools, cmp.Or(tool.Name, tool.Function.Name))
		if tool.Name == claudeOutputTool {
			schema = &tool.InputSchema
		}
	}
	if schema != nil {
		request.Name = cmp.Or(schema.Title, Unnamed)
	}
	if title := titleInPrompt.FindStringSubmatch(request.Prompt); title != nil && request.Name == "" {
		request.Name = title[1]
	}
	return request, nil
}
