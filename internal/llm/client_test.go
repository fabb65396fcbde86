package llm_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/redact"
)

type answer struct {
	Colour string   `json:"colour" enum:"red,blue"`
	Notes  []string `json:"notes,omitempty" jsonschema:"remarks"`
}

const red = `{"colour":"red"}`

func clearKeys(t *testing.T) {
	for _, name := range llm.KeyVariables() {
		t.Setenv(name, "")
	}
}

func newClient(t *testing.T, s config.Settings) *llm.Client {
	t.Helper()
	client, err := llm.New(s)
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

// Nothing here is sent: these clients point at real addresses.
func TestChoosingAProvider(t *testing.T) {
	clearKeys(t)
	if _, err := llm.New(config.Default()); !errors.Is(err, llm.ErrNotSetUp) {
		t.Errorf("with nothing set: %v", err)
	}
	for _, name := range []string{"anthropic", "openai", "moonshot", "openrouter", "Gemini"} {
		client := newClient(t, config.Settings{Supervisor: config.Supervisor{Provider: name}})
		wantError(t, client.Ready(), "_API_KEY")
		payload, err := client.Payload(llm.Request{User: "hello", MaxOutput: 100})
		if u := client.Estimate(payload); err != nil || u.Unpriced || u.Dollars <= 0 || u.OutputTokens != 100 {
			t.Errorf("%s: estimate %+v, %v", name, u, err)
		}
	}
	t.Setenv("GEMINI_API_KEY", "g")
	t.Setenv("OPENAI_API_KEY", "o")
	if client := newClient(t, config.Default()); client.Destination() != "https://api.openai.com/v1/chat/completions" || client.Ready() != nil {
		t.Errorf("chose %s", client.Destination())
	}
	for want, s := range map[string]config.Supervisor{
		"not a model provider": {Provider: "opneai"},
		"set PROCTOR_MODEL":    {Provider: "ollama"},
		"needs an address":     {Provider: "llama.cpp"},
		"not an http":          {BaseURL: "localhost:8080"},
		"cannot hold a user":   {BaseURL: "http://u:" + modeltest.Key + "@model.test"},
		"at least 2048":        {Provider: "openai", ContextTokens: 8},
	} {
		_, err := llm.New(config.Settings{Supervisor: s})
		wantError(t, err, want)
	}
}

func TestAVendorsKeyStaysWithTheVendor(t *testing.T) {
	clearKeys(t)
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_ORG_ID", "LLAMA_API_KEY"} {
		t.Setenv(name, "vendor-secret")
	}
	server := modeltest.New(t)
	server.Reply("paint", red)
	for _, provider := range []string{"", "openai", "anthropic", "ollama"} {
		s := server.Settings()
		s.Provider, s.APIKey = provider, ""
		if _, _, _, err := ask(t, newClient(t, s), "go"); err != nil {
			t.Fatal(err)
		}
	}
	for _, r := range server.Requests() {
		var headers bytes.Buffer
		if err := r.Header.Write(&headers); err != nil || strings.Contains(headers.String(), "vendor-secret") || r.Header.Get("Authorization") != "" {
			t.Errorf("sent %s", &headers)
		}
	}
}

func TestReplies(t *testing.T) {
	busy := modeltest.Status(429, "slow down")
	for name, c := range map[string]struct {
		replies  []any
		requests int
		err      string
	}{
		"plain":            {[]any{red}, 1, ""},
		"thinking, fenced": {[]any{"<think>{}</think>\n```json\n" + red + "\n```"}, 1, ""},
		"invalid once":     {[]any{`{"colour":"green"}`, red}, 2, ""},
		"busy, then fine":  {[]any{busy, modeltest.Status(500, "oops"), red}, 3, ""},
		"dropped once":     {[]any{modeltest.Drop(), red}, 2, ""},
		"no schemas":       {[]any{modeltest.Status(400, "response_format is unsupported"), red}, 2, ""},
		"prose":            {[]any{"It is red."}, 2, "invalid twice"},
		"two objects":      {[]any{red + red}, 2, "not one JSON object"},
		"extra field":      {[]any{`{"colour":"red","hue":1}`}, 2, "hue"},
		"cut off":          {[]any{modeltest.CutOff(red)}, 1, "cut off"},
		"empty":            {[]any{""}, 1, "no answer"},
		"bad key":          {[]any{modeltest.Status(401, "bad key "+modeltest.Key)}, 1, "set a valid key in PROCTOR_API_KEY"},
		"always busy":      {[]any{busy}, 4, "after 4 attempts"},
		"long wait":        {[]any{busy.RetryAfter("3600")}, 1, "wait of 1h"},
		"no credit":        {[]any{modeltest.Status(429, "insufficient_quota")}, 1, "add credit"},
		"overflow":         {[]any{modeltest.Status(500, "exceed_context_size_error")}, 1, "context_tokens"},
		"error in a list":  {[]any{modeltest.Raw(404, `[{"error":{"message":"no such\u001b[31m model"}}]`)}, 1, ": no such model;"},
		"error as text":    {[]any{modeltest.Raw(400, `{"error":"nope"}`)}, 1, ": nope;"},
		"error inside 200": {[]any{modeltest.Raw(200, `{"error":{"code":402,"message":"broke"}}`)}, 1, "add credit"},
		"a web page":       {[]any{modeltest.Raw(200, "<html>")}, 1, "not a chat completion"},
		"no finish":        {[]any{modeltest.Raw(200, `{"choices":[{"message":{"content":"{}"}}]}`)}, 1, "no finish reason"},
		"refusal":          {[]any{modeltest.Raw(200, `{"choices":[{"message":{"refusal":"no"},"finish_reason":"stop"}]}`)}, 1, "refused"},
		"flood":            {[]any{modeltest.Flood()}, 1, "passed 4 MB"},
	} {
		t.Run(name, func(t *testing.T) {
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

func TestAStalledModelMeetsTheDeadline(t *testing.T) {
	server := modeltest.New(t)
	server.Reply("paint", modeltest.Stall())
	s := server.Settings()
	s.Timeouts.Model = 50 * time.Millisecond
	_, _, _, err := ask(t, newClient(t, s), "go")
	wantError(t, err, "timeouts.model")
}

func TestPromptSize(t *testing.T) {
	server := modeltest.New(t)
	s := server.Settings()
	s.ContextTokens = 16000
	client := newClient(t, s)
	if _, _, _, err := ask(t, client, strings.Repeat("word ", 20000)); !errors.Is(err, llm.ErrTooLong) || len(server.Requests()) > 0 {
		t.Errorf("an oversized prompt gave %v", err)
	}
	fitting := strings.Repeat("word ", llm.Room(client, 0)/5)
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

func TestSendPostsTheExactBytesOnce(t *testing.T) {
	server := modeltest.New(t)
	server.Reply("paint", modeltest.Status(503, "busy"))
	client := newClient(t, server.Settings())
	payload, err := client.Payload(llm.Request{Name: "paint", User: "<a> & é", Schema: llm.SchemaFor[answer]()})
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.Send(t.Context(), payload)
	wantError(t, err, "503")
	if sent := server.Requests(); len(sent) != 1 || !bytes.Equal(sent[0].Body, payload) || sent[0].Header.Get("Authorization") != "Bearer "+modeltest.Key {
		t.Errorf("sent %+v", sent)
	}
}

func TestConverseReturnsMessagesAsTheyCame(t *testing.T) {
	const message = `{"role":"assistant","content":null,"reasoning_content":"hm","tool_calls":[{"id":"c1","function":{"name":"shell","arguments":"{}"}}]}`
	server := modeltest.New(t)
	server.Next(modeltest.Status(400, "tools need reasoning_effort none"),
		modeltest.Raw(200, `{"choices":[{"message":`+message+`,"finish_reason":"tool_calls"}]}`), modeltest.Say("done"))
	client := newClient(t, server.Settings())
	talk := llm.Conversation{Messages: []llm.Message{llm.UserMessage("go")}, Tools: []llm.Tool{{Name: "shell", Parameters: llm.SchemaFor[answer]()}}}
	turn, err := client.Converse(t.Context(), talk)
	if err != nil || len(turn.Calls) != 1 {
		t.Fatalf("%+v, %v", turn, err)
	}
	talk.Messages = append(talk.Messages, turn.Message, llm.ToolMessage(turn.Calls[0].ID, "out"))
	turn, err = client.Converse(t.Context(), talk)
	if body := string(server.Requests()[2].Body); err != nil || turn.Text != "done" || !strings.Contains(body, message) || !strings.Contains(body, `"reasoning_effort":"none"`) {
		t.Errorf("%+v, %v after %s", turn, err, body)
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
	request := llm.Request{Schema: llm.SchemaFor[answer](), Lengths: map[string]llm.Length{"notes": {Least: 1, Most: 2}, "colour": {Most: 4}}}
	for provider, want := range map[string]int{"llama.cpp": 1, "ollama": 1, "anthropic": 0, "compatible": 0} {
		s := modeltest.New(t).Settings()
		s.Provider = provider
		payload, err := newClient(t, s).Payload(request)
		// The prompt stays the same whatever the lengths, so that a server can cache it.
		if err != nil || bytes.Count(payload, []byte("maxItems")) != want ||
			bytes.Count(payload, []byte(`"colour":{"type":"string","minLength":0,"maxLength":4,`)) != want ||
			bytes.Count(payload, []byte(`"notes":{"type":"array","minItems":1,"maxItems":2,"items"`)) != want {
			t.Errorf("%s: %s, %v", provider, payload, err)
		}
	}
}

func TestOnlyALocalServerIsHeldToOneCallATurn(t *testing.T) {
	for provider, want := range map[string]bool{"llama.cpp": true, "openai": false} {
		server := modeltest.New(t)
		server.Agent(modeltest.Say("Done."))
		s := server.Settings()
		s.Provider = provider
		talk := llm.Conversation{Messages: []llm.Message{llm.UserMessage("go")}, Tools: []llm.Tool{{Name: "shell", Parameters: llm.SchemaFor[answer]()}}}
		_, err := newClient(t, s).Converse(t.Context(), talk)
		if body := server.Requests()[0].Body; err != nil || bytes.Contains(body, []byte(`"parallel_tool_calls":false`)) != want {
			t.Errorf("%s: %s, %v", provider, body, err)
		}
	}
}

func TestAnOmittedFieldIsNotAskedForButMayCome(t *testing.T) {
	server := modeltest.New(t)
	server.Reply("paint", answer{"red", []string{"unasked"}})
	got, _, err := llm.Ask[answer](t.Context(), newClient(t, server.Settings()), llm.Request{Name: "paint", Omit: []string{"notes"}}, nil)
	if body := server.Requests()[0].Body; err != nil || got.Colour != "red" || bytes.Contains(body, []byte("notes")) {
		t.Errorf("%+v, %v after %s", got, err, body)
	}
}

func TestALoopIsToldFromALongReply(t *testing.T) {
	var varied strings.Builder
	for i := range 1000 {
		varied.WriteString(strconv.Itoa(i) + ",")
	}
	for want, reply := range map[string]string{"kept repeating": strings.Repeat(`"again",`, 500), "larger context": varied.String()} {
		server := modeltest.New(t)
		server.Next(modeltest.CutOff(reply))
		_, _, _, err := ask(t, newClient(t, server.Settings()), "go")
		if wantError(t, err, want); !errors.Is(err, llm.ErrCutOff) {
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

func FuzzDecode(f *testing.F) {
	f.Add("<think>x</think>```json\n" + red + "```")
	f.Fuzz(func(t *testing.T, reply string) {
		if got, err := llm.Decode[answer](reply); err == nil && got.Colour != "red" && got.Colour != "blue" {
			t.Errorf("accepted %q", reply)
		}
	})
}
