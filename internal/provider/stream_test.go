package provider_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/provider"
)

var apis = []string{"chat", "responses", "messages"}

var shellTalk = provider.Conversation{
	User: "go", Tools: []provider.Tool{{Name: "shell", Parameters: llm.SchemaFor[answer]()}},
}

// inEachAPI gives test a new server, and a client of it that waits for timeout.
func inEachAPI(t *testing.T, timeout time.Duration, test func(*testing.T, *modeltest.Server, *provider.Client)) {
	for _, api := range apis {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			server := modeltest.New(t)
			s := server.Settings()
			s.API, s.Model, s.Timeouts.Model = api, "claude-sonnet-4-6", timeout
			test(t, server, newClient(t, s))
		})
	}
}

func TestSendPostsTheExactBytesOnce(t *testing.T) {
	inEachAPI(t, time.Minute, func(t *testing.T, server *modeltest.Server, client *provider.Client) {
		request := llm.Request{
			Name: "paint", User: `<a> & é \u003c`, Schema: llm.SchemaFor[answer](), Images: [][]byte{[]byte("PNG")},
		}
		payload, err := client.Payload(request)
		again, _ := client.Payload(request)
		if err != nil || !bytes.Equal(payload.Body, again.Body) {
			t.Fatal(err)
		}
		for _, want := range []string{`<a> & é \\u003c`, "UE5H", `"properties":{"colour":`, "json_schema"} {
			if !bytes.Contains(payload.Body, []byte(want)) {
				t.Errorf("no %s in %s", want, payload.Body)
			}
		}
		for i, reply := range []modeltest.Answer{
			modeltest.Status(503, "busy"), modeltest.Status(400, "no schema"),
			modeltest.Status(404, ""), modeltest.CutOff(red), modeltest.Drop(), modeltest.Say(red),
		} {
			server.Next(reply)
			got, err := client.Send(t.Context(), payload)
			if sent := server.Requests(); len(sent) != i+1 ||
				!bytes.Equal(sent[i].Body, payload.Body) || (err == nil) != (i == 5) {
				t.Fatalf("reply %d gave %+v, %v after %d requests, the last %s", i, got, err, len(sent), sent[i].Body)
			}
		}
	})
}

func TestNoPartOfAStreamIsAReply(t *testing.T) {
	for _, api := range apis {
		var stream strings.Builder
		server := modeltest.New(t)
		server.Next(modeltest.SayInPieces(red[:5], red[5:]).Pausing(func(event string) { stream.WriteString(event) }))
		settings := server.Settings()
		settings.Provider, settings.API = "vllm", api
		client := newClient(t, settings)
		payload, _ := client.Payload(llm.Request{User: "go"})
		if reply, err := client.Send(t.Context(), payload); err != nil || reply.Text != red {
			t.Fatalf("%+v, %v", reply, err)
		}
		events := strings.TrimSpace(strings.TrimSuffix(stream.String(), "data: [DONE]\n\n"))
		for length := len(events) - 1; length >= 0; length -= 7 {
			server.Next(modeltest.Raw(200, events[:length]))
			if reply, err := client.Send(t.Context(), payload); err == nil {
				t.Fatalf("took %+v from %s", reply, events[:length])
			}
		}
	}
}

func TestTheDeadlineMeasuresSilence(t *testing.T) {
	const timeout = time.Second
	inEachAPI(t, timeout, func(t *testing.T, server *modeltest.Server, client *provider.Client) {
		server.Next(modeltest.SayInPieces(strings.Split(red, "")...).Pausing(func(string) { time.Sleep(timeout / 10) }),
			modeltest.Stall())
		if _, _, _, err := ask(t, client, "go"); err != nil {
			t.Errorf("a slow stream gave %v", err)
		}
		_, used, _, err := ask(t, client, "go")
		wantError(t, err, "timeouts.model")
		if !used.Unpriced {
			t.Errorf("a call that was given up counts as %+v", used)
		}
	})
}

func TestKeepAlivesAloneComeToAnEnd(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; time.Sleep(5 * time.Millisecond) {
			_, _ = w.Write([]byte(": still here\n\n"))
			err = http.NewResponseController(w).Flush()
		}
	}))
	defer server.Close()
	s := modeltest.New(t).Settings()
	s.BaseURL, s.Timeouts.Model = server.URL, 100*time.Millisecond
	_, _, _, err := ask(t, newClient(t, s), "go")
	wantError(t, err, "timeouts.model")
}

func TestAReplyCutOffByOurCapIsAskedForWithALargerOne(t *testing.T) {
	inEachAPI(t, time.Minute, func(t *testing.T, server *modeltest.Server, client *provider.Client) {
		server.Reply("paint", modeltest.CutOff(`{"colour":"blue"}`), red)
		got, used, _, err := ask(t, client, "go")
		if sent := server.Requests(); err != nil || got.Colour != "red" ||
			used.ModelCalls != 2 || !bytes.Contains(sent[1].Body, []byte(`tokens":64000`)) {
			t.Errorf("%+v, %+v, %v", got, used, err)
		}
	})
}

func TestAVendorsRepliesInOtherForms(t *testing.T) {
	const (
		text    = `"{\"colour\":\"red\"}"`
		message = `{"content":[{"type":"text","text":` + text + `}],"stop_reason":"end_turn",` +
			`"usage":{"input_tokens":100,"cache_read_input_tokens":1000,"cache_creation_input_tokens":1000,"output_tokens":10}}`
		response = `{"status":"completed","error":null,"output":[{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"{\"colour\":\"blue\"}"}]},` +
			`{"type":"message","content":[{"type":"output_text","text":` + text + `}]}],` +
			`"usage":{"input_tokens":2100,"input_tokens_details":{"cached_tokens":1000,"cache_write_tokens":1000},"output_tokens":10}}`
	)
	for api, replies := range map[string][]string{
		"messages": {
			"event: error\ndata: " + `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, message,
		},
		"responses": {"data: " +
			`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Overloaded"}}}`, response},
	} {
		server := modeltest.New(t)
		server.Next(modeltest.Raw(200, replies[0]), modeltest.Raw(200, replies[1]))
		s := server.Settings()
		s.API, s.Model = api, "claude-sonnet-4-6"
		got, used, notices, err := ask(t, newClient(t, s), "go")
		if err != nil || got.Colour != "red" || len(notices) != 1 ||
			!strings.Contains(notices[0], "Overloaded; trying again in") {
			t.Errorf("%s: %+v, %v after %q", api, got, err, notices)
		}
		if want := (100*3 + 1000*0.3 + 1000*3.75 + 10*15) / 1e6; used.Unpriced ||
			used.InputTokens != 2100 || math.Abs(used.Dollars-want) > 1e-9 {
			t.Errorf("%s cost %+v", api, used)
		}
	}
}

func TestToolCallsAsServersStreamThem(t *testing.T) {
	for name, pieces := range map[string][]string{
		"by index": {
			`{"index":0,"id":"a","function":{"name":"shell","arguments":""}}`,
			`{"index":1,"id":"b","function":{"name":"shell","arguments":"{\"n\""}}`,
			`{"index":0,"id":"","function":{"name":null,"arguments":"{\"n\":1}"}}`,
			`{"index":1,"function":{"name":"shell","arguments":":2}"}}`,
		},
		"with no index": {
			`{"id":"a","function":{"name":"shell","arguments":"{\"n\":1}"}}`,
			`{"id":"b","function":{"name":"shell","arguments":"{\"n\":2}"}}`,
		},
		"objects with no id": {
			`{"index":0,"function":{"name":"shell","arguments":{"n":1}}}`,
			`{"index":0,"function":{"name":"shell","arguments":{"n":2}}}`,
		},
	} {
		var stream string
		for _, piece := range pieces {
			stream += `data: {"choices":[{"delta":{"tool_calls":[` + piece + "]}}]}\n\n"
		}
		server := modeltest.New(t)
		server.Next(modeltest.Raw(200, stream+`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`))
		turn, err := newClient(t, server.Settings()).Converse(t.Context(), shellTalk)
		if c := turn.Calls; err != nil || len(c) != 2 || c[0].ID == c[1].ID ||
			c[0].Name+c[0].Arguments+c[1].Name+c[1].Arguments != `shell{"n":1}shell{"n":2}` {
			t.Errorf("%s: %+v, %v", name, c, err)
		}
	}
}

func TestOnlyTheMessageOfAStreamGoesBack(t *testing.T) {
	server := modeltest.New(t)
	server.Next(modeltest.Raw(200,
		`data: {"choices":[{"delta":{"channel":"analysis","reasoning":"a\"","reasoning_details":[null,{"text":"x"}]}}]}`+
			"\n\n"+
			`data: {"choices":[{"delta":{"reasoning":"b","tool_calls":[{"index":0,"id":"c","function":{"name":"shell"}}]},"finish_reason":"tool_calls"}]}`),
		modeltest.Say("Done."))
	client, talk := newClient(t, server.Settings()), shellTalk
	for range 2 {
		turn, err := client.Converse(t.Context(), talk)
		if err != nil {
			t.Fatal(err)
		}
		talk.Exchanges = []provider.Exchange{{Turn: turn, Results: []string{"out"}}}
	}
	const want = `{"content":"","reasoning":"a\"b","reasoning_details":[{"text":"x"}],"role":"assistant",` +
		`"tool_calls":[{"function":{"arguments":"{}","name":"shell"},"id":"c","type":"function"}]}`
	if body := string(server.Requests()[1].Body); !strings.Contains(body, want) {
		t.Errorf("sent %s", body)
	}
}

func TestWhatAServerRefusesIsLeftOutFromThenOn(t *testing.T) {
	const noTools = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
	for _, c := range []struct {
		api      string
		refusals []string
		// The last request has one text and lacks another.
		has, lacks string
	}{
		{"", []string{"Unknown parameter: 'stream_options'."}, `"stream":true`, "stream_options"},
		{"", []string{"Cannot use tools with stream"}, "tools", "stream"},
		{
			"", []string{"'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."},
			"max_completion_tokens", "max_tokens",
		},
		{"", []string{"Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"}, `"max_tokens":8192`, "16384"},
		{"", []string{"This model's maximum context length is 4096 tokens."}, "max_tokens", "16384"},
		{"", []string{noTools}, `"reasoning_effort":"none"`, "input"},
		{
			"", []string{noTools, "'reasoning_effort' does not support 'none' with this model."},
			"reasoning.encrypted_content", "messages",
		},
		{"responses", []string{"Encrypted content is not supported with this model."}, "input", "encrypted"},
		{"messages", []string{"adaptive thinking is not supported on this model"}, "cache_control", "thinking"},
	} {
		server := modeltest.New(t)
		server.Agent()
		for _, refusal := range c.refusals {
			server.Next(modeltest.Status(400, refusal))
		}
		s := server.Settings()
		s.API = c.api
		client := newClient(t, s)
		for range 2 {
			if _, err := client.Converse(t.Context(), shellTalk); err != nil {
				t.Fatal(err)
			}
		}
		sent := server.Requests()
		if last := string(sent[len(sent)-1].Body); len(sent) != len(c.refusals)+2 ||
			!strings.Contains(last, c.has) || strings.Contains(last, c.lacks) {
			t.Errorf("after %q and %d requests, it sends %s", c.refusals, len(sent), last)
		}
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	for want, limit := range map[string]modeltest.Answer{
		"1m30s": modeltest.Status(429, "slow down").RetryAfter("90"),
		"37s": modeltest.Raw(429,
			`[{"error":{"message":"You exceeded your current quota","details":[{"quotaId":"RequestsPerMinute"},{"retryDelay": "37s"}]}}]`),
		"1m5s": modeltest.Raw(429,
			`{"error":{"message":"Rate limit reached on tokens per day. Please try again in 1m5s."}}`),
		"20s": modeltest.Raw(429, `{"error":{"message":"Exceeded token rate limit. Please retry after 20 seconds."}}`),
	} {
		server := modeltest.New(t)
		server.Next(limit)
		ctx, cancel := context.WithCancel(t.Context())
		_, err := newClient(t, server.Settings()).Complete(ctx, llm.Request{Notify: func(notice string) {
			cancel()
			if !strings.HasSuffix(notice, "trying again in "+want+" (waited 0s of up to 5m0s)") {
				t.Errorf("the notice is %q", notice)
			}
		}})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", want, err)
		}
	}
	inEachAPI(t, time.Second, func(t *testing.T, server *modeltest.Server, client *provider.Client) {
		server.Reply("paint", modeltest.Status(529, "Overloaded"))
		_, _, _, err := ask(t, client, "go")
		wantError(t, err, "as long as timeouts.model allows")
	})
}

func TestASpentQuotaIsNotWaitedFor(t *testing.T) {
	inEachAPI(t, time.Minute, func(t *testing.T, server *modeltest.Server, client *provider.Client) {
		for _, c := range []struct {
			reply  modeltest.Answer
			resets time.Time
		}{
			{reply: modeltest.Raw(429, `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted"}}`)},
			{
				reply: modeltest.Raw(429,
					`{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`),
			},
			{
				reply: modeltest.Raw(429,
					`[{"error":{"details":[{"quotaId":"GenerateRequestsPerDayPerProject"},{"retryDelay":"12s"}]}}]`),
			},
			{reply: modeltest.Raw(429, `{"error":{"message":"Rate limit exceeded: free-models-per-day"}}`)},
			{reply: modeltest.Raw(200, `{"error":{"code":402,"message":"broke"}}`)},
			{reply: modeltest.Status(400, "Your credit balance is too low")},
			{
				modeltest.Status(400,
					"You have reached your specified API usage limits. You will regain access on 2031-01-01 at 00:00 UTC."),
				time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC),
			},
			{modeltest.Status(429, "slow down").RetryAfter("3600"), time.Now().Add(time.Hour)},
		} {
			server.Next(c.reply)
			_, _, notices, err := ask(t, client, "go")
			if spent, ok := errors.AsType[*llm.QuotaError](err); !ok ||
				len(notices) > 0 || spent.Resets.Sub(c.resets).Abs() > time.Minute {
				t.Errorf("want a reset at %v, got %v after %q", c.resets, err, notices)
			}
		}
	})
}
