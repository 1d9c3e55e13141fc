package fake_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/provider/fake"
)

func (r *rig) launch(t *testing.T, attempt int) provider.Instance {
	t.Helper()
	claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"}}
	instance, err := r.Create(t.Context(), provider.LaunchRequest{Claim: claim, Attempt: attempt, Choices: r.choices})
	if err != nil {
		t.Fatal(err)
	}
	return instance
}

// The simulator could not catch a double launch if the cloud were kinder than this.
func TestANewAttemptMakesASecondInstance(t *testing.T) {
	r := newRig()
	if first, second := r.launch(t, 1), r.launch(t, 2); first.ProviderID == second.ProviderID {
		t.Errorf("both attempts gave %s", first.ProviderID)
	}
}

func TestALaunchFallsBackAndSaysWhatWasSoldOut(t *testing.T) {
	r := newRig()
	r.inject(t, fake.Fault{Cause: cause.InsufficientCapacity, InstanceType: "small"})
	got := r.launch(t, 1)
	if got.Labels[corev1.LabelInstanceTypeStable] != "large" || len(got.Shortages) != 1 || got.Shortages[0].InstanceType != "small" {
		t.Errorf("got %+v", got)
	}
}

func TestAFixHealsOnlyWhatIsOutsideTheMachine(t *testing.T) {
	for id, heals := range map[cause.ID]bool{cause.APIServerUnreachable: true, cause.SwapEnabled: false} {
		r := newRig()
		r.inject(t, fake.Fault{Cause: id})
		instance := r.launch(t, 1)
		r.wait(time.Minute)
		console, err := r.InspectInstance(t.Context(), instance.ProviderID)
		if err != nil || !strings.Contains(string(console[0].Text), "kubelet[1742]: E") || r.Machines()[0].Joined(r.now()) {
			t.Errorf("%s: the machine joined or shows no error: %v, %v", id, console, err)
		}
		r.Fix(id)
		r.wait(time.Minute)
		if got := r.Machines()[0].Joined(r.now()); got != heals {
			t.Errorf("%s: joined after the fix: %t, want %t", id, got, heals)
		}
	}
}

func TestANoticeComesAgainUntilAcknowledged(t *testing.T) {
	r := newRig()
	instance := r.launch(t, 1)
	r.Interrupt(instance.ProviderID)
	var last provider.Notice
	for range 2 {
		notices, err := r.Notices(t.Context())
		if err != nil || len(notices) != 1 || !strings.HasSuffix(instance.ProviderID, notices[0].InstanceIDs[0]) {
			t.Fatalf("got %+v, %v", notices, err)
		}
		last = notices[0]
		r.wait(fake.Redelivery)
	}
	if err := r.Acknowledge(t.Context(), last); err != nil {
		t.Fatal(err)
	}
	r.wait(fake.InterruptionNotice)
	if notices, hidden, _ := r.Poll(); len(notices) > 0 || hidden {
		t.Errorf("an acknowledged notice came again: %+v", notices)
	}
	if _, err := r.Get(t.Context(), instance.ProviderID); !errors.Is(err, provider.ErrNotFound) {
		t.Errorf("after the notice period Get gave %v", err)
	}
}

func TestACloudIsRestoredFromItsNodes(t *testing.T) {
	before, after := newRig(), newRig()
	want := before.launch(t, 1)
	machine := before.Machines()[0]
	node := machine.Node(before.now())
	if err := machine.Record(node); err != nil {
		t.Fatal(err)
	}
	recorded, ok := fake.Recorded(node)
	if !ok {
		t.Fatal("the Node does not record its machine")
	}
	after.Restore(recorded)
	got, err := after.Get(t.Context(), want.ProviderID)
	if err != nil || got.ClaimUID != want.ClaimUID || got.Labels[corev1.LabelInstanceTypeStable] != "small" {
		t.Errorf("got %+v, %v", got, err)
	}
	after.launch(t, 2)
	if machines := after.Machines(); machines[0].NodeName == machines[1].NodeName {
		t.Errorf("a new machine took the name %s", machines[0].NodeName)
	}
}
