package project

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// ForOrigin returns the project that stands behind a one-shot command on a
// file, folder or URL, so that its runs are compared with one another. shape
// sets what the command line says; it must not use the store. name is used if the project is new.
func ForOrigin(a *app.App, origin, name string, shape func(*store.Project)) (store.Project, error) {
	id := store.FindingID("origin", origin)[:len(store.NewID())]
	fresh := store.Project{ID: id, Name: text.Head(name, maxNameLength/2), Origin: origin, Created: time.Now()}
	if namesake, err := a.Store.Project(fresh.Name); err == nil && namesake.ID != id {
		fresh.Name += "-" + id[:4]
	}
	return a.Store.UpdateOrAddProject(fresh, func(p *store.Project, _ bool) (err error) {
		shape(p)
		*p, err = tidy(a, *p)
		return app.BadInput(err)
	})
}

// ForFile is ForOrigin for a plan or flow file that is run on the repositories,
// variables and notes of given. Other repositories make it another project.
func ForFile(a *app.App, file string, given store.Project) (store.Project, error) {
	origin := file
	for _, r := range given.Repos {
		if info, err := os.Stat(r.Path); r.URL == "" && (err != nil || !info.IsDir()) {
			return given, app.BadInputf("%s is not a folder; check the path", r.Path)
		}
		origin += " " + r.URL + r.Path
	}
	name := repoName(given.Repos[0], nil) + "/" + strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	return ForOrigin(a, origin, name, func(p *store.Project) {
		if p.FirstVariables == "" && len(p.Repos) > 0 {
			// The findings of an earlier release belong to the variables that it last stored.
			p.FirstVariables = VariablesDigest(p.Env)
		}
		p.FirstVariables = cmp.Or(p.FirstVariables, VariablesDigest(given.Env))
		p.Repos, p.Env, p.Secrets, p.Notes = given.Repos, given.Env, given.Secrets, given.Notes
	})
}
