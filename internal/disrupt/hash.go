package disrupt

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// Our hash goes in Karpenter's annotations under a version of our own. Neither controller compares hashes
// of a version that is not its own, and each stamps its own on claims that have not drifted, so a switch
// in either direction replaces nothing. Raise the number whenever Hash changes for the same pool.
const (
	ownVersions = "joinery-"
	hashVersion = ownVersions + "1"
)

// Hash identifies what a pool's nodes are made from. It leaves out the requirements, which are compared
// with each node's labels instead, and does not depend on the order of lists or the spelling of durations.
func Hash(p *v1.NodePool) string {
	template := &p.Spec.Template
	ref := template.Spec.NodeClassRef
	lines := []string{fmt.Sprintf("class %q %q %q", ref.Group, ref.Kind, ref.Name)}
	for kind, pairs := range map[string]map[string]string{"label": template.Metadata.Labels, "annotation": template.Metadata.Annotations} {
		for key, value := range pairs {
			lines = append(lines, fmt.Sprintf("%s %q %q", kind, key, value))
		}
	}
	for kind, taints := range map[string][]corev1.Taint{"taint": template.Spec.Taints, "startupTaint": template.Spec.StartupTaints} {
		for _, t := range taints {
			lines = append(lines, fmt.Sprintf("%s %q %q %q", kind, t.Key, t.Value, t.Effect))
		}
	}
	for kind, d := range map[string]v1.Duration{"expireAfter": template.Spec.ExpireAfter, "grace": template.Spec.TerminationGracePeriod} {
		if span, ok := d.Value(); ok {
			lines = append(lines, fmt.Sprintf("%s %d", kind, span))
		}
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}

// Stamp records on a new claim which version of its pool it is made from.
func Stamp(claim *v1.NodeClaim, p *v1.NodePool) { stamp(&claim.ObjectMeta, Hash(p)) }

func stamp(meta *metav1.ObjectMeta, hash string) {
	metav1.SetMetaDataAnnotation(meta, v1.AnnotationNodePoolHash, hash)
	metav1.SetMetaDataAnnotation(meta, v1.AnnotationNodePoolHashVersion, hashVersion)
}

func stampOf(obj metav1.Object) (hash, version string) {
	annotations := obj.GetAnnotations()
	return annotations[v1.AnnotationNodePoolHash], annotations[v1.AnnotationNodePoolHashVersion]
}

func (p *Pool) currentHash() string {
	if p.hash == "" {
		p.hash = Hash(p.NodePool)
	}
	return p.hash
}

// outdated reports whether the claim was made from an earlier template. A hash of another version is opaque:
// it can only be compared with the one that the same controller left on the pool.
func (p *Pool) outdated(claim *v1.NodeClaim) bool {
	hash, version := stampOf(claim)
	if version == hashVersion {
		return hash != p.currentHash()
	}
	if c := claim.Status.Conditions.Get(v1.ConditionDrifted); c != nil && c.Reason == driftPool {
		return true
	}
	poolHash, poolVersion := stampOf(p)
	return version != "" && version == poolVersion && hash != "" && poolHash != "" && hash != poolHash
}

// adopted reports whether the claim has been, or still is, another controller's.
func adopted(claim *v1.NodeClaim) bool {
	_, version := stampOf(claim)
	return claim.Annotations[v1.AnnotationAdopted] == "true" || version != "" && !strings.HasPrefix(version, ownVersions)
}

// adopt puts our stamp on a claim that lacks it. One that was outdated stays so.
func (p *Pool) adopt(claim *v1.NodeClaim) {
	hash, version := stampOf(claim)
	if version == hashVersion {
		return
	}
	if adopted(claim) {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1.AnnotationAdopted, "true")
	}
	if !p.outdated(claim) {
		hash = p.currentHash()
	}
	stamp(&claim.ObjectMeta, hash)
}
