package ec2type

import (
	"k8s.io/utils/ptr"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
)

// DiskPrice returns what the EBS volumes of one node of the class cost, in dollars an hour, at the list prices of us-east-1.
// A nil class stands for AL2023 with no settings. A size that is left to an image or a snapshot counts as nothing.
func DiskPrice(class *awsv1.EC2NodeClass) float64 {
	monthly := 0.0
	for _, m := range newNode(Facts{}, class, Settings{}).spec.Disks() {
		if m.EBS != nil {
			monthly += monthlyPrice(m.EBS)
		}
	}
	return monthly / v1.HoursPerMonth
}

func monthlyPrice(v *awsv1.Volume) float64 {
	bytes, _ := v.Bytes()
	gib := float64((bytes + gibibyte - 1) / gibibyte)
	iops, throughput := float64(ptr.Deref(v.IOPS, 0)), float64(ptr.Deref(v.Throughput, 0))
	switch v.VolumeType {
	case "gp3": // 3,000 IOPS and 125 MiB/s are included
		return 0.08*gib + 0.005*max(iops-3000, 0) + 0.04*max(throughput-125, 0)
	case "io1":
		return 0.125*gib + 0.065*iops
	case "io2":
		return 0.125*gib + 0.065*min(iops, 32_000) + 0.0455*min(max(iops-32_000, 0), 32_000) + 0.03185*max(iops-64_000, 0)
	case "st1":
		return 0.045 * gib
	case "sc1":
		return 0.015 * gib
	case "standard":
		return 0.05 * gib
	}
	return 0.10 * gib // gp2, which is EC2's default
}
