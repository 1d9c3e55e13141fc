package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt/search"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/report"
)

func whyNode(cmd *cobra.Command, source *source, l *loaded, name, output string) error {
	printProblems(cmd, l.Problems)
	host, err := findHost(l.snapshot, name)
	if err != nil {
		return whyFailed(cmd, source, name, output, err)
	}
	view := report.NewWhyNode(l.snapshot, host, search.Explain(source.disruptionInput(l), host), l.Caveats)
	if output == "json" {
		err = report.JSON(cmd.OutOrStdout(), view)
	} else {
		err = stdout(cmd).WhyNode(view)
	}
	return verdict(err, view.State == report.NodeStalled || l.Invalid())
}

// findHost returns the host whose Node or claim has the name.
func findHost(s *cluster.Snapshot, name string) (*cluster.Host, error) {
	var names []string
	for _, h := range s.Hosts {
		if h.Name() == name || h.Node != nil && h.Node.Name == name {
			return h, nil
		}
		names = append(names, h.Name())
		if h.Node != nil {
			names = append(names, h.Node.Name)
		}
	}
	missing := "there is no node or NodeClaim " + name
	if meant, ok := english.Nearest(name, slices.Values(names)); ok {
		return nil, fmt.Errorf("%s; did you mean %s?", missing, meant)
	}
	return nil, errors.New(missing)
}
