package project

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// DemoOrigin is the origin of the project that runs the demo's pinned flow.
const DemoOrigin = "demo"

// ForOrigin returns the project of a one-shot command on a file, folder or URL, so that its runs can be compared with
// one another. configure applies the command line's settings, and must not use the store. name is used if the project
// is new.
func ForOrigin(a *app.App, origin, name string, configure func(*store.Project)) (store.Project, error) {
	return a.Store.UpdateOrAddProject(newForOrigin(a, origin, name), func(p *store.Project, _ bool) (err error) {
		configure(p)
		*p, err = normalize(a, *p)
		return app.BadInput(err)
	})
}

func newForOrigin(a *app.App, origin, name string) store.Project {
	id := store.Digest("origin", origin)[:len(store.NewID())]
	p := store.Project{ID: id, Name: text.Head(name, maxNameLength/2), Origin: origin, Created: time.Now()}
	if sameName, err := a.Store.Project(p.Name); err == nil && sameName.ID != id {
		p.Name += "-" + id[:4]
	}
	return p
}

// ForFile calls ForOrigin for a plan or flow file, with the repositories, variables and notes of given. The same file
// with other repositories gets another project.
func ForFile(a *app.App, file string, given store.Project) (store.Project, error) {
	for _, r := range given.Repos {
		if info, err := os.Stat(r.Path); r.URL == "" && (err != nil || !info.IsDir()) {
			return given, app.BadInputf("%s is not a folder; check the path", r.Path)
		}
	}
	return ForOrigin(a, fileOrigin(file, given.Repos), projectNameForFile(file, given.Repos), func(p *store.Project) {
		if p.FirstVariables == "" && len(p.Repos) > 0 {
			// An earlier release did not record FirstVariables. Its findings belong to the variables that it last
			// stored.
			p.FirstVariables = VariablesDigest(p.Env)
		}
		p.FirstVariables = cmp.Or(p.FirstVariables, VariablesDigest(given.Env))
		p.Repos = given.Repos
		p.Env = given.Env
		p.Secrets = given.Secrets
		p.Notes = given.Notes
	})
}

// AsLastRun returns the project that ForFile made for a file's last run, overridden by given. It stores nothing.
func AsLastRun(a *app.App, file string, given store.Project) (store.Project, error) {
	projects, err := a.Store.Projects()
	if err != nil {
		return given, err
	}
	repos := given.Repos
	if len(repos) == 0 {
		repos = []store.Repo{LocalRepo(".")}
	}
	last := newForOrigin(a, fileOrigin(file, repos), projectNameForFile(file, repos))
	var lastStarted time.Time
	last.Repos = repos
	for _, p := range projects {
		if p.Origin != fileOrigin(file, p.Repos) || len(given.Repos) > 0 && p.ID != last.ID {
			continue
		}
		runs, err := a.Store.Runs(store.RunFilter{ProjectID: p.ID, Kind: store.KindFlow, Limit: 1})
		if err != nil {
			return given, err
		}
		if len(runs) > 0 && runs[0].Started.After(lastStarted) {
			last, lastStarted = p, runs[0].Started
		}
	}
	last = Without(last, slices.AppendSeq(slices.Clone(given.Secrets), maps.Keys(given.Env)))
	if last.Env == nil {
		last.Env = map[string]string{}
	}
	maps.Copy(last.Env, given.Env)
	last.Secrets = append(last.Secrets, given.Secrets...)
	last.Notes = cmp.Or(given.Notes, last.Notes)
	last, err = normalize(a, last)
	return last, app.BadInput(err)
}

func projectNameForFile(file string, repos []store.Repo) string {
	return repoName(repos[0], nil) + "/" + strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

// FileOf returns the file for which ForFile made p, or "".
func FileOf(p store.Project) string {
	file, made := strings.CutSuffix(p.Origin, fileOrigin("", p.Repos))
	if !made || p.Suite || !filepath.IsAbs(file) {
		return ""
	}
	return file
}

func fileOrigin(file string, repos []store.Repo) string {
	for _, r := range repos {
		file += " " + r.URL + r.Path
	}
	return file
}
