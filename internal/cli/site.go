package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/store"
)

func siteCommand(std *streams) *cobra.Command {
	return parentCommand("site", "Check a live site: links, images, forms, health and more",
		"  proctor site check https://staging.example.com\n  proctor site set shop --url https://staging.example.com",
		siteCheckCommand(std), siteSettingsCommand(std), siteSetCommand(std), siteUnsetCommand(std))
}

func siteCheckCommand(std *streams) *cobra.Command {
	var view viewFlags
	var config string
	var options site.Options
	cmd := &cobra.Command{
		Use: "check URL|PROJECT", Short: "Crawl a site and report what is broken",
		Args: exactArgs("URL or PROJECT"), ValidArgsFunction: completeProject,
		Long: `Crawl a site and report what is broken. It needs no settings and no model. Checks
of one URL share a project, so each is compared with the last.`,
		Example: `  proctor site check https://staging.example.com
  proctor site check http://localhost:8080 --config site.yaml --skip external
  proctor site check https://app.example.com --render
  proctor site check shop --fail-on warning --junit site.xml`,
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return view.startAndShow(cmd.Context(), std, a, func() (store.Run, error) {
				fromFile, err := readSiteSettings(cmd.Context(), std, config)
				if err != nil {
					return store.Run{}, err
				}
				target, err := operation.SiteToCheck(a, args[0], fromFile)
				if err != nil {
					return store.Run{}, err
				}
				options.Project = target.Project
				options.Settings = target.Settings
				return site.Start(options)
			})
		}),
		PreRunE: func(*cobra.Command, []string) error { return checkTimeout(options.Timeout) },
	}
	view.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&config, "config", "", "take the site settings for this run from `FILE`")
	flags.StringSliceVar(&options.Skip, "skip", nil, "switch off this `CHECK`; with external, no request leaves the site")
	_ = cmd.RegisterFlagCompletionFunc("skip",
		cobra.FixedCompletions(site.CheckNames(), cobra.ShellCompDirectiveNoFileComp))
	flags.BoolVar(&options.Render, "render", false, "read each page in the browser, with its scripts; needs Chromium")
	flags.BoolVar(&options.AcceptRemoved, "accept-removed", false,
		"accept that most pages of the last check are gone, and compare with this one from now on")
	flags.Var((*severityFlag)(&options.FailOn), "fail-on", "fail on an open finding this severe or worse (default error)")
	timeoutFlag(cmd, &options.Timeout)
	flags.BoolVar(&options.NoModel, "no-model", false,
		"use the templated summary and queue no fixes, even if a model is set up")
	noSandboxFlag(cmd, &options.NoSandbox)
	return cmd
}

// readSiteSettings returns nil if no file is named.
func readSiteSettings(ctx context.Context, std *streams, path string) (*store.SiteSettings, error) {
	if path == "" {
		return nil, nil
	}
	source, err := std.readInput(ctx, path, site.MaxSettingsBytes)
	if err != nil {
		return nil, err
	}
	settings, err := site.ParseSettings(source)
	if err != nil {
		return nil, app.BadInputf("%s: %w", path, err)
	}
	return &settings, nil
}

func siteSettingsCommand(std *streams) *cobra.Command {
	var asJSON, guide bool
	cmd := &cobra.Command{
		Use: "settings PROJECT", Aliases: []string{"show"}, Short: "Print a project's site settings as YAML",
		Args: exactArgs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor site settings shop --guide > site.yaml",
		RunE: withProject(func(_ *cobra.Command, _ *app.App, p store.Project, _ []string) (err error) {
			switch {
			case asJSON:
				return std.printJSON(operation.SiteSettings(p, nil))
			case guide:
				_, err = fmt.Fprint(std.out, site.EditableYAML(p.Site))
			case p.Site == nil:
				std.warn("Project %s has no site settings. `proctor site set --help` says how to give it some.", p.Name)
			default:
				_, err = fmt.Fprint(std.out, site.SettingsYAML(*p.Site))
			}
			return err
		}),
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&guide, "guide", false, "add every key as a comment, for editing")
	return cmd
}

func siteSetCommand(std *streams) *cobra.Command {
	var config string
	cmd := &cobra.Command{
		Use: "set PROJECT", Short: "Change a project's site settings", ValidArgsFunction: completeProject,
		Long: `Change a project's site settings. Those not named stay; an empty value clears one.
A setting may also be given as KEY=VALUE, with its key as in the settings file.`,
		Example: `  proctor site set shop --url https://staging.example.com --interval-minutes 30
  proctor site set shop --exclude /admin/ --exclude /logout --skip ''
  proctor site set shop --config site.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) == 1 && cmd.Flags().NFlag() == 0 {
				return errors.New("give a PROJECT, then a setting such as --url URL, or --config FILE")
			}
			return nil
		},
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, assignments []string) error {
			fromFile, err := readSiteSettings(cmd.Context(), std, config)
			if err != nil {
				return err
			}
			settings, err := operation.SetSite(a, p, fromFile, append(siteAssignments(cmd), assignments...))
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(std.out, site.SettingsYAML(settings))
			return err
		}),
	}
	registerSiteSettings(cmd)
	cmd.Flags().StringVar(&config, "config", "", "replace the settings with those in `FILE`; - reads standard input")
	return cmd
}

func siteUnsetCommand(std *streams) *cobra.Command {
	return &cobra.Command{
		Use: "unset PROJECT", Short: "Remove a project's site settings; its runs and findings stay",
		Args: exactArgs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor site unset shop",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, _ []string) error {
			_, err := site.SaveSettings(a, p.ID, nil)
			if err == nil {
				std.printLine("Removed the site settings of %s.", p.Name)
			}
			return err
		}),
	}
}
