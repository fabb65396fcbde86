package modeltest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Thought is the reasoning that a vendor's server puts before each answer.
const Thought = "I should look first."

// A vendor refuses what its documentation says that it refuses.
type vendor struct {
	paths []string
	// env points proctor at a server with this address, as a user of the vendor would.
	env   func(url string) []string
	rules []vendorRule
}

// A vendorRule returns the server's complaint about a request, or "".
type vendorRule func(r Request, body vendorBody) string

const chatPath = "/v1/chat/completions"

func named(provider string, more ...string) func(string) []string {
	return func(url string) []string {
		return append([]string{"PROCTOR_PROVIDER=" + provider, "PROCTOR_BASE_URL=" + url + "/v1", "PROCTOR_API_KEY=" + Key},
			more...)
	}
}

var vendors = map[string]vendor{
	"anthropic": {
		paths: []string{"/v1/messages"},
		env:   func(url string) []string { return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key} },
		rules: []vendorRule{
			bearer, header("Anthropic-Version", "2026-10-21"),
			needs("max_tokens"), plainSchemas, boundThinking, wellFormedBlocks,
			only("model", "max_tokens", "messages", "system", "tools", "thinking", "output_config", "stream"),
		},
	},
	"openai": {
		paths: []string{"/v1/responses"},
		env:   func(url string) []string { return []string{"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_KEY=" + Key} },
		rules: append(responsesRules, bearer),
	},
	"azure": {
		paths: []string{"/openai/v1/responses"},
		env: func(url string) []string {
			return []string{"AZURE_OPENAI_ENDPOINT=" + url + "/", "AZURE_OPENAI_API_KEY=" + Key, "PROCTOR_MODEL=gpt-6.1-sol"}
		},
		rules: append(responsesRules, header("Api-Key", Key)),
	},
	"moonshot": {
		paths: []string{chatPath}, env: named("moonshot"),
		rules: []vendorRule{bearer, answeredCalls, refuses("temperature"), sentBack(`"reasoning_content":"` + Thought + `"`)},
	},
	"openrouter": {
		paths: []string{chatPath}, env: named("openrouter"),
		rules: []vendorRule{bearer, answeredCalls, plainSchemas, wholeReasoningDetails},
	},
	"gemini": {
		paths: []string{chatPath}, env: named("gemini"),
		rules: []vendorRule{
			bearer, answeredCalls, refuses("store", "provider", "prompt_cache_key"), sentBack(`"thought_signature":"sig-`),
		},
	},
	"ollama": {
		paths: []string{chatPath}, env: named("ollama", "PROCTOR_MODEL=qwen"),
		rules: []vendorRule{answeredCalls, needs("max_tokens", "model"), fitsContext(4096)},
	},
	"llama.cpp": {
		paths: []string{chatPath}, env: named("llama.cpp"),
		rules: []vendorRule{answeredCalls, needs("max_tokens"), fitsContext(8192)},
	},
	"vllm": {
		paths: []string{chatPath}, env: named("vllm", "PROCTOR_MODEL=qwen"),
		rules: []vendorRule{bearer, answeredCalls, needs("model"), fitsContext(8192)},
	},
	// This one stands for the strictest of the compatible servers.
	"compatible": {
		paths: []string{chatPath}, env: named("compatible", "PROCTOR_MODEL="+Model),
		rules: []vendorRule{
			bearer, answeredCalls, only("model", "messages", "max_tokens", "tools", "response_format", "stream"),
		},
	},
}

var responsesRules = []vendorRule{
	only("model", "instructions", "input", "max_output_tokens",
		"store", "include", "prompt_cache_key", "text", "tools", "stream"),
	plainSchemas, pairedItems,
}

// NewVendor starts a server that holds requests to a provider's rules, and
// returns the variables that lead proctor to it. It reasons before each answer,
// streams in small pieces, and has half of each prompt in its cache.
func NewVendor(t testing.TB, provider string) (s *Server, env []string) {
	v, known := vendors[provider]
	if !known {
		t.Fatalf("modeltest has no rules for the provider %s", provider)
	}
	s = start(t, &v)
	return s, v.env(s.URL)
}

// vendorBody is what the rules look at, in any protocol.
type vendorBody struct {
	fields          map[string]json.RawMessage
	Messages, Input []json.RawMessage
	System, Tools   json.RawMessage
	Include         []string
	MaxTokens       int `json:"max_tokens"`
}

// vendorItem is a message, an input item or a content block.
type vendorItem struct {
	Type, Role, ID, Text, Thinking, Signature string
	CallID                                    string `json:"call_id"`
	ToolCallID                                string `json:"tool_call_id"`
	ToolUseID                                 string `json:"tool_use_id"`
	Encrypted                                 string `json:"encrypted_content"`
	Content                                   json.RawMessage
	Calls                                     []vendorItem `json:"tool_calls"`
	Details                                   []vendorItem `json:"reasoning_details"`
}

func items(raw ...json.RawMessage) []vendorItem {
	list := make([]vendorItem, len(raw))
	for i := range raw {
		_ = json.Unmarshal(raw[i], &list[i])
	}
	return list
}

func (i vendorItem) blocks() (blocks []vendorItem) {
	_ = json.Unmarshal(i.Content, &blocks)
	return blocks
}

func (s *Server) answerAsVendor(r Request) Answer {
	var body vendorBody
	if err := cmp.Or(json.Unmarshal(r.Body, &body), json.Unmarshal(r.Body, &body.fields)); err != nil {
		return Status(http.StatusBadRequest, err.Error())
	}
	for _, rule := range s.vendor.rules {
		if complaint := rule(r, body); complaint != "" {
			return Status(http.StatusBadRequest, complaint)
		}
	}
	a := s.answer(r)
	a.signature = signature(body, len(body.Messages))
	a.cachedTokens = a.inputTokens / 2
	if r.Path != chatPath && body.Input != nil && !slices.Contains(body.Include, "reasoning.encrypted_content") {
		a.signature = ""
	}
	if !a.raw && a.pieces == nil {
		for piece := range slices.Chunk([]rune(a.text), 7) {
			a.pieces = append(a.pieces, string(piece))
		}
	}
	return a
}

var cacheMark = regexp.MustCompile(`,"cache_control":\{"type":"ephemeral"\}`)

// signature binds reasoning to the system prompt, the tools and the first messages of a request.
func signature(body vendorBody, messages int) string {
	prefix := cacheMark.ReplaceAllString(encode([]any{body.System, body.Tools, body.Messages[:messages]}), "")
	return fmt.Sprintf("sig-%x", sha256.Sum256([]byte(prefix)))
}

var bearer = header("Authorization", "Bearer "+Key)

func header(name, value string) vendorRule {
	return func(r Request, _ vendorBody) string {
		return complain(r.Header.Get(name) != value, "the header %s is missing or wrong", name)
	}
}

func complain(wrong bool, format string, args ...any) string {
	if wrong {
		return fmt.Sprintf(format, args...)
	}
	return ""
}

func needs(names ...string) vendorRule {
	return func(_ Request, body vendorBody) string {
		return complain(slices.ContainsFunc(names, func(name string) bool { return body.fields[name] == nil }),
			"a required field is missing")
	}
}

func refuses(names ...string) vendorRule {
	return unknownField(func(name string) bool { return slices.Contains(names, name) })
}

func only(names ...string) vendorRule {
	return unknownField(func(name string) bool { return !slices.Contains(names, name) })
}

func unknownField(unknown func(name string) bool) vendorRule {
	return func(_ Request, body vendorBody) string {
		for name := range body.fields {
			if unknown(name) {
				return name + ": Extra inputs are not permitted"
			}
		}
		return ""
	}
}

func fitsContext(tokens int) vendorRule {
	return func(r Request, body vendorBody) string {
		return complain(len(r.Prompt+strings.Join(r.Results, ""))/4+body.MaxTokens > tokens,
			"This model's maximum context length is %d tokens", tokens)
	}
}

var (
	objectSchema  = regexp.MustCompile(`"type":"object"`)
	closedSchema  = regexp.MustCompile(`"additionalProperties":false`)
	unusedKeyword = regexp.MustCompile(`"(minimum|maximum|minLength|maxLength|maxItems|oneOf|\$ref)":`)
)

// plainSchemas is what strict structured output asks of every schema.
func plainSchemas(_ Request, body vendorBody) string {
	schemas := slices.Concat(body.fields["output_config"], body.fields["text"], body.fields["response_format"], body.Tools)
	open := len(objectSchema.FindAll(schemas, -1)) != len(closedSchema.FindAll(schemas, -1))
	return complain(open || unusedKeyword.Match(schemas), "strict mode does not take one of these keywords")
}

// boundThinking wants each thinking block back as it was given, after the same conversation.
func boundThinking(_ Request, body vendorBody) string {
	for i, message := range items(body.Messages...) {
		for _, block := range message.blocks() {
			if block.Type == "thinking" && (block.Thinking != Thought || block.Signature != signature(body, i)) {
				return "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
			}
		}
	}
	return ""
}

// wellFormedBlocks wants turns that alternate, a result for each tool_use, no blank text, and at most four cache marks.
func wellFormedBlocks(r Request, body vendorBody) string {
	var awaited []string
	for i, message := range items(body.Messages...) {
		var used, answered []string
		for _, block := range message.blocks() {
			switch block.Type {
			case "text":
				if strings.TrimSpace(block.Text) == "" {
					return "text content blocks must be non-empty"
				}
			case "tool_use":
				used = append(used, block.ID)
			case "tool_result":
				answered = append(answered, block.ToolUseID)
			}
		}
		if message.Role != []string{"user", "assistant"}[i%2] || !slices.Equal(awaited, answered) {
			return "each tool_use block must have a tool_result block in the next message"
		}
		awaited = used
	}
	return complain(len(cacheMark.FindAll(r.Body, -1)) > 4, "a maximum of 4 blocks with cache_control may be provided")
}

// pairedItems wants each call after its reasoning, and each output after its call.
func pairedItems(_ Request, body vendorBody) string {
	var calls []string
	previous := vendorItem{}
	for _, item := range items(body.Input...) {
		switch {
		case item.Type == "reasoning" && item.Encrypted == "":
			return "Items are not persisted when `store` is set to false."
		case item.Type == "function_call" && (previous.Type == "function_call_output" || previous.Role == "user"):
			return "Item of type 'function_call' was provided without its required 'reasoning' item."
		case item.Type == "function_call":
			calls = append(calls, item.CallID)
		case item.Type == "function_call_output" && !slices.Contains(calls, item.CallID):
			return "No tool call found for function call output."
		}
		previous = item
	}
	return ""
}

func answeredCalls(_ Request, body vendorBody) string {
	var asked, answered []string
	for _, message := range items(body.Messages...) {
		for _, call := range message.Calls {
			asked = append(asked, call.ID)
		}
		if message.Role == "tool" {
			answered = append(answered, message.ToolCallID)
		}
	}
	return complain(!slices.Equal(asked, answered), "each tool call must be followed by a tool message with its id")
}

// sentBack wants a piece of JSON in each of the model's earlier messages.
func sentBack(piece string) vendorRule {
	return func(_ Request, body vendorBody) string {
		return complain(slices.ContainsFunc(body.Messages, func(raw json.RawMessage) bool {
			return items(raw)[0].Role == "assistant" && !strings.Contains(string(raw), piece)
		}), "an assistant message lacks %s", piece)
	}
}

func wholeReasoningDetails(_ Request, body vendorBody) string {
	return complain(slices.ContainsFunc(items(body.Messages...), func(m vendorItem) bool {
		return m.Role == "assistant" && (len(m.Details) != 1 || m.Details[0].Text != Thought || m.Details[0].Signature == "")
	}), "Invalid `signature` in `thinking` block")
}
