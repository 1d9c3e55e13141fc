package azure

import (
	"encoding/json"
	"testing"

	azurev1 "github.com/joinery-sh/joinery/api/azure"
	"github.com/joinery-sh/joinery/internal/manifest"
)

// A node's origin is a digest of its class's spec as JSON. A new field with a default, or a change in their order, would
// change that text and so drift every node on an upgrade. Such a field must be left out of the digest at its default.
func TestTheSpecOfAPlainClassEncodesAsItDidWhenReleased(t *testing.T) {
	const released = `{"osDiskSizeGB":128,"imageFamily":"Ubuntu"}`
	set := manifest.Parse("class.yaml", []byte("{apiVersion: karpenter.azure.com/v1beta1, kind: AKSNodeClass, metadata: {name: a}, spec: {}}"), manifest.Options{})
	if len(set.Objects) != 1 {
		t.Fatal(set.Problems)
	}
	class := set.Objects[0].(*azurev1.AKSNodeClass)
	if got, want := originOf(class).spec, digest(json.RawMessage(released)); got != want {
		spec, _ := json.Marshal(class.Spec)
		t.Errorf("the digest is %s, want %s; the spec is now %s", got, want, spec)
	}
}
