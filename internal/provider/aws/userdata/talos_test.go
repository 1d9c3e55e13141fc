package userdata

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
)

const worker = `version: v1alpha1 # a comment
machine:
  type: worker
  token: hunter2
  ca: {crt: Q0E=, key: ""}
`

func TestTalos(t *testing.T) {
	const ours = `
      - effect: NoSchedule
        key: gpu
        value: "yes"
      - effect: NoExecute
        key: karpenter.sh/unregistered`
	const head = "version: v1alpha1\nmachine:\n  type: worker\n  token: hunter2\n  ca: {crt: Q0E=, key: \"\"}\n"
	const cloud = "cluster: {externalCloudProvider: {enabled: true}}\n"
	for name, tt := range map[string]struct{ config, want string }{
		"the config's own labels and taints stay": {
			config: worker + `  kubelet:
    extraArgs: {node-labels: "own=kept,team=b"}
    extraConfig: {maxPods: 1, registerWithTaints: [{key: own, effect: NoSchedule}], cpuManagerPolicy: static}
---
apiVersion: v1alpha1
kind: FromTheFuture
mode: 0o644
`,
			want: head + `  kubelet:
    clusterDNS: [10.0.0.10]
    extraArgs: {node-labels: "karpenter.sh/nodepool=default,own=kept,team=a"}
    extraConfig:
      maxPods: 29
      cpuManagerPolicy: static
      registerWithTaints:` + ours + `
      - {key: own, effect: NoSchedule}
` + cloud + "---\n{apiVersion: v1alpha1, kind: FromTheFuture, mode: 0o644}",
		},
		"the kubelet has a document of its own": {
			config: worker + "---\napiVersion: v1alpha1\nkind: KubeletConfig\n",
			want: head + cloud + `---
apiVersion: v1alpha1
kind: KubeletConfig
clusterDNS: [10.0.0.10]
extraArgs: {node-labels: "karpenter.sh/nodepool=default,team=a"}
config:
      maxPods: 29
      registerWithTaints:` + ours,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Talos([]byte(tt.config), &awsv1.EC2NodeClassSpec{Kubelet: &awsv1.Kubelet{ClusterDNS: []string{"10.0.0.10"}}}, testNode)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(asJSON(t, tt.want), asJSON(t, string(got))); diff != "" || bytes.Contains(got, []byte("comment")) {
				t.Errorf("%s\n%s", diff, got)
			}
		})
	}
}

func asJSON(t *testing.T, stream string) (docs []string) {
	t.Helper()
	for doc := range strings.SplitSeq(stream, "---\n") {
		text, err := yaml.YAMLToJSON([]byte(doc))
		if err != nil {
			t.Fatal(err)
		}
		docs = append(docs, string(text))
	}
	return docs
}

func TestTalosSize(t *testing.T) {
	long := strings.Repeat("a", 2*MaxSize)
	packed, err := Talos([]byte(worker+"  env: {A: "+long+"}"), &awsv1.EC2NodeClassSpec{}, testNode)
	if err != nil || len(packed) > MaxSize {
		t.Fatalf("%d bytes, %v", len(packed), err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	if plain, _ := io.ReadAll(reader); !bytes.Contains(plain, []byte(long)) {
		t.Error("the packed config lost a value")
	}

	noise := make([]byte, 2*MaxSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if _, err := Talos([]byte(worker+"  env: {A: "+hex.EncodeToString(noise)+"}"), &awsv1.EC2NodeClassSpec{}, testNode); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestTalosRefusals(t *testing.T) {
	for config, want := range map[string]string{
		strings.Replace(worker, "worker", "controlplane", 1):                      "control plane",
		strings.Replace(worker, `key: ""`, "key: hunter2", 1):                     "control plane",
		worker + "cluster: {secretboxEncryptionSecret: hunter2}":                  "control plane",
		worker + "x: &x {ca: {key: hunter2}}\ncluster: {<<: *x}":                  "control plane",
		worker + "---\nkind: KubeAPIServerCAConfig\nissuingCA: {key: hunter2}":    "control plane",
		worker + "---\n" + worker:                                                 "more than one",
		worker + "  token: hunter2":                                               "line 6 is not valid YAML",
		worker + "  kubelet: {extraArgs: {register-with-taints: 'a:NoSchedule'}}": "register-with-taints",
		"machine: {type: worker}":                                                 "not a patch",
		"context: hunter2":                                                        "not a Talos machine config",
		"hunter2":                                                                 "not a YAML mapping",
		"a: *hunter2":                                                             "not valid YAML",
	} {
		_, err := Talos([]byte(config), &awsv1.EC2NodeClassSpec{}, testNode)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret, for\n%s", err, want, config)
		}
	}
}

func FuzzTalos(f *testing.F) {
	f.Add(worker + "  kubelet: &k {extraArgs: {node-labels: [a=b]}}\nx: {<<: *k}\n---\nkind: KubeletConfig")
	f.Fuzz(func(t *testing.T, config string) {
		once, err := Talos([]byte(config), &awsv1.EC2NodeClassSpec{}, testNode)
		if err != nil || len(config) > MaxSize/4 {
			return
		}
		if _, _, err := parseWorker(once); err != nil || !bytes.Contains(once, []byte("karpenter.sh/unregistered")) {
			t.Errorf("%v in\n%s", err, once)
		}
	})
}
