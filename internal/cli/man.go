package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/proctor-qa/proctor/internal/app"
)

func manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write the manual pages into a folder", Args: exactArgs("DIR"),
		Example: "  proctor man ~/.local/share/man/man1 && man proctor",
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			root.DisableAutoGenTag = true
			err := os.MkdirAll(args[0], 0o777)
			if err == nil {
				err = doc.GenManTree(root,
					&doc.GenManHeader{Section: "1", Source: "proctor " + root.Version, Manual: "proctor manual"}, args[0])
			}
			if err != nil {
				return commandError{app.BadInput(err)}
			}
			return nil
		},
	}
}
