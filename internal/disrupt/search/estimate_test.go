package search

import (
	"math"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/joinery-sh/joinery/internal/catalog"
)

// The bound is the value of a linear program in two rows, so the best mix of two offers attains it.
func TestPriceBoundAgainstEveryPairOfOffers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var offers []offer
		for range 1 + random.IntN(8) {
			room := corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewQuantity(1+random.Int64N(16), resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity((1+random.Int64N(64))<<30, resource.BinarySI),
			}
			offers = append(offers, offer{&catalog.InstanceType{Allocatable: room}, 0.1 + random.Float64()})
		}
		need := size{100 * random.Float64(), 400 * random.Float64()}
		want := math.Inf(1)
		for _, first := range offers {
			a := sizeOf(first.Type.Allocatable)
			want = min(want, first.price*max(need.cpu/a.cpu, need.memory/a.memory))
			for _, second := range offers {
				b := sizeOf(second.Type.Allocatable)
				area := a.cpu*b.memory - b.cpu*a.memory
				if x, y := (need.cpu*b.memory-b.cpu*need.memory)/area, (a.cpu*need.memory-need.cpu*a.memory)/area; area != 0 && x >= 0 && y >= 0 {
					want = min(want, x*first.price+y*second.price)
				}
			}
		}
		var got float64
		for _, rate := range newPriceBound(offers, nil).rates {
			got = max(got, rate.cpu*need.cpu+rate.memory*need.memory)
		}
		if math.Abs(got-want) > 1e-9*want {
			t.Fatalf("the bound for %v is %v, want %v", need, got, want)
		}
	}
}
