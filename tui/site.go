package tui

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/store"
)

// siteKeys are the home screen's keys for a project's site and its fixes.
func (ui *appModel) siteKeys(p store.Project) []binding {
	return []binding{
		key("s", "Check the project's site now", func() tea.Cmd { return ui.checkSite(p) }).
			hint(showIf(p.Site != nil, plain.of("check site")).String()),
		key("S", "Edit the project's site settings and heartbeat", func() tea.Cmd {
			return ui.open(newSiteForm(ui, p, nil))
		}),
		ui.fixQueueKey(p.ID, p.Name, "").hint(showIf(p.Fix != nil, plain.of("fixes")).String()).lowPriority(),
	}
}

// siteKeys are the run screen's keys for a site check and for a fix.
func (r *runScreen) siteKeys() []binding {
	return []binding{
		key("r", "Check the site again", func() tea.Cmd {
			return r.ui.withProject(r.ProjectID, r.checkAgain)
		}).hint("check again").
			activeIf(r.Kind == store.KindSite).disabledIf(r.running(), "The check is still going; s stops it"),
		r.ui.fixQueueKey(r.ProjectID, r.ProjectName, r.ID).
			hint(showIf(r.Kind == store.KindFix, plain.of("diff and queue")).String()).activeIf(r.Kind != store.KindTriage),
	}
}

func (r *runScreen) checkAgain(p store.Project) tea.Cmd {
	if p.Site == nil {
		return r.ui.checkSite(p)
	}
	return r.ui.startCheck(site.Options{Project: p, FailOn: r.FailOn, Timeout: r.Asked.Timeout()})
}

// checkSite starts a site check. If the project has no site, it opens the site's form first.
func (ui *appModel) checkSite(p store.Project) tea.Cmd {
	if p.Site == nil {
		return ui.open(newSiteForm(ui, p, ui.checkSite))
	}
	return ui.startCheck(site.Options{Project: p})
}

func (ui *appModel) startCheck(o site.Options) tea.Cmd {
	start := func(noSandbox bool) tea.Cmd {
		o.NoSandbox = noSandbox
		return ui.launch(func(context.Context, func(string)) (store.Run, error) { return site.Start(o) })
	}
	if cmp.Or(o.Settings, o.Project.Site).RoutesCommand == "" {
		return start(false)
	}
	return ui.withSandbox(start)
}

func (ui *appModel) askForSite(address string) tea.Cmd {
	return ui.prompt("Check a site", "It needs no project, settings or model. Address:",
		address, "check", func(address string) tea.Cmd {
			var inputErr error
			return fetch(ui, func() (o site.Options, err error) {
				o, inputErr = site.ForURL(ui.app, address, store.SiteSettings{})
				return o, nil
			}, func(o site.Options) tea.Cmd {
				if inputErr != nil {
					return ui.promptAgain(inputErr, func() tea.Cmd { return ui.askForSite(address) })
				}
				ui.stack[0].(*homeScreen).pendingProjectID = o.Project.ID
				return ui.startCheck(o)
			})
		})
}

// newSiteForm edits a project's site settings. then, if set, is called once a site is saved.
func newSiteForm(ui *appModel, p store.Project, then func(store.Project) tea.Cmd) *form {
	const siteOnly, withFlow = "the site check", "the flow too"
	rest := *cmp.Or(p.Site, &store.SiteSettings{})
	minutes, runs := "", siteOnly
	if rest.IntervalMinutes != nil {
		minutes = strconv.FormatFloat(*rest.IntervalMinutes, 'f', -1, 64)
	}
	if rest.WatchFlow {
		runs = withFlow
	}
	address := ui.textField("Address", "The site to crawl. Empty every field to take the site off the project.", rest.URL).
		example("https://staging.example.com")
	interval := ui.textField("Heartbeat", "Minutes between the checks of `proctor watch`; 0 is off.", minutes).
		example(fmt.Sprintf("every %g minutes", site.Interval(&store.SiteSettings{}).Minutes()))
	beat := ui.choiceField("It runs", "What each beat of `proctor watch` runs.", runs, siteOnly, withFlow)
	rest.URL = ""
	rest.IntervalMinutes = nil
	rest.WatchFlow = false
	more := ui.linesField("More", "Any other settings, in YAML; ctrl+g lists them.",
		strings.TrimPrefix(strings.TrimSpace(site.SettingsYAML(rest)), "{}"), 0).
		example("optional, such as exclude: [/admin/]")

	entered := func() (settings store.SiteSettings, err error) {
		if len(more.lines()) > 0 {
			settings, err = site.ParseSettings(more.value())
			if err != nil {
				return settings, fmt.Errorf("in More, %w", err)
			}
		}
		settings.URL = cmp.Or(strings.TrimSpace(address.value()), settings.URL)
		settings.WatchFlow = settings.WatchFlow || beat.value() == withFlow
		if given := strings.TrimSpace(interval.value()); given != "" {
			return site.Assign(settings, "interval_minutes="+given)
		}
		return settings, nil
	}
	save := func() tea.Cmd {
		settings, err := entered()
		if err != nil {
			return ui.showError(err)
		}
		return fetch(ui, func() (store.Project, error) {
			return site.SaveSettings(ui.app, p.ID, &settings)
		}, func(saved store.Project) tea.Cmd {
			ui.showSuccess("Saved the site settings")
			if then == nil || saved.Site == nil {
				return ui.back()
			}
			return tea.Batch(ui.back(), then(saved))
		})
	}
	verb := "save"
	if then != nil {
		verb = "save and check"
	}
	return &form{
		ui: ui, breadcrumbs: []string{p.Name, "site"}, title: "Site settings",
		fields: []*field{address, interval, beat, more},
		submit: key("ctrl+s", "Save the site settings", save).hint(verb),
		extra: []binding{key("ctrl+g", "List every site setting, with an example", func() tea.Cmd {
			return ui.open(&document{
				ui: ui, breadcrumbs: []string{p.Name, "site", "guide"}, title: "Site settings", write: writeSiteGuide,
			})
		}).hint("list the settings")},
	}
}

func writeSiteGuide(s *textBuilder) {
	for row := range strings.Lines(site.EditableYAML(nil)) {
		if row, isGuide := strings.CutPrefix(row, "#"); isGuide {
			s.add(diffRows(plain, "", strings.TrimPrefix(strings.TrimSuffix(row, "\n"), " "), s.width)...)
		}
	}
}
