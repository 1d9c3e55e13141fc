package aks

import "strings"

// Speeds of one vCPU, by the version of the D series that has the processor. A later version than the last has the last's.
//
// They are Geekbench 6's multi-core score for each vCPU, relative to EC2's m6i and rounded to 0.05. They are worked out from the
// measurements of Spare Cores (github.com/SpareCores/sc-inspector-data, 2026-08-22, CC BY-SA 4.0). Version 7 has no such score,
// so PassMark's stands in.
var (
	intelSpeeds = []float64{
		1: 0.9, 2: 0.85, // Haswell to Cascade Lake, whole cores
		3: 0.55, // Broadwell and Skylake
		4: 0.8,  // Cascade Lake
		5: 1,    // Ice Lake
		6: 1.4,  // Emerald Rapids
		7: 1.45, // Granite Rapids
	}
	amdSpeeds = []float64{
		2: 0.5,  // Naples
		3: 0.9,  // Rome
		4: 1,    // Rome or Milan
		5: 1.05, // Milan
		6: 1.4,  // Genoa
		7: 1.6,  // Turin
	}
	amdWholeCoreSpeeds = []float64{6: 1.85, 7: 2.15} // the same processors in the F series
	armSpeeds          = []float64{
		5: 1,   // Ampere Altra
		6: 1.6, // Cobalt 100
	}
)

// Speed returns the speed of one of the size's vCPUs. It is 1 if the name does not tell the processor.
func (n Name) Speed() float64 {
	speeds, version := intelSpeeds, n.Version
	amd := strings.Contains(n.Features, "a")
	switch {
	case strings.Contains(n.Features, "p"):
		speeds = armSpeeds
	case amd && n.Family == "F":
		speeds = amdWholeCoreSpeeds
	case amd, n.Family == "L" && version == 2:
		speeds = amdSpeeds
	}
	switch { // these series count their versions apart from D's
	case n.Family == "A":
		return 0.3
	case n.Family == "B" && version > 1:
		version += 3
	case n.Family == "F" && version == 2, n.Family == "FX" && version == 1:
		version = 4
	case n.Family == "FX":
		version += 4
	case n.Family == "L" && version > 2:
		version += 2
	case n.Family == "M" && version > 2:
		version += 3
	case n.Family == "M":
		version = 3
	case strings.HasPrefix(n.Family, "N"), strings.HasPrefix(n.Family, "H"):
		version = 0 // theirs follow the accelerator or the network
	}
	if speed := speeds[min(version, len(speeds)-1)]; speed > 0 {
		return speed
	}
	return 1
}
