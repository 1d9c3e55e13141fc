package ec2list

import (
	"testing"
	"time"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
)

func TestEveryTypeIsUsable(t *testing.T) {
	list := Embedded()
	if _, err := time.Parse(time.DateOnly, list.Date); err != nil || list.Origin == "" || len(list.Types) < 1000 {
		t.Fatalf("date %q, origin %q, %d types", list.Date, list.Origin, len(list.Types))
	}
	for _, it := range list.Types {
		if it.Price <= 0 || it.VCPUs == 0 || it.MemoryMiB == 0 || it.ENIs == 0 || it.IPv4PerENI == 0 || it.Arch == "" {
			t.Errorf("%+v is incomplete", it)
		}
	}
}

func TestCatalogFollowsTheClass(t *testing.T) {
	class := &awsv1.EC2NodeClass{}
	class.Spec.AMIFamily, class.Spec.Kubelet = awsv1.FamilyAL2023, &awsv1.Kubelet{PodsPerCore: new(int32(4))}
	class.Status.Subnets = []awsv1.Subnet{{Zone: "eu-west-1b", ZoneID: "euw1-az2"}}
	choice, ok := Catalog(class, []string{"eu-west-1b"}).Find(map[string]string{
		"node.kubernetes.io/instance-type": "m5.large", "topology.kubernetes.io/zone": "eu-west-1b",
	})
	if !ok {
		t.Fatal("no m5.large")
	}
	labels := choice.Labels()
	if choice.Type.Allocatable.Pods().Value() != 8 || choice.Offering.Price != 0.096 ||
		labels["topology.kubernetes.io/region"] != "eu-west-1" || labels[awsv1.LabelZoneID] != "euw1-az2" {
		t.Error(choice.Type.Allocatable.Pods(), choice.Offering, labels)
	}
}

func TestRegion(t *testing.T) {
	for zone, want := range map[string]string{
		"us-east-1a": "us-east-1", "us-gov-west-1b": "us-gov-west-1", "us-west-2-lax-1a": "us-west-2", "us-east-1": "", "westeurope-1": "",
	} {
		if got := Region(zone); got != want {
			t.Errorf("Region(%q) = %q, want %q", zone, got, want)
		}
	}
}
