package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.Hidden && (cmd.Short == "" || cmd.Example == "") {
			t.Errorf("%s lacks a description or an example", cmd.CommandPath())
		}
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			words := strings.Fields(line)
			if len(words) == 0 || words[0] != "proctor" {
				continue
			}
			target, rest, err := newRoot().Find(words[1:])
			if err == nil {
				err = target.ParseFlags(rest)
			}
			if err != nil {
				t.Errorf("the example %q: %v", strings.TrimSpace(line), err)
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRoot())
}
