package check

import (
	"cmp"
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
)

// client sends a run's requests, with the cookies that they share. It follows no redirect, and does not read one: a
// check may be about it, and ending up on a sign-in page is not a success.
type client struct {
	transport *http.Transport
	jar       *cookiejar.Jar
}

func newClient() client {
	jar, _ := cookiejar.New(nil) // It never fails.
	return client{http.DefaultTransport.(*http.Transport).Clone(), jar}
}

// send leaves the request's headers as they are, so that a later try can use them.
func (c client) send(request *http.Request) (*http.Response, error) {
	if cookies := c.cookiesFor(request); len(cookies) > 0 {
		request.Header = maps.Clone(request.Header)
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
	}
	response, err := c.transport.RoundTrip(request)
	if wrong, is := errors.AsType[tls.RecordHeaderError](err); is && string(wrong.RecordHeader[:]) == "HTTP/" {
		return nil, http.ErrSchemeMismatch
	}
	return response, err
}

// cookieURL is the address that a request's cookies belong to. A Host header takes the place of the URL's host.
func cookieURL(request *http.Request) *url.URL {
	address := *request.URL
	address.Host = cmp.Or(request.Host, address.Host)
	return &address
}

// cookiesFor returns the run's cookies for a request. If it has a Cookie header of its own, those of the same names
// are left out, and all of them if it is empty.
func (c client) cookiesFor(request *http.Request) []*http.Cookie {
	cookies := c.jar.Cookies(cookieURL(request))
	own, given := request.Header["Cookie"]
	if !given {
		return cookies
	}
	if strings.TrimSpace(own[0]) == "" {
		return nil
	}
	for pair := range strings.SplitSeq(own[0], ";") {
		name, _, _ := strings.Cut(pair, "=")
		cookies = slices.DeleteFunc(cookies, func(c *http.Cookie) bool { return c.Name == strings.TrimSpace(name) })
	}
	return cookies
}

// keepCookies puts the cookies of some Set-Cookie headers in the jar.
func (c client) keepCookies(address *url.URL, headers []string) {
	c.jar.SetCookies(address, (&http.Response{Header: http.Header{"Set-Cookie": headers}}).Cookies())
}
