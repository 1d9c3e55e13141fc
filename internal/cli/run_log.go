package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/joinery-sh/joinery/internal/redact"
)

type logFlags struct{ level, format, paths string }

func (f *logFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&f.format, "log-format", "json", "json or text")
	flags.StringVar(&f.paths, "log-output-paths", "stdout", "stdout, stderr or files, separated by commas")
}

// open returns the controller's logger, and a function that closes its files.
func (f *logFlags) open(cmd *cobra.Command) (log *slog.Logger, closeFiles func(), err error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return nil, nil, fmt.Errorf("--log-level is %q; it must be one of debug, info, warn, error", f.level)
	}
	if f.format != "json" && f.format != "text" {
		return nil, nil, fmt.Errorf("--log-format is %q; it must be one of json, text", f.format)
	}
	var writers []io.Writer
	var files []*os.File
	closeFiles = func() {
		for _, file := range files {
			_ = file.Close() // each line has been written already
		}
	}
	for path := range strings.SplitSeq(f.paths, ",") {
		path = strings.TrimSpace(path)
		switch path {
		case "stdout":
			writers = append(writers, cmd.OutOrStdout())
		case "stderr":
			writers = append(writers, cmd.ErrOrStderr())
		default:
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
			if err != nil {
				closeFiles()
				return nil, nil, fmt.Errorf("--log-output-paths: %w", err)
			}
			writers, files = append(writers, file), append(files, file)
		}
	}
	out, options := io.MultiWriter(writers...), &slog.HandlerOptions{Level: level, ReplaceAttr: hideSecrets}
	if f.format == "text" {
		return slog.New(slog.NewTextHandler(out, options)), closeFiles, nil
	}
	return slog.New(slog.NewJSONHandler(out, options)), closeFiles, nil
}

// hideSecrets is applied to every value in the log, the message too. Libraries and providers may quote a request.
func hideSecrets(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
		return attr
	}
	text := attr.Value.String()
	if hidden := redact.Text(text); hidden != text {
		return slog.String(attr.Key, hidden)
	}
	return attr
}
