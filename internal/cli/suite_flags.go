package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/suite"
)

// suiteFlags choose among a suite's flows.
type suiteFlags struct {
	options suite.Options
	shard   string
}

// suiteOnly names the flags that make even one file a suite's run.
var suiteOnly = []string{"on", "tag", "shard", "failed", "retries"}

func (f *suiteFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.StringVar(&o.Environment, "on", "", "run in the suite's environment `ENV` (default its first)")
	flags.StringSliceVar(&o.Tags, "tag", nil, "run only the flows with this `TAG`; may be repeated")
	flags.StringVar(&f.shard, "shard", "", "run only part `I/N` of the flows, such as 1/4")
	flags.BoolVar(&o.Failed, "failed", false, "run only the flows that did not pass last time")
	flags.IntVar(&o.Retries, "retries", 0, "run a failed flow again, up to `N` times; a pass is then flaky")
	cmd.MarkFlagsMutuallyExclusive("shard", "failed")
}

func (f *suiteFlags) check(cmd *cobra.Command) error {
	const mostRetries = 10
	o := &f.options
	changed := cmd.Flags().Changed
	if changed("shard") {
		_, err := fmt.Sscanf(f.shard, "%d/%d", &o.Shard, &o.Shards)
		if err != nil || f.shard != fmt.Sprintf("%d/%d", o.Shard, o.Shards) || o.Shard < 1 || o.Shard > o.Shards {
			return fmt.Errorf("--shard %q is not I/N with I from 1 to N, such as 1/4", f.shard)
		}
	}
	switch {
	case o.Retries < 0 || o.Retries > mostRetries:
		return fmt.Errorf("--retries must be from 0 to %d", mostRetries)
	case changed("tag") && len(o.Tags) == 0, changed("on") && o.Environment == "":
		// In a CI file this is a variable that was not set, and the default may be the wrong system.
		return errors.New("--tag and --on cannot be empty; give a name, or leave the flag out")
	}
	return nil
}

func (f *suiteFlags) wantsSuite(cmd *cobra.Command, paths []string) bool {
	return suite.IsSuiteRun(paths) || slices.ContainsFunc(suiteOnly, cmd.Flags().Changed)
}
