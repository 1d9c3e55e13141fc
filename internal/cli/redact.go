package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/internal/doctor/collect"
	"github.com/joinery-sh/joinery/internal/doctor/transcript"
	"github.com/joinery-sh/joinery/internal/report"
)

func newRedactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "redact [PATH|-]...",
		Short: "Print text with its secrets hidden, for a ticket or a chat",
		Long: `Print text with its secrets hidden, for a ticket or a chat.

PATH is a file, a folder or an archive. With none, or with -, standard input is read. Keys, tokens
and passwords are hidden; names, addresses and account ids are not. Read the text before you post it.

Exit status: 0 all of it was printed, 2 some of it could not be read.`,
		Example: "  joinery redact worker.yaml\n  journalctl -u kubelet | joinery redact",
		RunE:    runRedact,
	}
}

func runRedact(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	var all transcript.Transcript
	if err := collect.Files(&all, paths, cmd.InOrStdin()); err != nil {
		return err
	}
	if _, err := io.WriteString(cmd.OutOrStdout(), all.String()); err != nil {
		return err
	}
	var errs []error
	for _, u := range all.Unread() {
		errs = append(errs, errors.New(report.Plain(u.Source+" was not read: "+u.Reason)))
	}
	return errors.Join(errs...)
}
