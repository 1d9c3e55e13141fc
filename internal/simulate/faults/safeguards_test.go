package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// breakable returns the production files that hold safeguards, each with a switch around them.
func breakable(t *testing.T) map[string]string {
	files := map[string]string{}
	for _, s := range safeguards {
		for _, e := range s.edits {
			path, err := filepath.Abs(filepath.Join("../..", e.file))
			if err != nil {
				t.Fatal(err)
			}
			if files[path] == "" {
				text, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				files[path] = string(text)
			}
			if n := strings.Count(files[path], e.old); n != 1 {
				t.Errorf("internal/%s has %q %d times; say in table_test.go where %q now is", e.file, e.old, n, s.name)
			}
			broken := strings.NewReplacer("OLD", e.old, "OFF", fmt.Sprintf("(safeguardOff == %q)", s.name)).Replace(e.broken)
			files[path] = strings.Replace(files[path], e.old, broken, 1)

			folder := filepath.Dir(path)
			files[filepath.Join(folder, "safeguard_off.go")] = "package " + filepath.Base(folder) + "\nimport \"os\"\nvar safeguardOff = os.Getenv(\"SAFEGUARD_OFF\")\n"
		}
	}
	return files
}

func TestEachSafeguardIsWhereTheTableSays(t *testing.T) { breakable(t) }

// TestSoakWithEachSafeguardBroken shows that the fault finder finds faults. A build overlay puts the switches in,
// so the production code has none.
func TestSoakWithEachSafeguardBroken(t *testing.T) {
	if os.Getenv("JOINERY_SOAK") == "" {
		t.Skip("run by `make soak`")
	}
	dir, replace := t.TempDir(), map[string]string{}
	write := func(name string, text []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, text := range breakable(t) {
		replace[path] = write(fmt.Sprint(len(replace), ".go"), []byte(text))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		t.Fatal(err)
	}
	finder := filepath.Join(dir, "finder")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", overlay), "-o", finder, ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			symptom := " " + string(s.holds) + ": .*" + s.symptom
			run := exec.CommandContext(t.Context(), finder, "-test.run=^TestFaults$", "-seeds=1000", "-until="+symptom)
			run.Env = append(os.Environ(), "SAFEGUARD_OFF="+s.name)
			out, _ := run.CombinedOutput() // it is meant to fail
			found := regexp.MustCompile(`-seed \d+: .*` + symptom + `.*`).Find(out)
			if found == nil {
				t.Fatalf("the finder did not see the promise %s broken:\n%s", s.holds, out)
			}
			t.Logf("%s", found)
		})
	}
}
