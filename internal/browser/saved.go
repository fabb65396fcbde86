package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/storage"
)

// savedSession is a session as a step left it. A parallel step's copy starts
// from it, and so does the session that replaces one that crashed. It stays in memory.
type savedSession struct {
	settings settings
	address  string
	cookies  []*network.Cookie
	storage  []savedStorage
}

// savedStorage is an origin's localStorage and sessionStorage.
type savedStorage struct {
	Origin  string      `json:"origin"`
	Local   [][2]string `json:"local"`
	Session [][2]string `json:"session"`
}

const readStorage = `({origin, local: Object.entries(localStorage), session: Object.entries(sessionStorage)})`

const writeStorage = `for (const saved of %s) if (saved.origin === origin) {
  for (const [key, value] of saved.local) localStorage.setItem(key, value);
  for (const [key, value] of saved.session) sessionStorage.setItem(key, value);
}`

// save keeps what it can. A session that has crashed keeps what it saved before.
func (s *session) save(ctx context.Context) {
	ctx, release, err := s.take(ctx)
	if err != nil {
		return
	}
	defer release()
	cookies, err := s.cookies(ctx)
	if err != nil || s.alive.Err() != nil {
		return
	}
	s.saved.cookies = cookies
	var tabs []*tab
	s.locked(func() {
		s.saved.settings, tabs = s.settings, slices.Clone(s.tabs)
		if s.current != nil {
			s.saved.address = s.current.address
		}
	})
	for _, t := range tabs {
		var stored savedStorage
		// A blank page or an error page has no storage.
		if t.top().evaluate(ctx, readStorage, &stored) == nil {
			others := slices.DeleteFunc(slices.Clone(s.saved.storage), func(each savedStorage) bool { return each.Origin == stored.Origin })
			s.saved.storage = slices.Concat(others, []savedStorage{stored})
		}
	}
}

func (s *session) cookies(ctx context.Context) ([]*network.Cookie, error) {
	got, err := call(ctx, s.chromium.link, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: s.id})
	return got.Cookies, err
}

func (s *session) restore(ctx context.Context, saved savedSession) error {
	s.saved = saved
	s.locked(func() {
		s.unseeded = slices.Clone(saved.storage)
		if saved.settings != (settings{}) {
			s.settings = saved.settings
		}
	})
	if len(saved.cookies) == 0 {
		return nil
	}
	var cookies []*network.CookieParam
	for _, c := range saved.cookies {
		cookie := &network.CookieParam{
			Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path, Secure: c.Secure, HTTPOnly: c.HTTPOnly,
			SameSite: c.SameSite, PartitionKey: c.PartitionKey,
		}
		if !c.Session {
			cookie.Expires = cdp.TimeSinceEpoch(c.Expires)
		}
		cookies = append(cookies, cookie)
	}
	return do(ctx, s.chromium.link, storage.SetCookies, storage.SetCookiesParams{Cookies: cookies, BrowserContextID: s.id})
}

// seedStorage has the next pages of the saved origins start with their storage. It returns a function that ends this.
func (t *tab) seedStorage(ctx context.Context) (done func(), err error) {
	var unseeded []savedStorage
	t.session.locked(func() { unseeded = slices.Clone(t.session.unseeded) })
	if len(unseeded) == 0 {
		return func() {}, nil
	}
	encoded, err := json.Marshal(unseeded)
	if err != nil {
		return nil, err
	}
	script, err := call(ctx, t.link, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf(writeStorage, encoded), WorldName: worldName})
	return func() {
		post(t.link, page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams(script))
	}, err
}
