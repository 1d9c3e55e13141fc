//go:build e2e

package faults

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/test/testbed"
)

func (r *rig) drift() {
	r.Kubectl(r.t, "patch", "nodepool/general", "--type=merge", `--patch={"spec":{"template":{"metadata":{"labels":{"generation":"2"}}}}}`)
}

func (r *rig) awaitEvent(reason, text string) {
	r.t.Helper()
	testbed.Eventually(r.t, "the event "+reason, func() error {
		if got := r.Kubectl(r.t, "get", "events", "-A", "--field-selector=reason="+reason, "-o=jsonpath={.items[*].message}"); !strings.Contains(got, text) {
			return fmt.Errorf("the messages are %q", got)
		}
		return nil
	})
}

func TestPodsThatTolerateEverythingKeepTheirBudgetThroughADrift(t *testing.T) {
	r := newRig(t, startCluster(t))
	r.Kubectl(t, "patch", "deployment/web", `--patch={"spec":{"template":{"spec":{"tolerations":[{"operator":"Exists"}]}}}}`)
	r.startReplica()
	r.scale(4)
	r.awaitFleet(4)
	fewest := r.watchServing()

	// Each node has two pods that could come back to it, and the budget lets only one go.
	r.drift()
	r.awaitEvent("DisruptionBlocked", "tolerate every taint")
	r.checkLaunched(2)
	if n := fewest(); n < 4 {
		t.Fatalf("only %d of 4 pods served while their nodes stayed", n)
	}

	// Now each node's pods may go together, but not those of both nodes.
	r.Kubectl(t, "patch", "pdb/web", `--patch={"spec":{"maxUnavailable":2}}`)
	testbed.Within(t, 4*time.Minute, "the drift to end", func() error {
		old := slices.DeleteFunc(r.claims(), func(c v1.NodeClaim) bool { return c.Labels["generation"] == "2" })
		return expect("drifted claims", len(old), 0)
	})
	r.awaitFleet(4)
	if n := fewest(); n < 2 {
		t.Errorf("only %d of 4 pods served at one time, where the budget allows two to be missing", n)
	}
}

const guardedPods = `
apiVersion: v1
kind: Pod
metadata: {name: refused}
spec:
  containers: [{name: c, image: c, resources: {requests: {cpu: 400m}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: unanswered}
spec:
  containers: [{name: c, image: c, resources: {requests: {cpu: 300m}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: small}
spec:
  containers: [{name: c, image: c, resources: {requests: {cpu: 100m}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: guard.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}]
`

// guard is an eviction webhook that refuses one pod, and does not answer for another until it is told to.
func guard(answer <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(req.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		switch review.Request.Name {
		case "refused":
			review.Response.Allowed, review.Response.Result = false, &metav1.Status{Code: http.StatusForbidden, Message: "it is the leader"}
		case "unanswered":
			select {
			case <-answer:
			case <-req.Context().Done():
				return
			}
		}
		_ = json.NewEncoder(w).Encode(review) // the API server reports a reply that is cut short
	}
}

func TestAWebhookThatRefusesOnePodHoldsUpNoOther(t *testing.T) {
	r := newRig(t, startCluster(t))
	answer := make(chan struct{})
	webhook := httptest.NewTLSServer(guard(answer))
	t.Cleanup(func() {
		webhook.CloseClientConnections()
		webhook.Close()
	})
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	r.Apply(t, fmt.Sprintf(guardedPods, webhook.URL, base64.StdEncoding.EncodeToString(ca)))
	r.startReplica()
	r.Kubectl(t, "wait", "pods", "--all", "--for=condition=Ready", "--timeout=2m")
	r.checkLaunched(1)

	// The largest pods are evicted first, so the small one comes after both.
	r.Kubectl(t, "delete", "nodeclaims", "--all", "--wait=false")
	r.Kubectl(t, "wait", "pod/small", "--for=delete", "--timeout=25s") // which is before the webhook times out
	r.awaitEvent("FailedEviction", "it is the leader")
	close(answer)
	r.Kubectl(t, "wait", "pod/unanswered", "--for=delete", "--timeout=2m")
	if got := r.Kubectl(t, "get", "pod/refused", "-o=jsonpath={.status.phase}{.metadata.deletionTimestamp}"); got != "Running" {
		t.Errorf("the pod that the webhook guards is %q", got)
	}
}

// taintEveryNode does as a faulty agent would, until the test ends.
func (r *rig) taintEveryNode(taint corev1.Taint) {
	r.background(func(ctx context.Context) {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			var nodes corev1.NodeList
			if r.Client.List(ctx, &nodes) != nil {
				return
			}
			for _, node := range nodes.Items {
				if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
					node.Spec.Taints = append(node.Spec.Taints, taint)
					_ = r.Client.Update(ctx, &node) // a conflict is tried again on the next round
				}
			}
		}, 100*time.Millisecond)
	})
}

func TestAPoolWhoseNodesAreAllTaintedEndsWithOneProbe(t *testing.T) {
	const nodes = 3
	r := newRig(t, startCluster(t))
	r.taintEveryNode(corev1.Taint{Key: "example.com/agent", Effect: corev1.TaintEffectNoExecute})
	r.scale(2 * nodes)
	r.Joinery(t, append(r.cloud.RunArgs(), "--join-grace=6s")...).Start(t)

	oneProbe := func() error {
		var pool v1.NodePool
		if err := r.Client.Get(t.Context(), types.NamespacedName{Name: "general"}, &pool); err != nil {
			return err
		}
		if c := pool.Status.Conditions.Get(v1.ConditionDiagnosed); c == nil || c.Reason != "UnexpectedTaint" || !strings.Contains(c.Message, "example.com/agent") {
			return fmt.Errorf("the pool's diagnosis is %v", c)
		}
		return errors.Join(expect("instances", len(r.cloud.Machines()), 1), expect("claims", len(r.claims()), 1))
	}
	testbed.Eventually(t, "one probe and a cause", oneProbe)
	launched := len(r.cloud.History())
	testbed.Consistently(t, time.Minute, "one probe and a cause", oneProbe)
	r.checkLaunched(launched)
	if launched > nodes+1 { // the first failure alone does not open the breaker
		t.Errorf("%d instances were launched for %d nodes", launched, nodes)
	}
	if got := r.Joinery(t, "doctor").Run(t); got.Status != 1 || !strings.Contains(got.Stdout, "unexpected-taint") {
		t.Errorf("doctor gave status %d and:\n%s", got.Status, got.Stdout)
	}
}
