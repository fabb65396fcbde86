package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
)

// exactArgs accepts exactly the named arguments, and says which is missing.
func exactArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("missing %s", names[len(args)])
		}
		if len(args) > len(names) {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// optionalProject returns the id of the project that args name; "" if they are empty.
func optionalProject(a *app.App, args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	p, err := a.Store.Project(args[0])
	return p.ID, err
}

func completeProject(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	a, err := app.Open()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	projects, _ := a.Store.Projects()
	for _, p := range projects {
		names = append(names, p.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
