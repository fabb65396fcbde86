package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
)

// chatChunk is an event of a stream, or a whole reply. The SDK's type and its
// accumulator lose the fields in which servers carry reasoning, so it is read here.
type chatChunk struct {
	Choices []struct {
		Delta, Message fields
		FinishReason   string `json:"finish_reason"`
		// Usage is where Moonshot puts it.
		Usage *chatUsage
	}
	Usage *chatUsage
	Error json.RawMessage
}

type chatUsage struct {
	Input   int `json:"prompt_tokens"`
	Output  int `json:"completion_tokens"`
	Total   int `json:"total_tokens"`
	Details struct {
		Read    int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	// Cached is Moonshot's name for what was read from the cache, and CacheHits is DeepSeek's.
	Cached    int `json:"cached_tokens"`
	CacheHits int `json:"prompt_cache_hit_tokens"`
	// Cost is OpenRouter's own figure, in dollars.
	Cost json.RawMessage
}

// fields is a JSON object whose values stay as they came.
type fields map[string]json.RawMessage

// fieldOf gives the zero value for a field that is absent or of another type.
func fieldOf[T any](f fields, name string) (value T) {
	_ = json.Unmarshal(f[name], &value)
	return value
}

// merge adds a later piece. The named texts continue; any other value that is not empty replaces the one before.
func (f fields) merge(piece fields, texts ...string) {
	for name, value := range piece {
		earlier := f[name]
		switch {
		case !isSet(value), string(value) == `""` && earlier != nil:
		case slices.Contains(texts, name) && earlier != nil && earlier[0] == '"' && value[0] == '"':
			f[name] = append(earlier[:len(earlier)-1], value[1:]...)
		default:
			f[name] = value
		}
	}
}

// chatReply puts a message together from its pieces.
type chatReply struct {
	answer
	call    *call
	content strings.Builder
	// contentSent is how much of content was passed on or held back as reasoning.
	contentSent int
	message     fields
	// thoughts are the parts of the content that are not text, and details is OpenRouter's form of reasoning.
	thoughts, details []fields
	calls             []chatCall
}

type chatCall struct{ outer, function fields }

// belongsInMessage passes over a stream's own fields, which a strict server refuses to get back.
var belongsInMessage = lazy.Regexp(`refusal|reasoning|think|thought|extra_content|provider_specific`)

func newChatReply(c *call) *chatReply { return &chatReply{call: c, message: fields{}} }

func (r *chatReply) add(chunk chatChunk) error {
	if isSet(chunk.Error) {
		return errorInReply(llm.MustMarshal(fields{"error": chunk.Error}))
	}
	r.addUsage(chunk.Usage)
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	r.addUsage(choice.Usage)
	piece := choice.Delta
	whole := choice.Delta == nil && !r.started
	if whole {
		piece = choice.Message
	}
	r.started = r.started || piece != nil
	r.finishReason = cmp.Or(choice.FinishReason, r.finishReason)
	r.addContent(piece)
	for _, call := range fieldOf[[]fields](piece, "tool_calls") {
		r.addCall(call, whole)
	}
	for _, detail := range fieldOf[[]fields](piece, "reasoning_details") {
		r.addDetail(detail)
	}
	if !whole {
		maps.DeleteFunc(piece, func(name string, _ json.RawMessage) bool { return !belongsInMessage().MatchString(name) })
	}
	r.message.merge(piece, "refusal", "reasoning", "reasoning_content")
	r.call.onEvent(r.newText())
	return nil
}

func (r *chatReply) addUsage(u *chatUsage) {
	if u == nil || u.Input <= 0 {
		return
	}
	// Gemini counts thinking only in the total.
	r.tokens = cost.Tokens{
		Input: u.Input, Output: max(u.Output, u.Total-u.Input),
		CacheRead: max(u.Details.Read, u.Cached, u.CacheHits), CacheWrite: u.Details.Written,
	}
	if json.Unmarshal(u.Cost, &r.billed) != nil {
		r.billed = nil
	}
}

// addContent takes a text, or a list of typed parts.
func (r *chatReply) addContent(piece fields) {
	r.content.WriteString(fieldOf[string](piece, "content"))
	for _, part := range fieldOf[[]fields](piece, "content") {
		switch fieldOf[string](part, "type") {
		case "text", "output_text", "":
			r.content.WriteString(fieldOf[string](part, "text"))
		case "refusal":
			r.refusal += fieldOf[string](part, "refusal")
		default:
			r.thoughts = append(r.thoughts, part)
		}
	}
}

// newText is what the content has gained, but for a leading <think> block.
func (r *chatReply) newText() string {
	const start, end = "<think>", "</think>"
	content := r.content.String()
	if opening := strings.TrimSpace(content); r.contentSent == 0 &&
		(strings.HasPrefix(opening, start) || strings.HasPrefix(start, opening)) {
		at := strings.Index(content, end)
		if at < 0 {
			return ""
		}
		r.contentSent = at + len(end)
	}
	words := content[r.contentSent:]
	r.contentSent = len(content)
	return words
}

// addCall continues the latest call with the same index, unless the piece has
// an id of its own: Gemini gives no index, and some servers always give 0.
func (r *chatReply) addCall(piece fields, whole bool) {
	function := fieldOf[fields](piece, "function")
	id := fieldOf[string](piece, "id")
	if arguments := function["arguments"]; isSet(arguments) && arguments[0] != '"' {
		function["arguments"] = llm.MustMarshal(string(arguments))
	}
	at := len(r.calls) - 1
	for at >= 0 && piece["index"] != nil && string(r.calls[at].outer["index"]) != string(piece["index"]) {
		at--
	}
	if at < 0 || whole || r.calls[at].endsBefore(id, function) {
		at = len(r.calls)
		r.calls = append(r.calls, chatCall{fields{}, fields{}})
	}
	r.calls[at].outer.merge(piece)
	r.calls[at].function.merge(function, "arguments")
}

// endsBefore reports whether a piece with this id and function starts another call.
func (c chatCall) endsBefore(id string, function fields) bool {
	if id != "" {
		return id != cmp.Or(fieldOf[string](c.outer, "id"), id)
	}
	named := fieldOf[string](function, "name") != "" && fieldOf[string](function, "arguments") != ""
	return named && json.Valid([]byte(fieldOf[string](c.function, "arguments")))
}

// addDetail joins the pieces of one block of reasoning, whose signature holds only for the whole.
func (r *chatReply) addDetail(piece fields) {
	if piece == nil {
		return
	}
	if len(r.details) > 0 && piece["data"] == nil {
		last := r.details[len(r.details)-1]
		sameBlock := string(last["type"]) == string(piece["type"]) && string(last["index"]) == string(piece["index"])
		if sameBlock && fieldOf[string](last, "signature") == "" {
			last.merge(piece, "text", "summary")
			return
		}
	}
	r.details = append(r.details, piece)
}

// finish gives the answer, with the message in the form that servers take back.
func (r *chatReply) finish() answer {
	r.Text, r.refusal = r.content.String(), r.refusal+fieldOf[string](r.message, "refusal")
	r.message["role"], r.message["content"] = llm.MustMarshal("assistant"), llm.MustMarshal(r.Text)
	if len(r.thoughts) > 0 {
		r.message["content"] = llm.MustMarshal(append(r.thoughts,
			fields{"type": llm.MustMarshal("text"), "text": llm.MustMarshal(r.Text)}))
	}
	if len(r.details) > 0 {
		r.message["reasoning_details"] = llm.MustMarshal(r.details)
	}
	var calls []fields
	for i, c := range r.calls {
		call := ToolCall{
			ID:   cmp.Or(fieldOf[string](c.outer, "id"), fmt.Sprintf("call_%d_%d", len(r.call.Exchanges), i)),
			Name: fieldOf[string](c.function, "name"), Arguments: cmp.Or(fieldOf[string](c.function, "arguments"), "{}"),
		}
		c.function["arguments"] = llm.MustMarshal(call.Arguments)
		c.outer.merge(fields{
			"id": llm.MustMarshal(call.ID), "type": llm.MustMarshal("function"), "function": llm.MustMarshal(c.function),
		})
		delete(c.outer, "index")
		r.Calls = append(r.Calls, call)
		calls = append(calls, c.outer)
	}
	r.message["tool_calls"] = llm.MustMarshal(calls)
	r.items = []json.RawMessage{llm.MustMarshal(r.message)}
	return r.answer
}
