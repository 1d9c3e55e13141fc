//go:build e2e

package aws_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/test/awsmock"
	"github.com/joinery-sh/joinery/test/testbed"
)

// wholeRegion has the mock sell every type of the built-in list.
func wholeRegion(s *awsmock.State) {
	s.Types = nil
	for _, t := range ec2list.Embedded().Types {
		s.Types = append(s.Types, awsmock.InstanceType{Facts: t.Facts, Price: t.Price})
	}
}

func TestKarpentersExamples(t *testing.T) {
	if os.Getenv("SHARED") == "" {
		t.Skip("SHARED is not set")
	}
	folder := filepath.Join(os.Getenv("SHARED"), "data", "karpenter-examples", "aws")
	files, _ := filepath.Glob(filepath.Join(folder, "v1", "*.yaml"))
	if len(files) == 0 {
		t.Fatalf("no examples in %s", folder)
	}
	e := inCloud(t, start(t), wholeRegion, func(s *awsmock.State) {
		s.Release("1.34", "v20240625")
		s.Images = append(s.Images, awsmock.Image{ID: "ami-123", Arch: "x86_64"}, awsmock.Image{ID: "ami-456", Arch: "arm64"})
	})
	// Four of the workloads misspell allowPrivilegeEscalation, which strict validation would refuse.
	e.Kubectl(t, "apply", "--dry-run=server", "--validate=warn", "-f", filepath.Join(folder, "workloads"))
	var manifests strings.Builder
	nameOf := func(file string) string { return "x-" + strings.TrimSuffix(filepath.Base(file), ".yaml") }
	for _, file := range files {
		manifests.WriteString(renamed(t, file, nameOf(file)) + workload(nameOf(file)))
	}
	e.Apply(t, manifests.String())
	e.run(t, awsmock.KeyRequired)

	cannotWork := map[string]string{"x-custom-family-with-alias": "Bottlerocket reads only TOML", "x-windows-2025": "need Kubernetes 1.35"}
	for _, file := range files {
		name := nameOf(file)
		t.Run(name, func(t *testing.T) {
			class := e.settled(t, name)
			ready, said := class.Status.Conditions.IsTrue(v1.ConditionReady), fmt.Sprint(class.Status.Conditions)
			if why := cannotWork[name]; ready != (why == "") || !strings.Contains(said, why) {
				t.Fatalf("its conditions are %s", said)
			}
			if ready {
				instance := e.launched(t, name)
				if err := checkUserData(t, &class.Spec, instance); err != nil {
					t.Errorf("%v in\n%s", err, instance.UserData)
				}
			}
		})
	}
	e.wantNothingDenied(t)
}

// renamed returns a file's pool and class under one new name, since the examples reuse theirs.
func renamed(t *testing.T, file, name string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	testbed.Must(t, err)
	var out strings.Builder
	for _, document := range regexp.MustCompile(`(?m)^---$`).Split(strings.ReplaceAll(string(text), "${CLUSTER_NAME}", awsmock.ClusterName), -1) {
		var object unstructured.Unstructured
		if testbed.Must(t, yaml.Unmarshal([]byte(document), &object.Object)); object.Object == nil {
			continue
		}
		if object.SetName(name); object.GetKind() == "NodePool" {
			ref := []string{"spec", "template", "spec", "nodeClassRef"}
			testbed.Must(t, unstructured.SetNestedField(object.Object, name, append(ref, "name")...))
			if filepath.Base(file) == "windows-custom-userdata.yaml" { // its group has a version, which Karpenter's own CRD refuses too
				testbed.Must(t, unstructured.SetNestedField(object.Object, awsv1.Group, append(ref, "group")...))
			}
		}
		changed, err := yaml.Marshal(object.Object)
		testbed.Must(t, err)
		fmt.Fprintf(&out, "\n%s---", changed)
	}
	return out.String()
}

// checkUserData reads an instance's user data as its image would, and looks for the user's lines in it.
func checkUserData(t *testing.T, spec *awsv1.EC2NodeClassSpec, instance awsmock.Instance) error {
	t.Helper()
	text := string(instance.UserData)
	if spec.Family() == awsv1.FamilyCustom {
		if text != spec.UserData {
			return errors.New("custom user data was changed")
		}
		return nil
	}
	wanted := []string{testbed.Endpoint, v1.TaintUnregistered, instance.Tags[v1.LabelNodePool]}
	for line := range strings.Lines(spec.UserData) {
		if !strings.HasPrefix(line, "--") && !strings.Contains(line, "boundary=") {
			wanted = append(wanted, strings.TrimSpace(line))
		}
	}
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			return fmt.Errorf("%q is missing", want)
		}
	}
	switch family := spec.Family(); {
	case family == awsv1.FamilyBottlerocket:
		return toml.Unmarshal(instance.UserData, new(map[string]any))
	case family.IsWindows():
		if !regexp.MustCompile(`(?s)^<powershell>\n[^<]*Start-EKSBootstrap.ps1[^<]*</powershell>\n$`).MatchString(text) {
			return errors.New("it is not one PowerShell block")
		}
		return nil
	case family == awsv1.FamilyAL2023:
		if _, err := nodeadm(instance); err != nil {
			return err
		}
	}
	parts, err := readMIME(instance.UserData)
	for _, p := range parts {
		if p.mediaType == "text/x-shellscript" {
			testbed.Command{Path: testbed.Tool(t, "bash"), Args: []string{"-n"}, Stdin: string(p.body)}.Output(t)
		}
	}
	return err
}
