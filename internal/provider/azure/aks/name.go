// Package aks holds the arithmetic of AKS nodes: sizes, images, networks and what a node has room for.
package aks

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Name is a VM size's name taken apart, such as Standard_NC24ads_A100_v4.
type Name struct {
	Family      string // NC
	Number      int    // 24
	Constrained bool   // some of its vCPUs are turned off, as in Standard_E8-2s_v5
	Features    string // ads
	Accelerator string // A100
	Version     int    // 4; 1 if the name has none
}

var sizeName = regexp.MustCompile(`^(?i:standard|basic)_([A-Za-z]+)(\d{1,4})(-\d+)?([A-Za-z]*)(?:_(\w+?))??(?:_[vV](\d{1,2}))?(?i:_promo)?$`)

// ParseName reports false if text is not the name of a size.
func ParseName(text string) (Name, bool) {
	g := sizeName.FindStringSubmatch(text)
	if g == nil {
		return Name{}, false
	}
	n := Name{Family: strings.ToUpper(g[1]), Constrained: g[3] != "", Features: strings.ToLower(g[4]), Accelerator: g[5], Version: 1}
	n.Number, _ = strconv.Atoi(g[2])
	if g[6] != "" {
		n.Version, _ = strconv.Atoi(g[6])
	}
	return n, true
}

// Series is the name without its number, such as Dpls_v6.
func (n Name) Series() string {
	series := n.Family + n.Features
	if n.Version > 1 {
		series += "_v" + strconv.Itoa(n.Version)
	}
	return series
}

func (n Name) burstable() bool { return n.Family == "B" }

// VCPUs returns what the size takes from a quota, or zero if the name does not say.
// In the oldest series the number is a model and not a count.
func (n Name) VCPUs() int {
	switch {
	case (n.Family == "D" || n.Family == "DS") && n.Version <= 2:
		return map[int]int{1: 1, 2: 2, 3: 4, 4: 8, 5: 16, 11: 2, 12: 4, 13: 8, 14: 16, 15: 20}[n.Number]
	case n.Family == "G" || n.Family == "GS":
		return map[int]int{1: 2, 2: 4, 3: 8, 4: 16, 5: 32}[n.Number]
	case n.Family == "A" && n.Version == 1:
		return map[int]int{0: 1, 1: 1, 2: 2, 3: 4, 4: 8, 5: 2, 6: 4, 7: 8}[n.Number]
	}
	return n.Number
}

// QuotaKeys returns the keys, as by QuotaKey, that the size's family may have, the likeliest first.
// It is for when the resource SKUs, which state the family, are not at hand.
func (n Name) QuotaKeys() []string {
	version := ""
	if n.Version > 1 {
		version = "v" + strconv.Itoa(n.Version)
	}
	// Variants with more or less memory often share a family.
	plain := strings.NewReplacer("m", "", "l", "", "t", "", "r", "").Replace(n.Features)
	var keys []string
	for _, features := range []string{n.Features, plain} {
		keys = append(keys, QuotaKey(n.Family+features+n.Accelerator+version), QuotaKey(n.Family+features+version+n.Accelerator))
	}
	return slices.Compact(keys)
}

// The keys of the quotas that are not a family's.
const (
	QuotaRegional = "cores"
	QuotaSpot     = "lowprioritycores"
)

var quotaFiller = strings.NewReplacer(" ", "", "_", "", "-", "", "standard", "", "family", "", "vcpus", "")

// QuotaKey gives one key for a quota's name and its display name, such as standardDSv5Family and
// "Standard DSv5 Family vCPUs".
func QuotaKey(name string) string {
	switch key := quotaFiller.Replace(strings.ToLower(name)); key {
	case "totalregional", "totalregionalcores":
		return QuotaRegional
	case "totalregionallowpriority", "totalregionalspot":
		return QuotaSpot
	default:
		return key
	}
}
