package provider_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/redact"
)

type answer struct {
	Colour string   `json:"colour" enum:"red,blue"`
	Notes  []string `json:"notes,omitempty" jsonschema:"remarks"`
}

const red = `{"colour":"red"}`

func clearKeys(t *testing.T) {
	for _, name := range append(provider.KeyVariables(),
		"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT") {
		t.Setenv(name, "")
	}
}

func newClient(t *testing.T, s config.Settings) *provider.Client {
	t.Helper()
	client, err := provider.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func ask(t *testing.T, m llm.Model, prompt string) (got answer, u cost.Usage, notices []string, err error) {
	request := llm.Request{Name: "paint", User: prompt, Notify: func(n string) { notices = append(notices, n) }}
	got, u, err = llm.Ask[answer](t.Context(), m, request, nil)
	return got, u, notices, err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), modeltest.Key) {
		t.Errorf("error = %v, want %q and no key", err, want)
	}
}

// whole is a chat completion in one JSON body, as some servers answer a request for a stream.
func whole(message, finish string) modeltest.Answer {
	return modeltest.Raw(200, "\n{\n"+`"error":null,"choices":[{"message":`+message+`,"finish_reason":"`+finish+`"}]}`)
}

func TestReplies(t *testing.T) {
	busy, content := modeltest.Status(429, "slow down"), `{"content":`+strconv.Quote(red)+`}`
	for name, c := range map[string]struct {
		replies  []any
		requests int
		err      string
	}{
		"plain":            {[]any{red}, 1, ""},
		"invalid once":     {[]any{`{"colour":"green"}`, red}, 2, ""},
		"busy, then fine":  {[]any{busy, modeltest.Status(500, "oops"), red}, 3, ""},
		"dropped once":     {[]any{modeltest.Drop(), red}, 2, ""},
		"ended early once": {[]any{modeltest.Say(`{"colour":"blue"}`).EndingEarly(2), red}, 2, ""},
		"no schemas":       {[]any{modeltest.Status(400, "response_format is unsupported"), red}, 2, ""},
		"prose":            {[]any{"It is red."}, 2, "invalid twice"},
		"two answers":      {[]any{red + `{"colour":"blue"}`}, 2, "two different answers"},
		"extra field":      {[]any{`{"colour":"red","hue":1}`}, 2, "hue"},
		"cut off once":     {[]any{modeltest.CutOff(red), red}, 2, ""},
		"cut off":          {[]any{modeltest.CutOff(red)}, 2, "cut off at its limit of 64000"},
		"empty":            {[]any{""}, 1, "no answer"},
		"bad key": {
			[]any{modeltest.Status(401, "bad key "+modeltest.Key)}, 1, "set a valid key in PROCTOR_API_KEY",
		},
		"no workspace": {
			[]any{modeltest.Status(400, "this API key needs the anthropic-workspace-id header")}, 1, "ANTHROPIC_WORKSPACE_ID",
		},
		"always broken":   {[]any{modeltest.Status(500, "oops")}, 4, "after 4 attempts"},
		"gateway timeout": {[]any{modeltest.Status(504, "late")}, 2, "may still be billed"},
		"overflow":        {[]any{modeltest.Status(500, "exceed_context_size_error")}, 2, "context_tokens"},
		"over a minute's": {
			[]any{modeltest.Status(429, "Request too large for the model on tokens per min")}, 1, "too long",
		},
		"error in a list": {
			[]any{modeltest.Raw(404, `[{"error":{"message":"no such\u001b[31m model"}}]`)}, 1, ": no such model;",
		},
		"error as text":     {[]any{modeltest.Raw(400, `{"error":"nope"}`)}, 1, ": nope;"},
		"error in a stream": {[]any{modeltest.Raw(200, `data: {"error":{"code":401,"message":"revoked"}}`)}, 1, "revoked"},
		"a web page":        {[]any{modeltest.Raw(200, "<html>")}, 1, "not a model's reply"},
		"refusal":           {[]any{whole(`{"refusal":"no"}`, "stop")}, 1, "refused"},
		"flood":             {[]any{modeltest.Flood()}, 1, "passed 4 MB"},
		"one body":          {[]any{whole(content, "stop")}, 1, ""},
		"another end":       {[]any{whole(content, "EOS")}, 1, ""},
		"an unknown end":    {[]any{whole(content, "abort")}, 1, "stopped early (abort)"},
		"only reasoning":    {[]any{whole(`{"reasoning_content":`+strconv.Quote(red)+`}`, "stop")}, 1, "no answer"},
		"content in parts": {[]any{whole(`{"content":[{"type":"thinking","text":"{\"colour\":\"blue\"}"},`+
			`{"type":"text","text":"{\"colour\":"},{"type":"text","text":"\"red\"}"}]}`, "stop")}, 1, ""},
		"a loose stream": {[]any{modeltest.Raw(200, "\uFEFF: wait\r\n\r\n"+`data: {"choices":[],"error":null}`+"\r\n\r\n"+
			`data:{"choices":[{"delta":`+content+`,"finish_reason":"stop"}]}`)}, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := modeltest.New(t)
			server.Reply("paint", c.replies...)
			got, _, notices, err := ask(t, newClient(t, server.Settings()), "go")
			if c.err != "" {
				wantError(t, err, c.err)
			} else if err != nil || got.Colour != "red" {
				t.Errorf("got %+v, %v", got, err)
			}
			if n := len(server.Requests()); n != c.requests || len(notices) != n-1 {
				t.Errorf("%d requests, want %d; notices %q", n, c.requests, notices)
			}
		})
	}
}

func TestPromptSize(t *testing.T) {
	server := modeltest.New(t)
	s := server.Settings()
	s.ContextTokens = 16000
	client := newClient(t, s)
	if _, _, _, err := ask(t, client, strings.Repeat("word ", 20000)); !errors.Is(err, llm.ErrTooLong) ||
		len(server.Requests()) > 0 {
		t.Errorf("an oversized prompt gave %v", err)
	}
	fitting := strings.Repeat("word ", llm.PromptBudget(client, 0)/5)
	server.Reply("paint", red, modeltest.Say(red).Using(4096, 10))
	if _, _, _, err := ask(t, client, fitting); err != nil {
		t.Error(err)
	}
	_, _, _, err := ask(t, client, fitting)
	wantError(t, err, "cut the prompt")
}

func TestCost(t *testing.T) {
	clearKeys(t)
	counted, uncounted := modeltest.Say(red).Using(1000, 100), modeltest.Say(red).WithoutUsage()
	for _, c := range []struct {
		provider, model string
		reply           modeltest.Answer
		dollars         float64
		unpriced        bool
	}{
		{"", "gpt-4o", counted, 0.0035, false},
		{"", "gpt-4o", uncounted, 0, true},
		{"", "gpt-4o",
			modeltest.Raw(200, `{"choices":[{"message":{"content":"{\"colour\":\"red\"}"},"finish_reason":"stop"}],`+
				`"usage":{"prompt_tokens":1000,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":400,"cache_write_tokens":400}}}`),
			0.00325, false},
		{"", "other", counted, 0, true},
		{"ollama", "other", uncounted, 0, false},
		{"ollama", "other:cloud", counted, 0, true},
	} {
		server := modeltest.New(t)
		server.Reply("paint", c.reply)
		s := server.Settings()
		s.Provider, s.Model = c.provider, c.model
		_, u, _, err := ask(t, newClient(t, s), "go")
		if err != nil || u.ModelCalls != 1 || u.Unpriced != c.unpriced || math.Abs(u.Dollars-c.dollars) > 1e-9 {
			t.Errorf("%s %s: %+v, %v", c.provider, c.model, u, err)
		}
	}
}

func TestSchemaIsPlain(t *testing.T) {
	const want = `{"type":"object","properties":{"colour":{"type":"string","enum":["red","blue"]},` +
		`"notes":{"type":"array","items":{"type":"string"},"description":"remarks"}},"required":["colour","notes"],"additionalProperties":false}`
	if got := string(llm.SchemaFor[answer]()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlyALocalServerGetsLengths(t *testing.T) {
	request := llm.Request{
		Schema: llm.SchemaFor[answer](), Lengths: map[string]llm.Length{"notes": {Least: 1, Most: 2}, "colour": {Most: 4}},
	}
	for name, want := range map[string]int{"llama.cpp": 1, "ollama": 1, "anthropic": 0, "compatible": 0} {
		s := modeltest.New(t).Settings()
		s.Provider = name
		payload, err := newClient(t, s).Payload(request)
		// The prompt stays the same whatever the lengths, so that a server can cache it.
		if err != nil || bytes.Count(payload.Body, []byte("maxItems")) != want ||
			bytes.Count(payload.Body, []byte(`"colour":{"type":"string","minLength":0,"maxLength":4,`)) != want ||
			bytes.Count(payload.Body, []byte(`"notes":{"type":"array","minItems":1,"maxItems":2,"items"`)) != want {
			t.Errorf("%s: %s, %v", name, payload.Body, err)
		}
	}
}

func TestOnlyALocalServerIsHeldToOneCallATurn(t *testing.T) {
	for name, want := range map[string]bool{"llama.cpp": true, "openai": false} {
		server := modeltest.New(t)
		server.Agent(modeltest.Say("Done."))
		s := server.Settings()
		s.Provider = name
		talk := provider.Conversation{
			User: "go", Tools: []provider.Tool{{Name: "shell", Parameters: llm.SchemaFor[answer]()}},
		}
		_, err := newClient(t, s).Converse(t.Context(), talk)
		if body := server.Requests()[0].Body; err != nil ||
			bytes.Contains(body, []byte(`"parallel_tool_calls":false`)) != want {
			t.Errorf("%s: %s, %v", name, body, err)
		}
	}
}

func TestAnOmittedFieldIsNotAskedForButMayCome(t *testing.T) {
	server := modeltest.New(t)
	server.Reply("paint", answer{"red", []string{"unasked"}})
	got, _, err := llm.Ask[answer](t.Context(), newClient(t, server.Settings()),
		llm.Request{Name: "paint", Omit: []string{"notes"}}, nil)
	if body := server.Requests()[0].Body; err != nil || got.Colour != "red" || bytes.Contains(body, []byte("notes")) {
		t.Errorf("%+v, %v after %s", got, err, body)
	}
}

func TestALoopIsToldFromALongReply(t *testing.T) {
	var varied strings.Builder
	for i := range 1000 {
		varied.WriteString(strconv.Itoa(i) + ",")
	}
	for want, reply := range map[string]string{
		"kept repeating": strings.Repeat(`"again",`, 500), "larger context": varied.String(),
	} {
		server := modeltest.New(t)
		server.Reply("paint", modeltest.CutOff(reply))
		_, _, _, err := ask(t, newClient(t, server.Settings()), "go")
		wantError(t, err, want)
		if !errors.Is(err, provider.ErrCutOff) {
			t.Errorf("%v is not ErrCutOff", err)
		}
	}
}

func TestMasked(t *testing.T) {
	const secret = `hun"ter2`
	fake := modeltest.Replying("paint", answer{"red", []string{"saw " + secret}}, modeltest.Raw(400, secret))
	model := llm.Masked(fake, redact.New(map[string]string{"PW": secret}).Mask)
	got, _, _, err := ask(t, model, "use "+secret)
	if err != nil || got.Notes[0] != "saw [masked:PW]" || !strings.Contains(fake.Requests()[0].Prompt, "use [masked:PW]") {
		t.Errorf("%+v, %v", got, err)
	}
	_, err = model.Complete(context.Background(), llm.Request{Name: "paint"})
	wantError(t, err, "[masked:PW]")
}

func TestDecodeFindsTheOneAnswer(t *testing.T) {
	const blue = `{"colour":"blue"}`
	for reply, accepted := range map[string]bool{
		"Here it is:\n```json\n" + red + "\n```\nThat is all.":                        true,
		"<think>" + blue + "</think>" + red:                                           true,
		"Perhaps " + blue + ".\n</think>\n" + red:                                     true,
		"[THINK]{\"colour\": ...} or " + blue + "[/THINK]" + red:                      true,
		red + "<Thinking>" + blue + "</Thinking>":                                     true,
		"<|channel|>analysis<|message|>" + blue + "<|channel|>final<|message|>" + red: true,
		`It printed {"total":25} and ${X}, so ` + red:                                 true,
		red + " I repeat: " + `{ "colour": "red" }`:                                   true,
		`{"colour":"red","notes":["saw </think> and <think>"]}`:                       true,
		`Well: {"colour":"red","notes":["</think>{\"colour\":\"blue\"}"]}`:            true,
		"<think>" + red:                       false,
		"Hm. <think>" + red:                   false,
		red + "</think>I cannot tell.":        false,
		red + " No, wait: " + blue:            false,
		red + ` No, wait: {"colour":"green"}`: false,
		red + ` No, wait: {"colour":"bl`:      false,
		`{"draft":` + red + `}`:               false,
		`{"draft":` + red + `,`:               false,
	} {
		direct, err := llm.Decode[answer](reply)
		masked, _, _, maskedErr := ask(t, llm.Masked(modeltest.Replying("paint", reply), redact.New(nil).Mask), "go")
		if (err == nil) != accepted || (maskedErr == nil) != accepted ||
			accepted && (direct.Colour != "red" || masked.Colour != "red") {
			t.Errorf("%s gave %+v, %v; masked, %+v, %v", reply, direct, err, masked, maskedErr)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("<think>x</think>```json\n" + red + "```")
	f.Fuzz(func(t *testing.T, reply string) {
		if got, err := llm.Decode[answer](reply); err == nil && got.Colour != "red" && got.Colour != "blue" {
			t.Errorf("accepted %q", reply)
		}
	})
}
