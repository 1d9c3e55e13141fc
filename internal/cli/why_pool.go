package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/internal/disrupt/search"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/report"
)

func whyPool(cmd *cobra.Command, source *source, l *loaded, name, output string) error {
	result := l.plan(source.planOptions())
	printProblems(cmd, l.Problems)
	pool := l.snapshot.Pool(name)
	if pool == nil {
		var names []string
		for _, other := range l.snapshot.Pools {
			names = append(names, other.Name)
		}
		if len(names) == 0 {
			return fmt.Errorf("there is no NodePool %s, nor any other", name)
		}
		return fmt.Errorf("there is no NodePool %s; the pools are %s", name, english.Abridged(names, 10))
	}
	view := report.NewWhyPool(l.snapshot, pool, result, search.Preview(source.disruptionInput(l)), l.Caveats)
	var err error
	if output == "json" {
		err = report.JSON(cmd.OutOrStdout(), view)
	} else {
		err = stdout(cmd).WhyPool(view)
	}
	return verdict(err, len(view.Faults)+len(view.Unschedulable) > 0 || l.Invalid())
}
