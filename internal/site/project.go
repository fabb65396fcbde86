package site

import (
	"reflect"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/store"
)

// ForURL gives the options for a one-shot check. Checks of one URL share a
// project, so that each is compared with the last.
func ForURL(a *app.App, address string, settings store.SiteSettings) (Options, error) {
	settings.URL = address
	if err := Validate(settings); err != nil {
		return Options{}, app.BadInput(err)
	}
	u, err := weburl.Parse(address)
	if err != nil {
		return Options{}, app.BadInput(err)
	}
	settings.URL = string(u)
	if u.Resource() != "/" {
		settings.Start = "" // The command line wins over the file.
	}
	p, err := project.ForOrigin(a, string(u), strings.TrimSuffix(u.Host()+u.Path(), "/"), func(p *store.Project) {
		if !IsOneShot(*p) {
			return
		}
		// A repository that was added for fixes stays.
		p.Site = &settings
		if settings.RoutesCommand != "" && p.Fix == nil {
			p.Repos = []store.Repo{project.LocalRepo(".")}
		}
	})
	return Options{Project: p, Settings: &settings}, err
}

// IsOneShot reports whether p was made by `site check URL`. The heartbeat leaves such a project alone until its
// settings are saved.
func IsOneShot(p store.Project) bool { return strings.HasPrefix(p.Origin, "http") && IsURL(p.Origin) }

// SaveSettings stores a project's site settings; nil or empty ones remove them.
func SaveSettings(a *app.App, projectID string, settings *store.SiteSettings) (store.Project, error) {
	if settings != nil && reflect.ValueOf(*settings).IsZero() {
		settings = nil
	}
	if settings != nil {
		if err := Validate(*settings); err != nil {
			return store.Project{}, app.BadInput(err)
		}
	}
	return a.Store.UpdateProject(projectID, func(p *store.Project) error {
		p.Site = settings
		if IsOneShot(*p) {
			p.Origin = ""
		}
		return nil
	})
}
