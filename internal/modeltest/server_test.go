package modeltest

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
)

func TestEachProtocolFindsItsTurn(t *testing.T) {
	s := New(t)
	s.Agent(Say("fallback"))
	s.When("mugs").Agent(Shell("ls"), Say("all seen"))
	s.Reply("verdict", `{"ok":true}`)
	const user = `{"role":"user","content":"mugs"}`
	for _, c := range []struct{ path, body, want string }{
		{"messages", `{"messages":[` + user + `],"tools":[{"name":"Bash"}]}`, `"name":"Bash"`},
		{"messages", `{"messages":[` + user +
			`,{"role":"user","content":[{"type":"tool_result","content":"x"}]}]}`, "all seen"},
		{
			"messages", `{"tools":[{"name":"StructuredOutput","input_schema":{"title":"verdict"}}]}`,
			`"name":"StructuredOutput"`,
		},
		{"responses", `{"input":[` + user + `]}`, "exec_command"},
		{"responses", `{"input":[` + user + `,{"type":"function_call_output","output":"x"}]}`, "all seen"},
		{"responses", `{"text":{"format":{"schema":{"title":"verdict"}}}}`, `\"ok\":true`},
		{
			"chat/completions",
			`{"stream":true,"messages":[{"role":"user","content":"cups"},{"role":"tool","content":"mugs"}]}`, "Done.",
		},
	} {
		response, err := http.Post(s.BaseURL+"/"+c.path, "application/json", strings.NewReader(c.body))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || !strings.Contains(string(got), c.want) {
			t.Errorf("%s %s gave %s, %v", c.path, c.body, got, err)
		}
	}
}

func TestASchemaSentOnlyAsTextIsNamed(t *testing.T) {
	s := New(t)
	s.Reply("verdict", Quote{1, "x"})
	settings := s.Settings()
	settings.JSONSchema = new(false)
	client, err := provider.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := llm.Ask[Quote](t.Context(), client, llm.Request{Name: "verdict"}, nil); err != nil {
		t.Error(err)
	}
}
