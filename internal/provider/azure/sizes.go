package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/joinery-sh/joinery/internal/provider/azure/aks"
)

func (p *Provider) readSizes(ctx context.Context, region string) ([]aks.Size, error) {
	var sizes []aks.Size
	pager := p.compute.NewResourceSKUsClient().NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: new("location eq '" + region + "'")})
	err := eachPage(ctx, pager, func(page armcompute.ResourceSKUsClientListResponse) {
		for _, sku := range values(page.Value) {
			if value(sku.ResourceType) == "virtualMachines" {
				sizes = append(sizes, sizeOf(sku, region))
			}
		}
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("list the VM sizes: %w", err)
	case len(sizes) == 0:
		return nil, fmt.Errorf("the region %s lists no VM sizes", region)
	}
	slices.SortFunc(sizes, func(a, b aks.Size) int { return strings.Compare(a.Name, b.Name) })
	return sizes, nil
}

func sizeOf(sku armcompute.ResourceSKU, region string) aks.Size {
	size := aks.Size{Name: value(sku.Name), Family: value(sku.Family), Capabilities: map[string]string{}}
	here := func(location string) bool { return strings.EqualFold(location, region) }
	const ultraSSD = "UltraSSDAvailable"
	for _, c := range values(sku.Capabilities) {
		size.Capabilities[value(c.Name)] = value(c.Value)
	}
	if size.Capabilities[ultraSSD] == "True" {
		size.UltraSSDZones = []string{""}
	}
	for _, info := range values(sku.LocationInfo) {
		if !here(value(info.Location)) {
			continue
		}
		size.Zones = values(info.Zones)
		for _, details := range values(info.ZoneDetails) {
			if slices.ContainsFunc(values(details.Capabilities), func(c armcompute.ResourceSKUCapabilities) bool {
				return value(c.Name) == ultraSSD && value(c.Value) == "True"
			}) {
				size.UltraSSDZones = append(size.UltraSSDZones, values(details.Name)...)
			}
		}
	}
	for _, r := range values(sku.Restrictions) {
		switch {
		case !slices.ContainsFunc(values(r.Values), here):
		case value(r.Type) == armcompute.ResourceSKURestrictionsTypeZone:
			size.ClosedZones = append(size.ClosedZones, values(value(r.RestrictionInfo).Zones)...)
		default:
			size.Closed = true
		}
	}
	return size
}

func (p *Provider) readImages(ctx context.Context, region string) ([]aks.Image, error) {
	var images []aks.Image
	pager := p.aks.NewClient().NewListNodeImageVersionsPager(region, nil)
	err := eachPage(ctx, pager, func(page armcontainerservice.ClientListNodeImageVersionsResponse) {
		for _, image := range values(page.Value) {
			images = append(images, aks.Image{OS: value(image.OS), Definition: value(image.SKU), Version: value(image.Version)})
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list the node images: %w", err)
	}
	return images, nil
}
