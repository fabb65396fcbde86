package llm

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/config"
)

// ErrNotSetUp means that no provider is named and no vendor's key is set.
var ErrNotSetUp = errors.New("no model is set up")

const (
	compatible = "compatible"
	openRouter = "openrouter"
	// unknownContext is assumed of a model that is not in the price table.
	unknownContext = 32768
)

// provider is what differs between servers of the Chat Completions API.
type provider struct {
	name        string
	baseURL     string
	keyVariable string
	// model is the default.
	model string
	// completionCap means that the output cap is called max_completion_tokens.
	completionCap bool
	// local servers run on the user's own hardware and need no key.
	local bool
	// singleModel servers may answer a request that names no model.
	singleModel bool
	// context is the size to assume where the server, not the model, sets it.
	context int
}

// providers lists vendors in the order in which their keys are tried.
var providers = []provider{
	{name: "anthropic", baseURL: "https://api.anthropic.com/v1", keyVariable: "ANTHROPIC_API_KEY", model: "claude-sonnet-5-5"},
	{name: "openai", baseURL: "https://api.openai.com/v1", keyVariable: "OPENAI_API_KEY", model: "gpt-6.1-sol", completionCap: true},
	{name: "moonshot", baseURL: "https://api.moonshot.ai/v1", keyVariable: "MOONSHOT_API_KEY", model: "kimi-k3", completionCap: true},
	{name: openRouter, baseURL: "https://openrouter.ai/api/v1", keyVariable: "OPENROUTER_API_KEY", model: "anthropic/claude-sonnet-4.6"},
	{name: "gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai", keyVariable: "GEMINI_API_KEY", model: "gemini-3.8-flash"},
	{name: "ollama", baseURL: "http://localhost:11434/v1", local: true, context: 4096},
	{name: "llama.cpp", keyVariable: "LLAMA_API_KEY", local: true, singleModel: true, context: 8192},
	{name: "vllm", baseURL: "http://localhost:8000/v1", local: true, context: 8192},
	{name: compatible, singleModel: true},
}

var providerAliases = map[string]string{"kimi": "moonshot", "llamacpp": "llama.cpp", "llama-cpp": "llama.cpp"}

// Providers lists the names that New accepts.
func Providers() []string {
	var names []string
	for _, p := range providers {
		names = append(names, p.name)
	}
	return names
}

// KeyVariables lists the environment variables that may hold a model's key.
func KeyVariables() []string {
	names := []string{"PROCTOR_API_KEY"}
	for _, p := range providers {
		if p.keyVariable != "" {
			names = append(names, p.keyVariable)
		}
	}
	return names
}

// endpoint is a provider at an address, with the key that belongs there.
type endpoint struct {
	provider
	url *url.URL
	key string
	// keySource names where the key came from, or where it should be put.
	keySource string
	needsKey  bool
}

func resolveEndpoint(s config.Supervisor) (endpoint, error) {
	p, err := chooseProvider(s)
	if err != nil {
		return endpoint{}, err
	}
	e := endpoint{provider: p, keySource: "PROCTOR_API_KEY"}
	address := s.BaseURL
	if address == "" {
		address = p.baseURL
	}
	if address == "" {
		return e, fmt.Errorf("provider %s needs an address: set PROCTOR_BASE_URL, such as http://127.0.0.1:8080/v1", p.name)
	}
	if e.url, err = parseBaseURL(address); err != nil {
		return e, err
	}
	atHome := strings.HasPrefix(p.baseURL, e.url.Scheme+"://"+e.url.Host+"/")
	e.needsKey = atHome && !p.local
	// A key set without naming its provider must not go to one that was guessed.
	if s.Provider != "" || s.BaseURL != "" {
		e.key = strings.TrimSpace(s.APIKey)
	}
	if e.key == "" && p.keyVariable != "" && (atHome || p.local) {
		e.key, e.keySource = strings.TrimSpace(os.Getenv(p.keyVariable)), p.keyVariable
	}
	if strings.ContainsFunc(e.key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return e, fmt.Errorf("the key in %s holds a line break or a character outside ASCII; copy it again", e.keySource)
	}
	return e, nil
}

func chooseProvider(s config.Supervisor) (provider, error) {
	name := strings.ToLower(strings.TrimSpace(s.Provider))
	if alias, ok := providerAliases[name]; ok {
		name = alias
	}
	if name == "" && s.BaseURL != "" {
		name = compatible
	}
	i := slices.IndexFunc(providers, func(p provider) bool {
		return p.name == name || name == "" && !p.local && strings.TrimSpace(os.Getenv(p.keyVariable)) != ""
	})
	switch {
	case i >= 0:
		return providers[i], nil
	case name != "":
		return provider{}, fmt.Errorf("%q is not a model provider; use one of %s, or a signed-in coder", s.Provider, strings.Join(Providers(), ", "))
	case s.APIKey != "":
		return provider{}, fmt.Errorf("%w: PROCTOR_API_KEY does not say whose key it is; set PROCTOR_PROVIDER or PROCTOR_BASE_URL", ErrNotSetUp)
	}
	return provider{}, fmt.Errorf("%w: set ANTHROPIC_API_KEY, OPENAI_API_KEY or another vendor's key, or PROCTOR_BASE_URL and PROCTOR_MODEL", ErrNotSetUp)
}

// parseBaseURL never quotes the address, which may hold a credential.
func parseBaseURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("the model's base URL is not an http or https address; set PROCTOR_BASE_URL like http://127.0.0.1:8080/v1")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the model's base URL cannot hold a user, a query or a fragment; put a key in PROCTOR_API_KEY")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions") + "/"
	return u, nil
}

// free reports whether calls certainly cost nothing. Ollama passes its cloud
// models on, and a server on another host may be rented by the token.
func (e endpoint) free(model string) bool {
	host := e.url.Hostname()
	return e.local && !strings.HasSuffix(model, "cloud") && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
