// Package project creates and changes projects, their variables and their flows. Every edit of a flow, whether it is
// stored or in a file, goes through Change.
package project

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const maxNameLength = 200

// RemoteRepo parses URL[#ref].
func RemoteRepo(spec string) store.Repo {
	url, ref, _ := strings.Cut(strings.TrimSpace(spec), "#")
	// git accepts a folder as a URL too. It is made absolute, since the next run may start somewhere else.
	if !strings.Contains(url, ":") && url != "" {
		url, _ = filepath.Abs(url)
	}
	return store.Repo{URL: url, Ref: ref}
}

// LocalRepo returns the repository for a folder that is tested in place.
func LocalRepo(dir string) store.Repo {
	path, _ := filepath.Abs(dir)
	return store.Repo{Path: path}
}

// normalize validates p, and returns it in the form in which it is stored.
func normalize(a *app.App, p store.Project) (store.Project, error) {
	p.Name = text.Line(p.Name)
	p.Coder = strings.ToLower(p.Coder)
	switch {
	case p.Name == "":
		return p, errors.New("a project needs a name")
	case len(p.Name) > maxNameLength:
		return p, fmt.Errorf("the name is longer than %d bytes; shorten it", maxNameLength)
	case len(p.Plan) > flow.MaxPlanSize || len(p.Notes) > flow.MaxPlanSize:
		return p, fmt.Errorf("the plan and the notes may each hold %s; split the test into several projects",
			text.Size(flow.MaxPlanSize))
	}
	if err := errors.Join(app.CheckCoderName(p.Coder), checkVariables(p)); err != nil {
		return p, err
	}
	p.Secrets = slices.Compact(slices.Sorted(slices.Values(p.Secrets)))
	p.Notes = a.Safe(p)(p.Notes)
	p.Repos = slices.Clone(p.Repos)
	for i, r := range p.Repos {
		if r.URL == "" && r.Path == "" || strings.HasPrefix(r.Ref, "-") {
			return p, fmt.Errorf("%q is not a repository; give a git URL with an optional #branch, #tag or #commit, or a folder",
				repo.Spec(r))
		}
		if masked := redact.New(nil).Mask(r.URL); masked != r.URL {
			return p,
				fmt.Errorf("%s holds a credential, which proctor would have to store; use an ssh key or a git credential helper",
					masked)
		}
		p.Repos[i].Name = repoName(r, p.Repos[:i])
	}
	return p, nil
}

var unsafeInName = lazy.Regexp(`[^\pL\pN._-]+`)

func repoName(r store.Repo, earlier []store.Repo) string {
	base := strings.TrimSuffix(filepath.Base(strings.ReplaceAll(r.URL, ":", "/")+r.Path), ".git")
	base = strings.Trim(unsafeInName().ReplaceAllString(base, "-"), ".-")
	if base == "" {
		base = "repo"
	}
	name := base
	for n := 2; slices.ContainsFunc(earlier, func(e store.Repo) bool { return e.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

// Checkouts fetches a project's URLs afresh and opens its local folders.
func Checkouts(ctx context.Context, a *app.App, p store.Project, progress func(string)) ([]repo.Checkout, error) {
	var checkouts []repo.Checkout
	for _, r := range p.Repos {
		if r.URL != "" {
			progress("fetching " + repo.Spec(r))
		}
		checkout, err := repo.Get(ctx, r, a.Store.ProjectWorkDir(p.ID))
		if err != nil {
			return nil, err
		}
		checkouts = append(checkouts, checkout)
	}
	return checkouts, nil
}
