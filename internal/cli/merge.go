package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

const maxShardSize = 256 << 20

func runMergeCommand(std *streams) *cobra.Command {
	var flags viewFlags
	cmd := &cobra.Command{
		Use: "merge RESULT.json...", Short: "Join the results of a suite's shards, and exit as the whole suite would",
		Long: `Join what the shards of a suite printed with --json. It needs neither the suite nor
the history. A missing shard makes the result incomplete; files of different runs are refused.`,
		Example: "  proctor run merge shard-*.json --junit junit.xml --html report.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.merge(cmd.Context(), std, args); err != nil {
				return commandError{err}
			}
			return nil
		},
	}
	flags.registerOutput(cmd)
	return cmd
}

func (v *viewFlags) merge(ctx context.Context, std *streams, paths []string) error {
	whole, err := mergeFiles(ctx, std, paths)
	if err != nil {
		return errors.Join(err, v.writeUnfinished(err.Error()))
	}
	if !v.json {
		std.printLine("Suite %s, from %s", report.Name(whole.Run), text.Count(len(paths), "result"))
		printStepStatuses(std, whole)
	}
	return v.finish(std, whole)
}

func mergeFiles(ctx context.Context, std *streams, paths []string) (store.SuiteResult, error) {
	if len(paths) == 0 {
		return store.SuiteResult{}, app.BadInputf("missing RESULT.json; name the file that each shard's --json went to")
	}
	var shards []report.Shard
	for _, path := range paths {
		content, err := std.readInput(ctx, path, maxShardSize)
		if err != nil {
			return store.SuiteResult{}, err
		}
		shard, err := report.ParseShard(path, content)
		if err != nil {
			return store.SuiteResult{}, app.BadInput(err)
		}
		shards = append(shards, shard)
	}
	whole, err := report.Merge(shards)
	return whole, app.BadInput(err)
}
