//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Each command reads a pipe that never ends, so nothing but the signal can stop it.
func TestASignalStopsACommandThatIsBusy(t *testing.T) {
	for _, args := range [][]string{{"doctor"}, {"redact"}, {"plan", "-f"}, {"simulate"}} {
		for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
			path := filepath.Join(t.TempDir(), "input.yaml")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			var stderr strings.Builder
			cmd := exec.CommandContext(t.Context(), "joinery", append(args, path)...)
			cmd.Stderr = &stderr
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			pipe, err := os.OpenFile(path, os.O_WRONLY, 0) // returns once the command has opened it
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 2 || stderr.String() != "joinery: interrupted\n" {
				t.Errorf("%s, %s: %v, %q", args[0], signal, err, &stderr)
			}
			pipe.Close()
		}
	}
}
