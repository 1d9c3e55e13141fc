package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/report"
)

//go:generate sh -c "go run ../../cmd/joinery causes -o markdown >../../docs/causes.md"

func newCausesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "causes [CAUSE|STAGE]",
		Short:             "Look up the root causes that doctor names",
		Example:           "  joinery causes\n  joinery causes network\n  joinery causes cni-not-scheduled",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeCauses,
	}
	format := addOutputFlag(cmd, "json", "markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		entries := cause.All()
		if len(args) > 0 {
			ids, err := parseCauses(args)
			if err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e cause.Entry) bool { return !slices.Contains(ids, e.ID) })
		}
		switch *format {
		case "json":
			return report.CausesJSON(cmd.OutOrStdout(), entries)
		case "markdown":
			return report.CausesMarkdown(cmd.OutOrStdout(), entries)
		}
		terminal := stdout(cmd)
		if len(entries) == 1 {
			terminal.Cause(entries[0])
		} else {
			terminal.Causes(entries)
		}
		return terminal.Err()
	}
	return cmd
}

// parseCauses expands the names of causes and of stages.
func parseCauses(names []string) ([]cause.ID, error) {
	var ids []cause.ID
	for _, name := range names {
		before := len(ids)
		for _, e := range cause.All() {
			if string(e.ID) == name || string(e.Stage) == name {
				ids = append(ids, e.ID)
			}
		}
		if len(ids) > before {
			continue
		}
		if nearest, ok := english.Nearest(name, slices.Values(causeNames())); ok {
			return nil, fmt.Errorf("no cause or stage is named %q: did you mean %s?", name, nearest)
		}
		return nil, fmt.Errorf("no cause or stage is named %q: joinery causes lists them", name)
	}
	return ids, nil
}

func causeNames() []string {
	var names []string
	for _, stage := range cause.Stages() {
		names = append(names, string(stage))
	}
	for _, e := range cause.All() {
		names = append(names, string(e.ID))
	}
	return names
}

func completeCauses(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return causeNames(), cobra.ShellCompDirectiveNoFileComp
}
