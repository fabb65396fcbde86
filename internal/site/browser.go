package site

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/site/audit"
	"github.com/proctor-qa/proctor/internal/worker"
)

// maxReaders bounds the pages that are open at once; each is a process.
const maxReaders = 4

func (r *run) signsInWithCommands() bool {
	return slices.ContainsFunc(r.settings.SignIn, func(c flow.Check) bool { return c.Run != "" })
}

// prepareBrowser signs in and sets options.Render, if the settings ask for either. The caller must call done, also
// after an error.
func (r *run) prepareBrowser(ctx context.Context, s *worker.Session, options *audit.Options) (done func(), err error) {
	done = func() {}
	if !r.settings.Render && len(r.settings.SignIn) == 0 {
		return done, nil
	}
	var checkouts []repo.Checkout
	if r.signsInWithCommands() {
		checkouts, err = project.Checkouts(ctx, r.app, r.Project, s.Say)
		if err != nil {
			return done, err
		}
	}
	place, err := r.app.Place(r.Project, s.ID(), checkouts, r.sandboxLevel)
	if err != nil {
		return done, err
	}
	b, err := browser.New(browser.Options{Policy: place.Policy,
		Env: place.Env, Mask: s.Safe, Headers: func(address string) http.Header {
			if audit.Trusts(r.settings.URL, address) {
				return r.credentials
			}
			return nil
		}})
	if err != nil {
		return done, err
	}
	var requested []browser.Cookie
	if len(r.settings.SignIn) > 0 {
		requested, err = r.signIn(ctx, s, place, b)
		if err != nil {
			return b.Close, err
		}
		options.Cookies = append(b.Cookies(), requested...)
	}
	if !r.settings.Render {
		b.Close()
		return done, nil
	}
	if _, err := b.Describe(ctx); err != nil {
		return b.Close, err
	}
	idle := make(chan *browser.Reader, min(maxReaders, cmp.Or(r.settings.Concurrency, maxReaders)))
	for range cap(idle) {
		idle <- b.Reader(requested)
	}
	options.Render = func(ctx context.Context, address string, allow func(string) bool) (browser.Page, error) {
		reader := <-idle
		defer func() { idle <- reader }()
		return reader.Read(ctx, address, allow)
	}
	return b.Close, nil
}
