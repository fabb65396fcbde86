package site

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/site/audit"
	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// siteVariable holds the site's origin for the checks of sign_in.
const siteVariable = "SITE_URL"

func signInFlow(checks []flow.Check) flow.Flow {
	return flow.Flow{Steps: []flow.Step{{ID: "sign-in", Title: "Sign in", Checks: checks}}}
}

// signInVariables returns the variables that sign_in reads from the environment, and those of them that are secret.
func signInVariables(s store.SiteSettings, p store.Project) (names, secrets []string, err error) {
	// A user name such as "admin" would be masked in every URL.
	public := regexp.MustCompile(`(?i)(USER|NAME|MAIL|LOGIN|URL|HOST)$`)
	for _, name := range signInFlow(s.SignIn).Variables() {
		if name == siteVariable || p.Env[name] != "" {
			continue
		}
		if os.Getenv(name) == "" {
			return nil, nil, fmt.Errorf("the site's sign_in needs %s in the environment; export it and start again", name)
		}
		names = append(names, name)
		if !public.MatchString(name) {
			secrets = append(secrets, name)
		}
	}
	return names, secrets, nil
}

// signIn carries out the checks of sign_in, and returns the cookies that their HTTP requests received.
func (r *run) signIn(
	ctx context.Context, s *worker.Session, place coder.Place, b *browser.Browser,
) (cookies []browser.Cookie, err error) {
	s.Progress("signing in")
	step, err := b.Step(1, false)
	if err != nil {
		return nil, err
	}
	defer step.Close()
	origin := weburl.URL(r.settings.URL)
	if parsed, err := weburl.Parse(r.settings.URL); err == nil {
		origin = parsed
	}
	place.Env = append([]string{siteVariable + "=" + origin.Origin()}, step.Env(place.Env)...)
	for _, name := range r.signInNames {
		place.Env = append(place.Env, name+"="+os.Getenv(name))
	}
	checker := check.New(s.Safe, r.app.Learned.Add, func(saved check.SavedState) {
		if from, err := url.Parse(saved.URL); err == nil {
			for _, cookie := range (&http.Response{Header: http.Header{"Set-Cookie": saved.Cookies}}).Cookies() {
				cookies = append(cookies, browser.Cookie{From: from, Cookie: cookie})
			}
		}
	})
	defer checker.Close()
	runCheck := func(c flow.Check) check.Result {
		return checker.Run(ctx, check.Task{Check: r.withCredentials(c), Place: place, Limit: r.app.Settings.Timeouts.Check})
	}
	var result check.Result
	for i, written := range r.settings.SignIn {
		result = runCheck(written)
		if err := step.Err(); err != nil {
			return nil, fmt.Errorf("the sign-in was not possible, so nothing was checked: %w", err)
		}
		if result.Status != store.Passed {
			printed := ""
			if written.Run != "" && strings.TrimSpace(result.Output) != "" {
				printed = "; it printed: " + text.Head(text.Line(result.Output), maxErrorLength)
			}
			return nil, fmt.Errorf("the sign-in failed, so nothing was checked: check %d of sign_in: %s%s",
				i+1, result.Reason, printed)
		}
	}
	if hasExpectation(result.Check) {
		return cookies, nil
	}
	// Many sites answer a wrong password with 200 and their form again.
	stillAsks := htmlscan.Scan(htmlscan.Response{URL: origin, ContentType: "text/html", Body: []byte(result.Output)}).
		AsksToSignIn
	if result.Check.Run != "" && step.CommandCounts().Commands > 0 {
		stillAsks = runCheck(flow.Check{Run: `browser wait 'css "input[type=password]"' --gone --timeout 5s`}).
			Status != store.Passed
	}
	if stillAsks {
		return nil,
			errors.New(
				"the sign-in failed, so nothing was checked: its last page still asks for a password; if it is meant to, give the last check of sign_in an expectation",
			)
	}
	return cookies, nil
}

// hasExpectation reports whether the last check of a sign-in says what success looks like.
func hasExpectation(last flow.Check) bool {
	return len(last.Expect)+len(last.Contains) > 0 || strings.Contains(last.Run, "browser wait")
}

// withCredentials adds the site's headers to a request that goes to the site.
func (r *run) withCredentials(c flow.Check) flow.Check {
	_, address := c.Request()
	toSite := strings.HasPrefix(address, "$"+siteVariable+"/") || strings.HasPrefix(address, "${"+siteVariable+"}/")
	if c.HTTP == "" || !toSite && !audit.Trusts(r.settings.URL, address) {
		return c
	}
	headers := map[string]string{}
	for name := range r.credentials {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(c.Headers)), func(own string) bool {
			return strings.EqualFold(own, name)
		}) {
			headers[name] = strings.ReplaceAll(r.credentials.Get(name), "$", "$$")
		}
	}
	maps.Copy(headers, c.Headers)
	c.Headers = headers
	return c
}
