// Package modeltest is a scripted model for tests: a loopback server that
// speaks to Claude Code, Codex, Kimi Code and proctor itself, and an
// in-process Fake. It is never linked into the product.
//
//	model := modeltest.New(t)
//	model.When("Add two mugs").Agent(modeltest.Shell("curl -s $SHOP_URL/cart"), modeltest.Say("No problems."))
//	model.Reply("verdict", modeltest.Judge(modeltest.Met(1, `"total":"25.00"`)))
package modeltest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/config"
)

// The model's name and key in Env and Settings. The name has no known price.
const (
	Model = "scripted"
	Key   = "dummy-model-key"
)

// Server is a scripted model on loopback.
type Server struct {
	Script
	// URL has no path; BaseURL ends in /v1.
	URL, BaseURL string

	t       testing.TB
	closing chan struct{}
	// vendor is nil for a server that takes any request.
	vendor *vendor
}

// New starts a server that lasts for the test.
func New(t testing.TB) *Server { return start(t, nil) }

func start(t testing.TB, v *vendor) *Server {
	s := &Server{t: t, closing: make(chan struct{}), vendor: v}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL, s.BaseURL = server.URL, server.URL+"/v1"
	t.Cleanup(func() {
		close(s.closing)
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Settings makes the server the supervisor, and the model of the builtin coder.
func (s *Server) Settings() config.Settings {
	settings := config.Default()
	settings.Supervisor = config.Supervisor{BaseURL: s.BaseURL, Model: Model, APIKey: Key}
	return settings
}

// Env is Settings as environment variables.
func (s *Server) Env() []string {
	return []string{"PROCTOR_BASE_URL=" + s.BaseURL, "PROCTOR_MODEL=" + Model, "PROCTOR_API_KEY=" + Key}
}

// ClaudeEnv points Claude Code at the server. Add Env, or name a provider:
// alone, its key would make proctor choose Anthropic as the supervisor.
func (s *Server) ClaudeEnv() []string {
	return []string{"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + Key}
}

// KimiEnv points Kimi Code at the server.
func (s *Server) KimiEnv() []string {
	return []string{
		"KIMI_MODEL_NAME=" + Model, "KIMI_MODEL_API_KEY=" + Key,
		"KIMI_MODEL_PROVIDER_TYPE=kimi", "KIMI_MODEL_BASE_URL=" + s.BaseURL,
	}
}

// CodexEnv points Codex at the server by writing .codex/config.toml under the test's home.
func (s *Server) CodexEnv(home string) []string {
	s.t.Helper()
	dir := filepath.Join(home, ".codex")
	settings := fmt.Sprintf("model_provider = \"mock\"\n[model_providers.mock]\nname = \"mock\"\nbase_url = %q\n"+
		"wire_api = \"responses\"\nenv_key = \"CODEX_API_KEY\"\n", s.BaseURL)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(settings), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return []string{"CODEX_API_KEY=" + Key}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	_, path, _ := strings.Cut(r.URL.Path, "/v1/")
	write := protocols["/"+cmp.Or(path, strings.TrimPrefix(r.URL.Path, "/"))]
	if write == nil || s.vendor != nil && !slices.Contains(s.vendor.paths, r.URL.Path) || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request, err := parseRequest(r, body)
	if err != nil {
		http.Error(w, "modeltest: "+err.Error(), http.StatusBadRequest)
		return
	}
	var a Answer
	if s.vendor == nil {
		a = s.answer(request)
	} else {
		a = s.answerAsVendor(request)
	}
	if a.release != nil && !s.wait(r, a.release) {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if request.stream && !a.raw {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	if a.retryAfter != "" {
		w.Header().Set("Retry-After", a.retryAfter)
	}
	switch {
	case a.raw:
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.text)
	case a.fault == stall:
		_ = http.NewResponseController(w).Flush()
		s.wait(r, nil)
	case a.fault == flood:
		for chunk := strings.Repeat("flood ", 10000); err == nil; {
			_, err = io.WriteString(w, chunk)
		}
	case a.fault == drop:
		_, _ = io.WriteString(w, `data: {"choices":[{"mess`)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	default:
		var stream strings.Builder
		write(&stream, request, a)
		sendEvents(w, stream.String(), a)
	}
}

func sendEvents(w http.ResponseWriter, stream string, a Answer) {
	events := slices.DeleteFunc(strings.SplitAfter(stream, "\n\n"), func(event string) bool { return event == "" })
	for _, event := range events[:max(len(events)-a.lostEvents, 0)] {
		if a.beforeEvent != nil {
			a.beforeEvent(event)
		}
		_, _ = io.WriteString(w, event)
		_ = http.NewResponseController(w).Flush()
	}
}

func (s *Server) wait(r *http.Request, release <-chan struct{}) (released bool) {
	select {
	case <-release:
		return true
	case <-r.Context().Done():
	case <-s.closing:
	}
	return false
}
