package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/schemas"
)

func schemaCommand() *cobra.Command {
	printer := func(use, short, schema string) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: exactArgs(),
			Example: "  proctor schema " + use + " > qa/" + use + ".schema.json",
			RunE: func(cmd *cobra.Command, _ []string) error {
				_, err := io.WriteString(cmd.OutOrStdout(), schema)
				return err
			},
		}
	}
	return parentCommand("schema", "Print a JSON Schema, so that an editor completes and checks your files",
		"  proctor schema flow > qa/flow.schema.json",
		printer("flow", "Print the schema of a flow file", schemas.Flow),
		printer("suite", "Print the schema of a suite's proctor.yaml", schemas.Suite),
	)
}
