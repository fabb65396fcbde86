package provider

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/config"
)

// ErrNotSetUp means that no provider is named and no vendor's key is set.
var ErrNotSetUp = errors.New("no model is set up")

const (
	anthropicName = "anthropic"
	azure         = "azure"
	compatible    = "compatible"
	openRouter    = "openrouter"
)

// preset holds what differs between vendors and kinds of server.
type preset struct {
	name    string
	baseURL string
	// api is the vendor's own; nil means Chat Completions.
	api api
	// The variables that the vendor's own tools read. What they hold belongs to
	// the address in addressVariable if that is set, and else to baseURL.
	addressVariable, keyVariable, tokenVariable, headersVariable string
	// accountHeaders gives the variable that holds each header's value.
	accountHeaders map[string]string
	// model is the default.
	model string
	// completionCap means that Chat Completions calls the output cap max_completion_tokens.
	completionCap bool
	// local servers run on the user's own hardware and need no key.
	local bool
	// singleModel servers may answer a request that names no model.
	singleModel bool
	// context is the size to assume where the server, not the model, sets it.
	context int
}

// presets lists vendors in the order in which their keys are tried.
var presets = []preset{
	{
		name: anthropicName, baseURL: "https://api.anthropic.com/v1", api: messagesAPI{}, model: "claude-sonnet-5-5",
		addressVariable: "ANTHROPIC_BASE_URL", keyVariable: "ANTHROPIC_API_KEY",
		tokenVariable: "ANTHROPIC_AUTH_TOKEN", headersVariable: "ANTHROPIC_CUSTOM_HEADERS",
		accountHeaders: map[string]string{"anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID"},
	},
	{
		name: "openai", baseURL: "https://api.openai.com/v1", api: responsesAPI{}, model: "gpt-6.1-sol", completionCap: true,
		addressVariable: "OPENAI_BASE_URL", keyVariable: "OPENAI_API_KEY", headersVariable: "OPENAI_CUSTOM_HEADERS",
		accountHeaders: map[string]string{"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"},
	},
	{
		name: "moonshot", baseURL: "https://api.moonshot.ai/v1",
		keyVariable: "MOONSHOT_API_KEY", model: "kimi-k3", completionCap: true,
	},
	{
		name: openRouter, baseURL: "https://openrouter.ai/api/v1",
		keyVariable: "OPENROUTER_API_KEY", model: "anthropic/claude-sonnet-4.6",
	},
	{
		name: "gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
		keyVariable: "GEMINI_API_KEY", model: "gemini-3.8-flash",
	},
	{
		name: azure, api: responsesAPI{}, addressVariable: "AZURE_OPENAI_ENDPOINT",
		keyVariable: "AZURE_OPENAI_API_KEY", completionCap: true,
	},
	{name: "ollama", baseURL: "http://localhost:11434/v1", local: true, context: 4096},
	{name: "llama.cpp", keyVariable: "LLAMA_API_KEY", local: true, singleModel: true, context: 8192},
	{name: "vllm", baseURL: "http://localhost:8000/v1", local: true, context: 8192},
	{name: compatible, singleModel: true},
}

var providerAliases = map[string]string{
	"kimi": "moonshot", "llamacpp": "llama.cpp", "llama-cpp": "llama.cpp", "azure-openai": azure,
}

// Providers lists the names that New accepts.
func Providers() []string {
	var names []string
	for _, p := range presets {
		names = append(names, p.name)
	}
	return names
}

// KeyVariables lists the environment variables that may hold a model's key.
func KeyVariables() []string {
	names := []string{"PROCTOR_API_KEY", "PROCTOR_CUSTOM_HEADERS", "PROCTOR_JUDGE_API_KEY", "PROCTOR_JUDGE_CUSTOM_HEADERS"}
	for _, p := range presets {
		names = append(names, p.keyVariable, p.tokenVariable, p.headersVariable)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func choosePreset(s config.Supervisor) (preset, error) {
	name := strings.ToLower(strings.TrimSpace(s.Provider))
	if alias, ok := providerAliases[name]; ok {
		name = alias
	}
	if name == "" && s.BaseURL != "" {
		name = compatible
	}
	i := slices.IndexFunc(presets, func(p preset) bool { return p.name == name || name == "" && p.isSetUp(s) })
	switch {
	case i >= 0:
		return presets[i], nil
	case name != "":
		return preset{}, fmt.Errorf("%q is not a model provider; use one of %s, or a signed-in coder",
			s.Provider, strings.Join(Providers(), ", "))
	case s.APIKey != "":
		return preset{},
			fmt.Errorf("%w: PROCTOR_API_KEY does not say whose key it is; set PROCTOR_PROVIDER or PROCTOR_BASE_URL", ErrNotSetUp)
	case getenv("ANTHROPIC_AUTH_TOKEN") != "":
		return preset{}, fmt.Errorf("%w: to use ANTHROPIC_AUTH_TOKEN, set PROCTOR_PROVIDER=anthropic", ErrNotSetUp)
	case getenv("AZURE_OPENAI_API_KEY") != "":
		return preset{}, fmt.Errorf("%w: for Azure, set AZURE_OPENAI_ENDPOINT, and PROCTOR_MODEL to the name of a deployment",
			ErrNotSetUp)
	}
	return preset{},
		fmt.Errorf("%w: set ANTHROPIC_API_KEY, OPENAI_API_KEY or another vendor's key, or PROCTOR_BASE_URL and PROCTOR_MODEL",
			ErrNotSetUp)
}

// isSetUp reports whether a hosted vendor has a key, an address and a model, though nobody named it.
func (p preset) isSetUp(s config.Supervisor) bool {
	return !p.local && getenv(p.keyVariable) != "" && p.vendorAddress() != "" && (p.model != "" || s.Model != "")
}

// vendorAddress is the address that the vendor's variables belong to.
func (p preset) vendorAddress() string {
	if address := getenv(p.addressVariable); address != "" {
		return address
	}
	return p.baseURL
}
