package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/store"
)

func siteCommand() *cobra.Command {
	return group("site", "Check a live site: links, images, forms, health and more",
		"  proctor site check https://staging.example.com\n  proctor site set shop url=https://staging.example.com",
		siteCheckCommand(), siteShowCommand(), siteSetCommand(), siteUnsetCommand())
}

func siteCheckCommand() *cobra.Command {
	var view viewFlags
	var config string
	var options site.Options
	cmd := &cobra.Command{
		Use: "check URL|PROJECT", Short: "Crawl a site and report what is broken", Args: needs("URL or PROJECT"), ValidArgsFunction: completeProject,
		Long: `Crawl a site and report what is broken. It needs no settings and no model. Checks
of one URL share a project, so each is compared with the last.`,
		Example: `  proctor site check https://staging.example.com
  proctor site check http://localhost:8080 --config site.yaml --skip external
  proctor site check https://app.example.com --render
  proctor site check shop --fail-on warning --junit site.xml`,
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return view.show(cmd.Context(), a, func() (store.Run, error) {
				target, err := siteToCheck(cmd.Context(), a, args[0], config)
				if err != nil {
					return store.Run{}, err
				}
				options.Project, options.Settings = target.Project, target.Settings
				return site.Start(options)
			})
		}),
		PreRunE: func(*cobra.Command, []string) error { return checkTimeout(options.Timeout) },
	}
	view.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&config, "config", "", "take the site settings for this run from `FILE`")
	flags.StringSliceVar(&options.Skip, "skip", nil, "switch off this `CHECK`; with external, no request leaves the site")
	_ = cmd.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(site.CheckNames(), cobra.ShellCompDirectiveNoFileComp))
	flags.BoolVar(&options.Render, "render", false, "read each page in the browser, with its scripts; needs Chromium")
	flags.Var((*severityFlag)(&options.FailOn), "fail-on", "fail on an open finding this severe or worse (default error)")
	timeoutFlag(cmd, &options.Timeout)
	flags.BoolVar(&options.NoModel, "no-model", false, "use the templated summary and queue no fixes, even if a model is set up")
	noSandboxFlag(cmd, &options.NoSandbox)
	return cmd
}

func siteToCheck(ctx context.Context, a *app.App, target, config string) (site.Options, error) {
	settings, err := readSiteSettings(ctx, config)
	if err != nil {
		return site.Options{}, err
	}
	if site.IsURL(target) {
		return site.ForURL(a, target, settings)
	}
	p, err := a.Store.Project(target)
	if errors.Is(err, store.ErrNotFound) {
		return site.Options{}, app.BadInputf("there is no project %q; to check an address, start it with https:// or http://", target)
	}
	if err != nil || config == "" {
		return site.Options{Project: p}, err
	}
	settings.URL = cmp.Or(settings.URL, siteSettingsOf(p).URL)
	return site.Options{Project: p, Settings: &settings}, nil
}

func readSiteSettings(ctx context.Context, path string) (store.SiteSettings, error) {
	if path == "" {
		return store.SiteSettings{}, nil
	}
	source, err := readInput(ctx, path, site.MaxSettingsBytes)
	if err != nil {
		return store.SiteSettings{}, err
	}
	settings, err := site.ParseSettings(source)
	if err != nil {
		return settings, app.BadInputf("%s: %w", path, err)
	}
	return settings, nil
}

func siteSettingsOf(p store.Project) store.SiteSettings {
	return *cmp.Or(p.Site, &store.SiteSettings{})
}

func siteShowCommand() *cobra.Command {
	var asJSON, guide bool
	cmd := &cobra.Command{
		Use: "show PROJECT", Short: "Print a project's site settings as YAML", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor site show shop --guide > site.yaml",
		RunE: withProject(func(_ *cobra.Command, _ *app.App, p store.Project, _ []string) (err error) {
			switch {
			case asJSON:
				return printJSON(siteSettingsOf(p))
			case guide:
				_, err = fmt.Print(site.EditableYAML(p.Site))
			case p.Site == nil:
				warn("Project %s has no site settings. `proctor site set --help` says how to give it some.", p.Name)
			default:
				_, err = fmt.Print(site.SettingsYAML(*p.Site))
			}
			return err
		}),
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&guide, "guide", false, "add every key as a comment, for editing")
	return cmd
}

func siteSetCommand() *cobra.Command {
	var config string
	cmd := &cobra.Command{
		Use: "set PROJECT [KEY=VALUE]...", Short: "Change a project's site settings", ValidArgsFunction: completeProject,
		Long: "Change a project's site settings. An empty value takes a key out.\n`proctor site show PROJECT --guide` lists the keys.",
		Example: `  proctor site set shop url=https://staging.example.com interval_minutes=30
  proctor site set shop exclude=/admin/,/logout skip=
  proctor site set shop --config site.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) == 1 && config == "" {
				return errors.New("give a PROJECT, then KEY=VALUE or --config FILE")
			}
			return nil
		},
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, assignments []string) (err error) {
			settings := siteSettingsOf(p)
			if config != "" {
				if settings, err = readSiteSettings(cmd.Context(), config); err != nil {
					return err
				}
				settings.URL = cmp.Or(settings.URL, siteSettingsOf(p).URL)
			}
			for _, assignment := range assignments {
				if settings, err = site.Assign(settings, assignment); err != nil {
					return app.BadInput(err)
				}
			}
			if _, err = site.SaveSettings(a, p.ID, &settings); err == nil {
				_, err = fmt.Print(site.SettingsYAML(settings))
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&config, "config", "", "replace the settings with those in `FILE`; - reads standard input")
	return cmd
}

func siteUnsetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unset PROJECT", Short: "Remove a project's site settings; its runs and findings stay", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor site unset shop",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, _ []string) error {
			_, err := site.SaveSettings(a, p.ID, nil)
			if err == nil {
				say("Removed the site settings of %s.", p.Name)
			}
			return err
		}),
	}
}
