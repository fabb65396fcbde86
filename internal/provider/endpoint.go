package provider

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/config"
	variables "github.com/proctor-qa/proctor/internal/variable"
)

// endpoint is a provider at an address, with the key and the headers that belong there.
type endpoint struct {
	preset
	url *url.URL
	// official means that the address is the provider's usual one, not a gateway.
	official bool
	// primaryAPI is the API to speak. second, if set, is for a server that turns out not to take it.
	primaryAPI, fallbackAPI api

	// token is a bearer token that Anthropic's API takes beside or in place of key.
	key, token string
	// keySource names where the key came from, or where it should be put.
	keySource string
	headers   http.Header
}

func resolveEndpoint(s config.Supervisor) (endpoint, error) {
	p, err := choosePreset(s)
	if err != nil {
		return endpoint{}, err
	}
	e := endpoint{preset: p, keySource: cmp.Or(s.KeyVariable, "PROCTOR_API_KEY")}
	if err := e.setAddress(s.BaseURL); err != nil {
		return e, err
	}
	if err := e.setAPI(s); err != nil {
		return e, err
	}
	atVendor := e.isAt(p.vendorAddress()) || p.vendorAddress() == "" && e.official
	// A key set without naming its provider must not go to one that was guessed.
	if s.Provider != "" || s.BaseURL != "" {
		e.key = strings.TrimSpace(s.APIKey)
	}
	if name, isVariable := variables.Only(e.key); isVariable {
		e.key, e.keySource = getenv(name), name
		if e.key == "" {
			return e, fmt.Errorf("api_key in config.yaml needs the variable %s, which is not set", name)
		}
	}
	if e.key == "" && p.keyVariable != "" && (atVendor || p.local) {
		e.key, e.token, e.keySource = getenv(p.keyVariable), getenv(p.tokenVariable), p.keyVariable
	}
	if e.key == "" && e.token != "" {
		e.keySource = p.tokenVariable
	}
	if !fitsHeader(e.key + e.token) {
		return e, fmt.Errorf("the key in %s holds a line break or a character outside ASCII; copy it again", e.keySource)
	}
	e.headers, err = extraHeaders(s, p, atVendor)
	if err == nil && p.name == azure && e.key != "" {
		e.headers.Set("api-key", e.key)
	}
	return e, err
}

// setAddress never quotes the address in an error, since it may hold a credential.
func (e *endpoint) setAddress(baseURL string) error {
	source := "PROCTOR_BASE_URL"
	if baseURL == "" {
		source = cmp.Or(e.addressVariable, source)
	}
	address := strings.TrimSpace(cmp.Or(baseURL, e.vendorAddress()))
	if address == "" {
		return fmt.Errorf("provider %s needs an address: set %s, such as %s", e.name, source, e.exampleAddress())
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return fmt.Errorf("the model's base URL is not an http or https address; set %s like %s", source, e.exampleAddress())
	}
	u.Path = strings.TrimRight(u.Path, "/")
	for _, each := range apis {
		u.Path = strings.TrimSuffix(u.Path, "/"+each.path())
	}
	switch {
	case e.name == azure:
		// Azure shows a resource's address in several forms. Its v1 API needs no deployment or version there.
		resource, _, _ := strings.Cut(strings.TrimSuffix(u.Path, "/v1"), "/openai")
		u.Path = resource + "/openai/v1"
		u.RawQuery = ""
	case e.name == anthropicName && baseURL == "":
		u.Path = strings.TrimSuffix(u.Path, "/v1") + "/v1"
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return fmt.Errorf(
			"the address in %s cannot hold a user, a query or a fragment; put a key in PROCTOR_API_KEY, and for Azure set PROCTOR_PROVIDER=azure",
			source,
		)
	}
	u.Path += "/"
	e.url = u
	e.official = e.isAt(e.baseURL) || e.name == azure && e.onAzure()
	return nil
}

func (e *endpoint) exampleAddress() string {
	if e.name == azure {
		return "https://RESOURCE.openai.azure.com"
	}
	return "http://127.0.0.1:8080/v1"
}

// setAPI takes PROCTOR_BASE_URL for a compatible server under any provider's
// name, unless it is a vendor's own address.
func (e *endpoint) setAPI(s config.Supervisor) error {
	owner := slices.IndexFunc(presets, func(p preset) bool { return p.api != nil && e.isAt(p.baseURL) })
	switch {
	case s.API != "":
		e.primaryAPI = apis[strings.ToLower(strings.TrimSpace(s.API))]
		if e.primaryAPI == nil {
			return fmt.Errorf("%q is not an API; set api or PROCTOR_API to chat, responses or messages", s.API)
		}
	case owner >= 0:
		e.primaryAPI = presets[owner].api
	case e.api != nil && (s.BaseURL == "" || e.name == azure):
		e.primaryAPI = e.api
		e.fallbackAPI = chatAPI{}
	default:
		e.primaryAPI = chatAPI{}
		e.fallbackAPI = cmp.Or[api](e.api, responsesAPI{})
	}
	return nil
}

// bearerToken prefers the token at a gateway, and the key at the vendor.
func (e *endpoint) bearerToken() string {
	if e.official {
		return cmp.Or(e.key, e.token)
	}
	return cmp.Or(e.token, e.key)
}

// isAt reports whether the endpoint has the same scheme, host and port as address.
func (e *endpoint) isAt(address string) bool {
	other, err := url.Parse(address)
	return err == nil && sameOrigin(e.url, other)
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

func (e *endpoint) onAzure() bool { return strings.HasSuffix(e.url.Hostname(), ".azure.com") }

// isFree reports whether calls certainly cost nothing. Ollama passes its cloud
// models on, and a server on another host may be rented by the token.
func (e *endpoint) isFree(model string) bool {
	host := e.url.Hostname()
	return e.local && !strings.HasSuffix(model, "cloud") && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
