package aks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/joinery-sh/joinery/api/azure"
)

// A Size is a VM size in one region, as the resource SKUs describe it.
type Size struct {
	Name, Family string
	Capabilities map[string]string
	Zones        []string // as ARM numbers them
	// ClosedZones are those of Zones in which this subscription may not have it, and Closed says the same of the region.
	ClosedZones []string
	Closed      bool
	// UltraSSDZones are those in which it can attach Ultra Disks. The empty string stands for no zone.
	UltraSSDZones []string
}

func (s Size) can(capability string) bool {
	return strings.EqualFold(s.Capabilities[capability], "true")
}

func (s Size) number(capability string) float64 {
	n, _ := strconv.ParseFloat(s.Capabilities[capability], 64) // zero if it is absent
	return n
}

// VCPUs is what the size takes from a quota.
func (s Size) VCPUs() int64 { return int64(s.number("vCPUs")) }

func (s Size) memoryGiB() float64 { return s.number("MemoryGB") }

func (s Size) arch() string {
	if strings.EqualFold(s.Capabilities["CpuArchitectureType"], "Arm64") {
		return "arm64"
	}
	return "amd64"
}

func (s Size) hasGeneration(generation string) bool {
	return strings.Contains(s.Capabilities["HyperVGenerations"], "V"+generation)
}

// localDiskBytes returns the room for an ephemeral system disk: that of the first local disk that can hold one.
func (s Size) localDiskBytes() int64 {
	if !s.can("EphemeralOSDiskSupported") {
		return 0
	}
	placements := s.Capabilities["SupportedEphemeralOSDiskPlacements"]
	for _, disk := range []struct {
		placement string
		bytes     float64
	}{
		{"NvmeDisk", s.number("NvmeDiskSizeInMiB") * mebibyte},
		{"CacheDisk", s.number("CachedDiskBytes")},
		{"ResourceDisk", s.number("MaxResourceVolumeMB") * mebibyte},
	} {
		if disk.bytes > 0 && (strings.Contains(placements, disk.placement) || placements == "" && disk.placement != "NvmeDisk") {
			return int64(disk.bytes)
		}
	}
	return 0
}

// EphemeralDisk reports whether a system disk of the class fits the size's local disk.
func (s Size) EphemeralDisk(spec *azure.AKSNodeClassSpec) bool {
	return int64(spec.DiskSize())*gibibyte <= s.localDiskBytes()
}

// HasGPU reports whether the size has any.
func (s Size) HasGPU() bool { return s.number("GPUs") > 0 }

// gpu names the size's GPU and its maker, or returns "" if AKS has no use for it on Linux.
func (s Size) gpu(name Name) (model, maker string) {
	model = strings.ToUpper(name.Accelerator)
	if model == "" { // these series are older than the habit of naming it
		model = map[string]string{"NC3": "V100", "ND2": "V100", "ND4": "A100", "NV3": "M60"}[name.Family+strconv.Itoa(name.Version)]
	}
	switch {
	case slices.Contains([]string{"M60", "V100", "T4", "A10", "A100", "H100", "H200", "GB200"}, model):
		return model, "nvidia"
	case slices.Contains([]string{"MI300X", "V710"}, model):
		return model, "amd"
	}
	return "", ""
}

// Suits reports whether AKS can make a node of the class from the size, images aside.
func (s Size) Suits(spec *azure.AKSNodeClassSpec) bool {
	name, ok := ParseName(s.Name)
	_, maker := s.gpu(name)
	confidential := name.Family == "DC" || name.Family == "EC" || name.Family == "NCC"
	switch {
	case !ok, !strings.HasPrefix(s.Name, "Standard_"), strings.HasSuffix(s.Name, "_Promo"), name.Constrained, confidential:
		return false
	case s.VCPUs() < 2, s.memoryGiB() < 3.5:
		return false
	case s.HasGPU() && (maker == "" || maker == "amd" && spec.GPU.InstallsDriver()): // AKS installs only NVIDIA's drivers
		return false
	case spec.Security.EncryptionAtHost && !s.can("EncryptionAtHostSupported"):
		return false
	case spec.Security.TrustedLaunch.Enabled() && (s.can("TrustedLaunchDisabled") || !s.hasGeneration("2")):
		return false
	case spec.ArtifactStreaming.Enabled && s.arch() == "arm64":
		return false
	}
	return !spec.LocalDNS.Enabled() || s.VCPUs() >= 4
}
