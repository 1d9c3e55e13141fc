package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/internal/report"
)

// oneOf is a flag whose value is one of a few words. The first is the default.
type oneOf struct {
	value   string
	allowed []string
}

func (o *oneOf) String() string { return o.value }
func (o *oneOf) Type() string   { return strings.Join(o.allowed, "|") }

func (o *oneOf) Set(value string) error {
	if !slices.Contains(o.allowed, value) {
		return fmt.Errorf("choose from %s", strings.Join(o.allowed, ", "))
	}
	o.value = value
	return nil
}

func addOneOfFlag(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) *string {
	flag := &oneOf{allowed[0], allowed}
	cmd.Flags().VarP(flag, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return &flag.value
}

// addOutputFlag gives cmd -o, which takes text, the default, or one of the other formats.
func addOutputFlag(cmd *cobra.Command, others ...string) *string {
	return addOneOfFlag(cmd, "output", "o", "Format of the result", append([]string{"text"}, others...)...)
}

// stdout returns where a command's text report goes.
func stdout(cmd *cobra.Command) *report.Terminal {
	return report.NewTerminal(cmd.OutOrStdout(), os.Environ())
}

// writingFile is held while a file is written, so that a signal does not end the process in the middle.
var writingFile sync.Mutex

// writeNewFile writes all of a file or none of it. It refuses to replace one: an earlier bundle may be the only
// evidence of a node that is gone.
func writeNewFile(path string, data []byte) error {
	writingFile.Lock()
	defer writingFile.Unlock()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
