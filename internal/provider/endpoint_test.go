package provider_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/provider"
)

func setenv(t *testing.T, pairs ...string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Nothing here is sent: these clients point at real addresses.
func TestChoosingAProvider(t *testing.T) {
	clearKeys(t)
	if _, err := provider.New(config.Default()); !errors.Is(err, provider.ErrNotSetUp) {
		t.Errorf("with nothing set: %v", err)
	}
	for _, name := range []string{"anthropic", "openai", "moonshot", "openrouter", "Gemini"} {
		client := newClient(t, config.Settings{Supervisor: config.Supervisor{Provider: name}})
		wantError(t, client.Ready(), "_API_KEY")
		payload, err := client.Payload(llm.Request{User: "hello", MaxOutput: 100})
		if u := payload.Estimate; err != nil || u.Unpriced || u.Dollars <= 0 ||
			u.OutputTokens != 100 || !bytes.Contains(payload.Body, []byte(`"stream":true`)) {
			t.Errorf("%s: estimate %+v of %s, %v", name, u, payload.Body, err)
		}
	}
	for want, s := range map[string]config.Supervisor{
		"not a model provider":        {Provider: "opneai"},
		"set PROCTOR_MODEL":           {Provider: "ollama"},
		"needs an address":            {Provider: "llama.cpp"},
		"set AZURE_OPENAI_ENDPOINT":   {Provider: "azure"},
		"not an http":                 {BaseURL: "localhost:8080"},
		"cannot hold a user":          {BaseURL: "http://u:" + modeltest.Key + "@model.test"},
		"at least 2048":               {Provider: "openai", ContextTokens: 8},
		"chat, responses or messages": {Provider: "openai", API: "soap"},
		"variable NOBODY_SET_THIS":    {Provider: "openai", Headers: map[string]string{"X-Team": "$NOBODY_SET_THIS"}},
		"variable NOBODY_HAS_A_KEY":   {Provider: "openai", APIKey: "$NOBODY_HAS_A_KEY"},
		"`Name: value` on each line":  {Provider: "openai", HeaderLines: modeltest.Key},
	} {
		_, err := provider.New(config.Settings{Supervisor: s})
		wantError(t, err, want)
	}
}

// Nothing here is sent either.
func TestDestinations(t *testing.T) {
	const target = "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=2025-01-01"
	for _, c := range []struct {
		env      string
		settings config.Supervisor
		want     string
		ready    bool
	}{
		{"GEMINI_API_KEY=g OPENAI_API_KEY=o", config.Supervisor{}, "https://api.openai.com/v1/responses", true},
		{"ANTHROPIC_API_KEY=a", config.Supervisor{}, "https://api.anthropic.com/v1/messages", true},
		{
			"ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=https://gw.test/claude/",
			config.Supervisor{}, "https://gw.test/claude/v1/messages", true,
		},
		{
			"ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=https://gw.test/v1",
			config.Supervisor{}, "https://gw.test/v1/messages", true,
		},
		{"OPENAI_API_KEY=o OPENAI_BASE_URL=https://gw.test/v1", config.Supervisor{}, "https://gw.test/v1/responses", true},
		{
			"OPENAI_API_KEY=o OPENAI_BASE_URL=https://gw.test/v1",
			config.Supervisor{API: "Chat"}, "https://gw.test/v1/chat/completions", true,
		},
		// The key is the gateway's, so the vendor has none.
		{
			"OPENAI_API_KEY=o OPENAI_BASE_URL=https://gw.test/v1",
			config.Supervisor{Provider: "openai", BaseURL: "https://api.openai.com/v1"},
			"https://api.openai.com/v1/responses", false,
		},
		{
			"", config.Supervisor{Provider: "anthropic", BaseURL: "https://gw.test/v1"},
			"https://gw.test/v1/chat/completions", true,
		},
		{
			"", config.Supervisor{BaseURL: "https://api.openai.com/v1/chat/completions", APIKey: "k"},
			"https://api.openai.com/v1/responses", true,
		},
		{
			"AZURE_OPENAI_API_KEY=z AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com/",
			config.Supervisor{Model: "d"}, "https://r.openai.azure.com/openai/v1/responses", true,
		},
		{
			"AZURE_OPENAI_API_KEY=z", config.Supervisor{Provider: "azure", BaseURL: target, Model: "d"},
			"https://r.openai.azure.com/openai/v1/responses", true,
		},
		{
			"", config.Supervisor{Provider: "azure", BaseURL: target, Model: "d"},
			"https://r.openai.azure.com/openai/v1/responses", false,
		},
	} {
		clearKeys(t)
		setenv(t, strings.Fields(c.env)...)
		if client := newClient(t, config.Settings{Supervisor: c.settings}); client.Destination() != c.want ||
			(client.Ready() == nil) != c.ready {
			t.Errorf("%s %+v goes to %s; ready: %v", c.env, c.settings, client.Destination(), client.Ready())
		}
	}
}

func TestAVendorsVariablesStayWithTheVendor(t *testing.T) {
	clearKeys(t)
	for _, name := range []string{
		"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
		"AZURE_OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_WORKSPACE_ID", "LLAMA_API_KEY",
	} {
		t.Setenv(name, "vendor-secret")
	}
	setenv(t, "OPENAI_CUSTOM_HEADERS=X-A: vendor-secret", "ANTHROPIC_CUSTOM_HEADERS=X-A: vendor-secret")
	server := modeltest.New(t)
	server.Reply("paint", red)
	for _, name := range []string{"", "openai", "anthropic", "azure", "ollama"} {
		for _, api := range []string{"", "responses", "messages"} {
			s := server.Settings()
			s.Provider, s.API, s.APIKey = name, api, ""
			if _, _, _, err := ask(t, newClient(t, s), "go"); err != nil {
				t.Fatal(name, api, err)
			}
		}
	}
	for _, r := range server.Requests() {
		var headers bytes.Buffer
		if err := r.Header.Write(&headers); err != nil ||
			strings.Contains(headers.String(), "vendor-secret") || r.Header.Get("Authorization") != "" {
			t.Errorf("sent %s", &headers)
		}
	}
}

func TestAGatewayGetsItsKeyAndHeaders(t *testing.T) {
	clearKeys(t)
	server := modeltest.New(t)
	setenv(t, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_AUTH_TOKEN=gateway-token", "ANTHROPIC_WORKSPACE_ID=w1",
		"ANTHROPIC_CUSTOM_HEADERS=X-One: 1\r\nX-Two: a: b\n", "PASS=open-sesame")
	s := config.Settings{
		Supervisor: config.Supervisor{
			Provider: "anthropic", Headers: map[string]string{"x-gateway-auth": "Bearer ${PASS}"},
			HeaderLines: "X-Team: payments",
		},
	}
	server.Reply("paint", modeltest.Status(403, "gateway-token or open-sesame is wrong"))
	if _, _, _, err := ask(t, newClient(t, s), "go"); err == nil ||
		strings.Contains(err.Error(), "gateway-token") || strings.Contains(err.Error(), "sesame") {
		t.Errorf("error = %v", err)
	}
	for name, want := range map[string]string{
		"Authorization": "Bearer gateway-token", "X-Api-Key": "", "Anthropic-Workspace-Id": "w1",
		"X-One": "1", "X-Two": "a: b", "X-Gateway-Auth": "Bearer open-sesame", "X-Team": "payments",
	} {
		if got := server.Requests()[0].Header.Get(name); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	if secrets := provider.Secrets(s); len(secrets) != 1 || secrets["PROCTOR_X_GATEWAY_AUTH"] != "open-sesame" {
		t.Errorf("the secrets are %v", secrets)
	}
}

func TestARedirectElsewhereIsNotFollowed(t *testing.T) {
	elsewhere := modeltest.New(t)
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere.BaseURL+"/messages", http.StatusTemporaryRedirect))
	defer redirecting.Close()
	for _, api := range apis {
		s := elsewhere.Settings()
		s.BaseURL, s.API = redirecting.URL, api
		if _, _, _, err := ask(t, newClient(t, s), "go"); err == nil || len(elsewhere.Requests()) > 0 {
			t.Errorf("%s: %v after %d requests elsewhere", api, err, len(elsewhere.Requests()))
		}
	}
}

func TestAGatewayIsAskedInTheAPIThatItHas(t *testing.T) {
	clearKeys(t)
	chatOnly, _ := modeltest.NewVendor(t, "gemini")
	messagesOnly, _ := modeltest.NewVendor(t, "anthropic")
	setenv(t, "OPENAI_BASE_URL="+chatOnly.BaseURL, "OPENAI_API_KEY="+modeltest.Key)
	for server, s := range map[*modeltest.Server]config.Supervisor{
		chatOnly: {}, messagesOnly: {Provider: "anthropic", BaseURL: messagesOnly.BaseURL, APIKey: modeltest.Key},
	} {
		server.Reply("paint", red)
		client := newClient(t, config.Settings{Supervisor: s})
		for _, want := range []int{1, 0} {
			if _, _, notices, err := ask(t, client, "go"); err != nil || len(notices) != want {
				t.Errorf("%+v: %v after %q", s, err, notices)
			}
		}
	}
}

func TestWhatAGatewayAnswersGetsItsOwnRemedy(t *testing.T) {
	clearKeys(t)
	t.Setenv("GATEWAY_KEY", modeltest.Key)
	abandoned, abandon := context.WithCancel(t.Context())
	defer abandon()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch path, _, _ := strings.Cut(r.URL.Path[1:], "/"); {
		case r.Header.Get("Authorization") != "Bearer "+modeltest.Key:
			w.WriteHeader(http.StatusUnauthorized)
		case path == "moved":
			http.Redirect(w, r, "http://127.0.0.1:1/v1", http.StatusTemporaryRedirect)
		case path == "page":
			http.Error(w, "<html><style>p {}</style><title>Blocked</title>", http.StatusForbidden)
		default:
			abandon()
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	ask := func(ctx context.Context, s config.Settings) (llm.Reply, error) {
		return newClient(t, s).Complete(ctx, llm.Request{User: "hello"})
	}
	at := func(path string) config.Settings {
		return config.Settings{Supervisor: config.Supervisor{BaseURL: server.URL + path, Model: "m", APIKey: "$GATEWAY_KEY"}}
	}
	for path, want := range map[string]string{
		"/moved": "points to http://127.0.0.1:1/v1", "/page": "a web page titled Blocked; check that the key in GATEWAY_KEY",
	} {
		_, err := ask(t.Context(), at(path))
		wantError(t, err, want)
	}
	judged := at("/page")
	judged.Judge = config.Supervisor{BaseURL: server.URL + "/other", Model: "j"}
	_, err := ask(t.Context(), judged.ForJudge())
	wantError(t, err, "set a valid key in PROCTOR_JUDGE_API_KEY")
	if reply, err := ask(abandoned, at("/slow")); err == nil || reply.Usage.ModelCalls != 1 || !reply.Usage.Unpriced {
		t.Errorf("a call that was given up cost %+v: %v", reply.Usage, err)
	}
	if secrets := provider.Secrets(at("/")); secrets["PROCTOR_API_KEY"] != modeltest.Key {
		t.Errorf("the secrets are %v", secrets)
	}
}
