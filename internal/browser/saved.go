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

// savedSession is the state of a session at the end of a step. It is the starting point for a parallel step's copy,
// and for the session that replaces a crashed one. It is never written to disk.
type savedSession struct {
	settings tabSettings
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

// save records the session's state in s.saved, as far as it can be read. After a crash, the earlier state is kept.
func (s *session) save(ctx context.Context) {
	ctx, release, err := s.acquire(ctx)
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
		s.saved.settings = s.settings
		tabs = slices.Clone(s.tabs)
		if s.current != nil {
			s.saved.address = s.current.address
		}
	})
	for _, t := range tabs {
		var stored savedStorage
		// A blank page or an error page has no storage.
		if t.top().evaluate(ctx, readStorage, &stored) == nil {
			others := slices.DeleteFunc(slices.Clone(s.saved.storage), func(each savedStorage) bool {
				return each.Origin == stored.Origin
			})
			s.saved.storage = slices.Concat(others, []savedStorage{stored})
		}
	}
}

func (s *session) cookies(ctx context.Context) ([]*network.Cookie, error) {
	got, err := call(ctx, s.chromium.endpoint, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: s.id})
	return got.Cookies, err
}

func (s *session) restore(ctx context.Context, saved savedSession) error {
	s.saved = saved
	s.locked(func() {
		s.pendingStorage = slices.Clone(saved.storage)
		if saved.settings != (tabSettings{}) {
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
	return do(ctx, s.chromium.endpoint, storage.SetCookies,
		storage.SetCookiesParams{Cookies: cookies, BrowserContextID: s.id})
}

// seedStorage restores the saved storage into each page of a saved origin that loads, until done is called.
func (t *tab) seedStorage(ctx context.Context) (done func(), err error) {
	var toSeed []savedStorage
	t.session.locked(func() { toSeed = slices.Clone(t.session.pendingStorage) })
	if len(toSeed) == 0 {
		return func() {}, nil
	}
	encoded, err := json.Marshal(toSeed)
	if err != nil {
		return nil, err
	}
	script, err := call(ctx, t.endpoint, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf(writeStorage, encoded), WorldName: worldName})
	return func() {
		post(t.endpoint, page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams(script))
	}, err
}
