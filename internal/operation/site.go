package operation

import (
	"cmp"
	"errors"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/store"
)

// SiteToCheck returns the project and the settings for a check of target, which is a URL or names a project.
// Settings from a file, if there are any, replace the project's for this check.
func SiteToCheck(a *app.App, target string, fromFile *store.SiteSettings) (site.Options, error) {
	if site.IsURL(target) {
		return site.ForURL(a, target, orEmpty(fromFile))
	}
	p, err := a.Store.Project(target)
	if errors.Is(err, store.ErrNotFound) {
		return site.Options{}, app.BadInputf("there is no project %q; to check an address, start it with https:// or http://",
			target)
	}
	if err != nil || fromFile == nil {
		return site.Options{Project: p}, err
	}
	return site.Options{Project: p, Settings: new(SiteSettings(p, fromFile))}, nil
}

// SetSite saves a project's site settings: those from a file or else its own, with each KEY=VALUE applied.
func SetSite(
	a *app.App, p store.Project, fromFile *store.SiteSettings, assignments []string,
) (_ store.SiteSettings, err error) {
	settings := SiteSettings(p, fromFile)
	for _, assignment := range assignments {
		settings, err = site.Assign(settings, assignment)
		if err != nil {
			return settings, app.BadInput(err)
		}
	}
	_, err = site.SaveSettings(a, p.ID, &settings)
	return settings, err
}

// SiteSettings returns the settings from a file, if there are any, and otherwise the project's.
// A file that names no URL keeps the project's.
func SiteSettings(p store.Project, fromFile *store.SiteSettings) store.SiteSettings {
	settings := orEmpty(cmp.Or(fromFile, p.Site))
	settings.URL = cmp.Or(settings.URL, orEmpty(p.Site).URL)
	return settings
}

func orEmpty(settings *store.SiteSettings) store.SiteSettings {
	return *cmp.Or(settings, &store.SiteSettings{})
}
