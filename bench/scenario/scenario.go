// Package scenario holds what both autoscalers are given: instance types, DaemonSets and pods.
package scenario

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
)

// Pool is the instance types that one NodePool allows.
type Pool struct {
	Name   string
	allows func(*catalog.InstanceType) bool
}

// The pools. Each is a part of the broad one: amd64 types of the c, m and r families from generation 3, on demand.
var (
	Broad         = Pool{"broad", func(*catalog.InstanceType) bool { return true }}
	OneGeneration = Pool{"generation-7", func(t *catalog.InstanceType) bool { return t.Generation == 7 }}
	Capped        = Pool{"16-vCPU", func(t *catalog.InstanceType) bool { return t.Capacity.Cpu().Value() <= 16 }}
	OneFamily     = Pool{"m6i", func(t *catalog.InstanceType) bool { return strings.HasPrefix(t.Name, "m6i.") }}
	OneType       = Pool{"m6i.8xlarge", func(t *catalog.InstanceType) bool { return t.Name == "m6i.8xlarge" }}
)

// Catalog returns the pool's types, with the built-in list prices.
func (p Pool) Catalog() *catalog.Catalog {
	out := &catalog.Catalog{}
	for _, t := range ec2list.Catalog(nil, nil).InstanceTypes {
		if !slices.Contains([]string{"c", "m", "r"}, t.Labels["karpenter.k8s.aws/instance-category"]) ||
			t.Labels[corev1.LabelArchStable] != "amd64" || t.Generation < 3 || !p.allows(t) {
			continue
		}
		own := *t
		own.Offerings = slices.DeleteFunc(slices.Clone(t.Offerings), func(o catalog.Offering) bool { return o.CapacityType != v1.CapacityOnDemand })
		out.InstanceTypes = append(out.InstanceTypes, &own)
	}
	return out
}

// Trace returns a workload of consecutive pods of a real cluster, with their CPU and memory requests
// (Weng et al., USENIX ATC 2023). It is nil unless $SHARED names a folder with data/openb_pod_list_default.csv.
func Trace() (plantest.Workload, error) {
	shared := os.Getenv("SHARED")
	if shared == "" {
		return nil, nil
	}
	file, err := os.Open(filepath.Join(shared, "data", "openb_pod_list_default.csv"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	var sizes [][2]int64
	for i, row := range rows[1:] {
		var size [2]int64
		for j := range size {
			if size[j], err = strconv.ParseInt(row[1+j], 10, 64); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file.Name(), i+2, err)
			}
		}
		sizes = append(sizes, size)
	}
	return func(seed uint64, pods int) []*corev1.Pod {
		out := make([]*corev1.Pod, pods)
		for i := range out {
			size := sizes[(int(seed)*1500+i)%len(sizes)]
			out[i] = plantest.Pods(fmt.Sprintf("trace-%d-%d", size[0], size[1]), 1, size[0], size[1])[0]
			out[i].Name += "-" + strconv.Itoa(i)
		}
		return out
	}, nil
}
