// Package table gathers what the benchmarks measure into one Markdown table.
package table

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const header = "| Measure | Karpenter | Joinery | Result | Target |\n|---|--:|--:|---|---|\n"

// Row is one comparison, written for people.
type Row struct {
	Measure, Karpenter, Joinery, Result string
	// Target is empty for a figure that is only reported.
	Target string
	Missed bool
}

// Add logs the row, appends it to table.md, and fails the test if its target was missed.
func Add(t *testing.T, r Row) {
	t.Helper()
	if r.Missed {
		t.Errorf("the target is missed: %s", r.Target)
		r.Target = "**Missed:** " + r.Target
	}
	line := fmt.Sprintf("| %s | %s | %s | %s | %s |\n", r.Measure, r.Karpenter, r.Joinery, r.Result, r.Target)
	t.Log(line)
	if err := appendLine(Path(t, "table.md"), line); err != nil {
		t.Fatal(err)
	}
}

// Path returns where to write a result: in $BENCH_OUT, or else in a folder that goes with the test.
func Path(t *testing.T, name string) string {
	if dir := os.Getenv("BENCH_OUT"); dir != "" {
		return filepath.Join(dir, name)
	}
	return filepath.Join(t.TempDir(), name)
}

func appendLine(path, line string) error {
	if _, err := os.Stat(path); err != nil {
		line = header + line
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}
