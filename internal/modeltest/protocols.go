package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

var protocols = map[string]func(io.Writer, Request, Answer){
	"/messages":         writeMessages,
	"/responses":        writeResponses,
	"/chat/completions": writeChat,
}

// wireCall is a tool call under the name that this agent knows.
type wireCall struct{ id, name, arguments string }

func wireCalls(r Request, a Answer) []wireCall {
	var calls []wireCall
	for i, c := range a.calls {
		switch {
		case c.tool != "":
		case r.Path == "/v1/responses" && !slices.Contains(r.Tools, "shell"):
			c.tool = "exec_command"
			c.arguments = object{"cmd": c.command, "yield_time_ms": 30000}
		case slices.Contains(r.Tools, "Bash"):
			c.tool = "Bash"
			c.arguments = object{"command": c.command}
		default:
			c.tool = "shell"
			c.arguments = object{"command": c.command}
		}
		calls = append(calls, wireCall{fmt.Sprintf("call_%d", len(r.Results)+i+1), c.tool, encode(c.arguments)})
	}
	return calls
}

// ending picks a protocol's word for why the answer ends.
func ending(a Answer, finished, calling, cut string) string {
	switch {
	case a.fault == cutOff:
		return cut
	case len(a.calls) > 0:
		return calling
	}
	return finished
}

func event(w io.Writer, name string, data object) {
	data["type"] = name
	_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, encode(data))
}

// writeMessages streams Anthropic's Messages API.
func writeMessages(w io.Writer, r Request, a Answer) {
	if slices.Contains(r.Tools, claudeOutputTool) && a.fault == noFault && json.Valid([]byte(a.text)) {
		a.text, a.calls = "", []call{{tool: claudeOutputTool, arguments: a.text}}
	}
	event(w, "message_start", object{"message": object{
		"id": fmt.Sprintf("msg_%d", len(r.Results)+1), "type": "message", "role": "assistant", "model": r.Model,
		"content": []object{}, "usage": object{
			"input_tokens": a.inputTokens - a.cachedTokens, "cache_read_input_tokens": a.cachedTokens, "output_tokens": 1,
		},
	}})
	index := 0
	block := func(start object, deltas ...object) {
		event(w, "content_block_start", object{"index": index, "content_block": start})
		for _, delta := range deltas {
			event(w, "content_block_delta", object{"index": index, "delta": delta})
		}
		event(w, "content_block_stop", object{"index": index})
		index++
	}
	if a.signature != "" {
		block(object{"type": "thinking", "thinking": ""}, object{"type": "thinking_delta", "thinking": Thought},
			object{"type": "signature_delta", "signature": a.signature})
	}
	if a.text != "" {
		var deltas []object
		for _, piece := range a.deltas() {
			deltas = append(deltas, object{"type": "text_delta", "text": piece})
		}
		block(object{"type": "text", "text": ""}, deltas...)
	}
	for _, c := range wireCalls(r, a) {
		block(object{"type": "tool_use", "id": c.id, "name": c.name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": c.arguments})
	}
	event(w, "message_delta", object{
		"delta": object{"stop_reason": ending(a, "end_turn", "tool_use", "max_tokens")},
		"usage": object{"output_tokens": a.outputTokens},
	})
	event(w, "message_stop", object{})
}

// writeResponses streams OpenAI's Responses API.
func writeResponses(w io.Writer, r Request, a Answer) {
	number := len(r.Results) + 1
	response := object{"id": fmt.Sprintf("resp_%d", number)}
	event(w, "response.created", object{"response": response})
	if a.signature != "" {
		event(w, "response.output_item.done",
			object{
				"item": object{
					"type": "reasoning", "id": fmt.Sprintf("rs_%d", number), "summary": []object{}, "encrypted_content": a.signature,
				},
			})
	}
	for _, piece := range a.pieces {
		event(w, "response.output_text.delta", object{"delta": piece})
	}
	if a.text != "" {
		event(w, "response.output_item.done", object{"item": object{
			"type": "message", "id": fmt.Sprintf("msg_%d", number), "role": "assistant",
			"content": []object{{"type": "output_text", "text": a.text}},
		}})
	}
	for _, c := range wireCalls(r, a) {
		item := object{"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
		if !json.Valid([]byte(c.arguments)) { // A free-form tool, such as apply_patch.
			item = object{"type": "custom_tool_call", "call_id": c.id, "name": c.name, "input": c.arguments}
		}
		event(w, "response.output_item.done", object{"item": item})
	}
	response["usage"] = object{
		"input_tokens": a.inputTokens, "output_tokens": a.outputTokens, "total_tokens": a.inputTokens + a.outputTokens,
		"input_tokens_details": object{"cached_tokens": a.cachedTokens},
	}
	if a.fault == cutOff {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	event(w, ending(a, "response.completed", "response.completed", "response.incomplete"), object{"response": response})
}

// writeChat answers Chat Completions, whole or streamed. Reasoning comes in the forms of Kimi, OpenRouter and
// Gemini at once.
func writeChat(w io.Writer, r Request, a Answer) {
	message := object{"role": "assistant", "content": a.text}
	var calls []object
	for i, c := range wireCalls(r, a) {
		calls = append(calls,
			object{"index": i, "id": c.id, "type": "function", "function": object{"name": c.name, "arguments": c.arguments}})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	reason := ending(a, "stop", "tool_calls", "length")
	last := object{"id": "chat_1", "model": r.Model}
	if !a.noUsage {
		last["usage"] = object{
			"prompt_tokens": a.inputTokens, "completion_tokens": a.outputTokens, "total_tokens": a.inputTokens + a.outputTokens,
			"prompt_tokens_details": object{"cached_tokens": a.cachedTokens},
		}
	}
	if !r.stream {
		last["object"] = "chat.completion"
		last["choices"] = []object{{"index": 0, "message": message, "finish_reason": reason}}
		_, _ = io.WriteString(w, encode(last))
		return
	}
	delta := func(delta object) {
		_, _ = fmt.Fprintf(w, "data: %s\n\n",
			encode(object{"id": "chat_1", "object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta}}}))
	}
	if a.signature != "" {
		for _, word := range strings.SplitAfter(Thought, " ") {
			delta(object{
				"reasoning_content": word, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": word}},
			})
		}
		delta(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": a.signature}}})
		if calls != nil {
			calls[0]["extra_content"] = object{"google": object{"thought_signature": a.signature}}
		}
	}
	for _, piece := range a.pieces {
		delta(object{"content": piece})
		message["content"] = ""
	}
	delta(message)
	last["object"] = "chat.completion.chunk"
	last["choices"] = []object{{"index": 0, "delta": object{}, "finish_reason": reason}}
	_, _ = fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", encode(last))
}
