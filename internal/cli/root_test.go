package cli

import (
	"io"
	"testing"

	"github.com/spf13/cobra"
)

var discarded = &streams{out: io.Discard, err: io.Discard}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.Hidden && (cmd.Short == "" || cmd.Example == "") {
			t.Errorf("%s lacks a description or an example", cmd.CommandPath())
		}
		if err := checkScript(cmd.Example); err != nil {
			t.Errorf("an example of %s: %v", cmd.CommandPath(), err)
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRoot(discarded))
}
