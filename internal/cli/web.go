package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/internal/doctor/web"
)

func newWebCommand() *cobra.Command {
	var port uint16
	var export string
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve doctor as a page to paste evidence into",
		Long: `Serve doctor as a page to paste evidence into, on this machine's loopback address.

The rules run in the browser, and nothing that is pasted leaves it. The page is a few static
files: --export writes them out for any web server.`,
		Example: "  joinery web\n  joinery web --export public/doctor",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "The port to listen on (default: any free one)")
	cmd.Flags().StringVar(&export, "export", "", "Write the page's files to a new `FOLDER` instead of serving them")
	cmd.MarkFlagsMutuallyExclusive("port", "export")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		files, err := web.Files()
		if err != nil {
			return err
		}
		if export != "" {
			return os.CopyFS(export, files)
		}
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "http://%s/\n", listener.Addr())
		cmd.PrintErrln("Open that in a browser. Ctrl-C stops the server.")
		server := &http.Server{Handler: web.Handler(files), ReadHeaderTimeout: time.Minute}
		context.AfterFunc(cmd.Context(), func() { _ = server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
	return cmd
}
