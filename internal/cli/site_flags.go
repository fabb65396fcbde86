package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// A settingKind says how a setting's flag takes its value.
type settingKind int

const (
	oneValue settingKind = iota
	listOfValues
	onOrOff
)

// siteSettingFlags has a flag for each key of the site settings, which is its name with underscores.
var siteSettingFlags = []struct {
	name  string
	kind  settingKind
	usage string
}{
	{"url", oneValue, "the site's `URL`"},
	{"start", oneValue, "the `PATH` of the first page"},
	{"canonical-host", oneValue, "the `HOST` that canonical links and the sitemap name"},
	{"sitemap", oneValue, "the `PATH` of the sitemap"},
	{"routes", listOfValues, "a `PATH` that must exist; repeat it to give the whole list"},
	{"routes-command", oneValue, "a `COMMAND` that prints more routes"},
	{"exclude", listOfValues, "a `PATTERN` of URLs never to request; repeat it to give the whole list"},
	{"skip", listOfValues, "a `CHECK` to switch off; repeat it to give the whole list"},
	{"render", onOrOff, "read each page in the browser"},
	{"sign-in", oneValue, "the checks that sign in, as `YAML`"},
	{"headers", oneValue, "the headers to send to the site, as `YAML`"},
	{"basic-auth", oneValue, "a user and a password's variable, as `YAML`"},
	{"forms", oneValue, "the forms to probe, as `YAML`"},
	{"health", oneValue, "the health endpoints, as `YAML`"},
	{"timeout-seconds", oneValue, "the `SECONDS` that one request may take"},
	{"concurrency", oneValue, "make up to `N` requests at once"},
	{"requests-per-second", oneValue, "make up to `N` requests a second"},
	{"max-pages", oneValue, "read up to `N` pages"},
	{"max-depth", oneValue, "follow up to `N` links from the start"},
	{"max-query-variants", oneValue, "read a path with up to `N` queries"},
	{"max-page-mib", oneValue, "read up to `N` MiB of a page"},
	{"max-minutes", oneValue, "stop the crawl after `N` minutes"},
	{"interval-minutes", oneValue, "the `MINUTES` between the checks of proctor watch; 0 is off"},
	{"watch-flow", onOrOff, "have proctor watch run the project's flow too"},
}

func registerSiteSettings(cmd *cobra.Command) {
	for _, flag := range siteSettingFlags {
		switch flag.kind {
		case oneValue:
			cmd.Flags().String(flag.name, "", flag.usage)
		case listOfValues:
			cmd.Flags().StringArray(flag.name, nil, flag.usage)
		case onOrOff:
			cmd.Flags().Bool(flag.name, false, flag.usage)
		}
	}
}

// siteAssignments returns the settings that were given as flags, each as KEY=VALUE.
func siteAssignments(cmd *cobra.Command) (assignments []string) {
	flags := cmd.Flags()
	for _, flag := range siteSettingFlags {
		if !flags.Changed(flag.name) {
			continue
		}
		value := flags.Lookup(flag.name).Value.String()
		if flag.kind == listOfValues {
			values, _ := flags.GetStringArray(flag.name)
			value = strings.Join(values, ",")
		}
		assignments = append(assignments, strings.ReplaceAll(flag.name, "-", "_")+"="+value)
	}
	return assignments
}
