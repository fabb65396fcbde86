package check

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// clientFor returns the client for a request. If the request has a Cookie header of its own, the run's cookies of the
// same names are left out, and all of them if it is empty.
func (r *Runner) clientFor(request *http.Request) *http.Client {
	own, given := request.Header["Cookie"]
	if !given {
		return r.client
	}
	client := *r.client
	client.Jar = overriddenJar{r.client.Jar, own[0]}
	return &client
}

type overriddenJar struct {
	http.CookieJar
	header string
}

func (j overriddenJar) Cookies(address *url.URL) []*http.Cookie {
	if strings.TrimSpace(j.header) == "" {
		return nil
	}
	var names []string
	for pair := range strings.SplitSeq(j.header, ";") {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, strings.TrimSpace(name))
	}
	return slices.DeleteFunc(j.CookieJar.Cookies(address), func(c *http.Cookie) bool {
		return slices.Contains(names, c.Name)
	})
}
