package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

func openHome(cmd *cobra.Command, _ *app.App, _ []string) error { return cmd.Help() }

func (v *viewFlags) showOnScreen(ctx context.Context, a *app.App, run store.Run) error {
	return v.follow(ctx, a, run)
}
