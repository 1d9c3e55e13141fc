// Package ec2list is a dated list of EC2's instance types and prices, built into the program
// so that planning needs no credentials. bench/gencatalog writes it.
package ec2list

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2type"
)

// List is the instance types of one region.
type List struct {
	Origin string `json:"origin"` // where the facts and the prices come from
	Region string `json:"region"`
	Date   string `json:"date"`  // of the prices, as YYYY-MM-DD
	Types  []Type `json:"types"` // by name
}

// Type is an instance type with its price.
type Type struct {
	ec2type.Facts
	Price float64 `json:"price"` // on-demand Linux, in dollars an hour
}

//go:embed types.json
var embedded []byte

// Embedded returns the list, which must not be changed.
var Embedded = sync.OnceValue(func() *List {
	list := &List{}
	if err := json.Unmarshal(embedded, list); err != nil {
		panic(fmt.Sprintf("the embedded list of instance types is broken: %v", err))
	}
	return list
})

var zoneName = regexp.MustCompile(`^([a-z]{2,4}(?:-[a-z]+)+?-\d)(?:-[a-z]+-\d)?[a-z]$`)

// Region returns the region of a zone, or "" if the name is not that of an AWS zone.
func Region(zone string) string {
	if match := zoneName.FindStringSubmatch(zone); match != nil {
		return match[1]
	}
	return ""
}

// Catalog returns what a class could launch if every type were sold in each of the zones at the list's prices.
// A nil class stands for AL2023 with no settings, and no zones for three of the list's region.
// The list has no spot prices, so the on-demand price, which is the most that spot can cost, stands in for them.
func Catalog(class *awsv1.EC2NodeClass, zones []string) *catalog.Catalog {
	list := Embedded()
	if len(zones) == 0 {
		zones = []string{list.Region + "a", list.Region + "b", list.Region + "c"}
	}
	var status awsv1.EC2NodeClassStatus
	if class != nil {
		status = class.Status
	}
	zoneLabels := map[string]map[string]string{}
	for _, subnet := range status.Subnets {
		if subnet.ZoneID != "" {
			zoneLabels[subnet.Zone] = map[string]string{awsv1.LabelZoneID: subnet.ZoneID}
		}
	}

	settings := ec2type.Settings{Region: Region(zones[0]), VMMemoryOverhead: ec2type.DefaultVMMemoryOverhead}
	c := &catalog.Catalog{Source: "EC2 on-demand list prices in " + list.Region, Date: list.Date}
	for _, listed := range list.Types {
		t := ec2type.Describe(listed.Facts, class, settings)
		if !ec2type.Suits(listed.Facts, class) || len(status.AMIs) > 0 && ec2type.Image(status.AMIs, t.Labels) == "" {
			continue
		}
		for _, zone := range zones {
			offering := catalog.Offering{Zone: zone, CapacityType: v1.CapacityOnDemand, Price: listed.Price, Labels: zoneLabels[zone]}
			t.Offerings = append(t.Offerings, offering)
			if !listed.NoSpot {
				offering.CapacityType, offering.PriceUnknown = v1.CapacitySpot, true
				t.Offerings = append(t.Offerings, offering)
			}
		}
		c.InstanceTypes = append(c.InstanceTypes, t)
	}
	return c
}
