package cli

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"github.com/joinery-sh/joinery/internal/doctor/collect"
	"github.com/joinery-sh/joinery/internal/report"
)

func newCollectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "collect [FILE]",
		Short: "Save what doctor reads from the cluster, redacted, for a ticket or for later",
		Long: `Save what doctor reads from the cluster, redacted, as a .tar.gz for a ticket or for later.

FILE defaults to joinery-TIME.tar.gz; - is standard output. Secrets are never read. Objects keep
only the fields, annotations and variables that doctor reads, and user data is only summarised. In
the rest, anything that looks like a credential is hidden. Names, addresses and account ids stay.`,
		Example: "  joinery collect bundle.tar.gz && joinery doctor bundle.tar.gz",
		Args:    cobra.MaximumNArgs(1),
	}
	cluster := addLiveFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		snapshot, err := cluster.read(cmd)
		if err != nil {
			return err
		}
		now := time.Now()
		var bundle bytes.Buffer
		if err := snapshot.WriteBundle(&bundle, now); err != nil {
			return err
		}
		for _, u := range snapshot.Unread() {
			cmd.PrintErrln("Not read:", report.Plain(u.Source+": "+u.Reason))
		}
		path := append(args, now.UTC().Format("joinery-20060102-150405.tar.gz"))[0]
		if path == "-" {
			_, err := bundle.WriteTo(cmd.OutOrStdout())
			return err
		}
		if err := writeNewFile(path, bundle.Bytes()); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), path)
		return err
	}
	return cmd
}

// A liveSource is the cluster, and perhaps the cloud, that doctor and collect read.
type liveSource struct {
	kube     *genericclioptions.ConfigFlags
	provider *string
	clouds   map[string]cloudReader
	azure    azureReader
	claims   []string // if any, the only ones of interest
}

// A cloudReader is one provider's flags, and how its cloud is inspected with them.
type cloudReader interface {
	add(cmd *cobra.Command)
	// implied reports whether the cloud is wanted without --provider: one of its flags is set,
	// or the snapshot has been focused on claims of its kind.
	implied(s *collect.Snapshot, focused bool) bool
	// read adds to the snapshot. It fails only if it cannot start; a read that fails is noted in the snapshot.
	read(ctx context.Context, config *rest.Config, s *collect.Snapshot, focused bool) error
}

const noProvider = "none"

func addLiveFlags(cmd *cobra.Command) *liveSource {
	s := &liveSource{kube: addKubeFlags(cmd), clouds: map[string]cloudReader{
		"aws": &awsReader{},
	}}
	s.clouds["azure"] = &s.azure
	names := slices.Sorted(maps.Keys(s.clouds))
	s.provider = addOneOfFlag(cmd, "provider", "", "Also inspect this cloud, read-only, with your own credentials", append([]string{noProvider}, names...)...)
	for _, name := range names {
		s.clouds[name].add(cmd)
	}
	return s
}

// takeClaims keeps the arguments of the form nodeclaim/NAME, unless a file has that name, and returns the others.
func (s *liveSource) takeClaims(args []string) (paths []string) {
	for _, arg := range args {
		kind, name, _ := strings.Cut(arg, "/")
		kind = strings.TrimSuffix(strings.ToLower(kind), ".karpenter.sh")
		if _, err := os.Stat(arg); err != nil && name != "" && (kind == "nodeclaim" || kind == "nodeclaims") {
			s.claims = append(s.claims, name)
		} else {
			paths = append(paths, arg)
		}
	}
	return paths
}

func (s *liveSource) read(cmd *cobra.Command) (*collect.Snapshot, error) {
	config, err := s.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	cluster, err := collect.NewCluster(config, *s.kube.Namespace)
	if err != nil {
		return nil, err
	}
	snapshot, err := cluster.Read(cmd.Context())
	if err != nil && s.azure.cluster != "" { // Azure answers for a cluster that is stopped or out of reach
		snapshot, err = collect.Unreached(err), nil
	}
	focused := len(s.claims) > 0
	if err == nil && focused {
		err = snapshot.Focus(s.claims)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.clouds)) {
		if cloud := s.clouds[name]; name == *s.provider || !cmd.Flags().Changed("provider") && cloud.implied(snapshot, focused) {
			if err := cloud.read(cmd.Context(), config, snapshot, focused); err != nil {
				return nil, err
			}
		}
	}
	return snapshot, nil
}
