package awsmock

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
)

var errDryRun = &apiError{
	status: http.StatusPreconditionFailed, code: "DryRunOperation", message: "Request would have succeeded, but DryRun flag is set.",
}

// fleetRecord is what a client token stands for.
type fleetRecord struct {
	request [sha256.Size]byte
	reply   fields
}

// candidate is one override of a fleet request.
type candidate struct {
	template     *Template
	instanceType InstanceType
	subnet       *Subnet
	image        string
	capacityType string
	rank         float64 // lower is tried first
}

func (o candidate) describe() fields {
	return fields{
		"launchTemplateSpecification": fields{"launchTemplateId": o.template.ID, "version": "1"},
		"overrides": fields{
			"instanceType": o.instanceType.Name, "subnetId": o.subnet.ID, "availabilityZone": o.subnet.Zone, "imageId": o.image,
		},
	}
}

// createFleet serves instant fleets. What is wrong with the request as a whole is an HTTP error and does not
// use up the client token. What goes wrong with an override is listed in the reply, which the token then repeats.
func (c *Cloud) createFleet(r *request) (any, error) {
	p := r.params
	if err := c.authorizeCreation(r, "fleet", p.tagsFor("fleet")); err != nil {
		return nil, err
	}
	token, digest := p.get("ClientToken"), sha256.Sum256(r.body)
	switch earlier, repeated := c.fleets[token]; {
	case len(token) > 64 || p.get("Type") != "instant" || len(p.list("LaunchTemplateConfigs")) > 50:
		return nil, refuse("InvalidParameterValue", "The client token, the type or the number of launch templates is not valid.")
	case repeated && earlier.request != digest:
		return nil, refuse("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).")
	case repeated:
		return earlier.reply, nil
	}
	candidates, err := c.candidates(r)
	if err != nil {
		return nil, err
	}
	if p.get("DryRun") == "true" {
		return nil, errDryRun
	}
	fleetID := c.newID("fleet")
	wanted, _ := strconv.Atoi(p.get("TargetCapacitySpecification.TotalTargetCapacity"))
	var launched, failures []fields
	for _, o := range candidates {
		for len(launched) < wanted {
			if code, message := c.obstacle(o); code != "" {
				failures = append(failures, fields{
					"errorCode": code, "errorMessage": message, "lifecycle": o.capacityType, "launchTemplateAndOverrides": o.describe(),
				})
				break
			}
			tags := launchTags(o.template, p, "instance")
			tags["aws:ec2:fleet-id"] = fleetID
			launched = append(launched, fields{
				"instanceIds": items(c.launch(o, tags).ID), "instanceType": o.instanceType.Name, "lifecycle": o.capacityType,
				"launchTemplateAndOverrides": o.describe(),
			})
		}
	}
	reply := fields{"fleetId": fleetID, "fleetInstanceSet": items(launched...), "errorSet": items(failures...)}
	if token != "" {
		c.fleets[token] = fleetRecord{request: digest, reply: reply}
	}
	return reply, nil
}

// candidates returns a fleet's overrides in the order of its allocation strategy. Spot goes by price alone.
func (c *Cloud) candidates(r *request) ([]candidate, error) {
	capacityType := r.params.get("TargetCapacitySpecification.DefaultTargetCapacityType")
	var all []candidate
	for _, config := range r.params.list("LaunchTemplateConfigs") {
		t, err := c.template(config.at("LaunchTemplateSpecification"))
		if err != nil {
			return nil, err
		}
		if err := c.authorizeLaunch(r, t); err != nil {
			return nil, err
		}
		for _, override := range config.list("Overrides") {
			o := candidate{
				template: t, capacityType: capacityType, subnet: c.state.subnet(override.get("SubnetId")),
				image: cmp.Or(override.get("ImageId"), t.Setting("ImageId")),
			}
			name := override.get("InstanceType")
			i := slices.IndexFunc(c.state.Types, func(t InstanceType) bool { return t.Name == name })
			if i < 0 || o.subnet == nil {
				return nil, refuse("InvalidFleetConfig", "The instance type %s or the subnet %s does not exist.", name, override.get("SubnetId"))
			}
			o.instanceType = c.state.Types[i]
			if slices.ContainsFunc(all, func(other candidate) bool { return other.instanceType.Name == name && other.subnet == o.subnet }) {
				return nil, refuse("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools.")
			}
			switch {
			case r.params.get("OnDemandOptions.AllocationStrategy") == "prioritized",
				r.params.get("SpotOptions.AllocationStrategy") == "capacity-optimized-prioritized":
				o.rank, _ = strconv.ParseFloat(override.get("Priority"), 64)
			case capacityType == "spot":
				o.rank = o.instanceType.SpotPrice(o.subnet.Zone)
			default:
				o.rank = o.instanceType.Price
			}
			all = append(all, o)
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })
	return all, nil
}

func launchTags(t *Template, call params, resourceType string) Tags {
	tags := t.data.tagsFor(resourceType)
	maps.Copy(tags, call.tagsFor(resourceType))
	return tags
}

// authorizeLaunch judges everything that a launch from a template uses or makes.
func (c *Cloud) authorizeLaunch(r *request, t *Template) error {
	if err := c.authorize(r, r.action, arn("ec2", "launch-template/"+t.ID), resourceTags(t.Tags)); err != nil {
		return err
	}
	made := []string{"instance", "volume", "network-interface"}
	if r.params.get("TargetCapacitySpecification.DefaultTargetCapacityType") == "spot" {
		made = append(made, "spot-instances-request")
	}
	for _, resourceType := range made {
		if err := c.authorizeCreation(r, resourceType, launchTags(t, r.params, resourceType)); err != nil {
			return err
		}
	}
	if profile := c.visibleProfile(t); profile != nil && profile.Role != "" {
		return c.authorizePassRole(r, profile.Role)
	}
	return nil
}

func (c *Cloud) visibleProfile(t *Template) *Profile {
	profile := c.state.profile(t.Setting("IamInstanceProfile.Name"))
	if profile == nil || c.now().Before(profile.Created.Add(c.state.Lag)) {
		return nil
	}
	return profile
}

// obstacle returns why an override cannot be launched, if it cannot.
func (c *Cloud) obstacle(o candidate) (code, message string) {
	if code, message = c.misconfiguration(o); code != "" {
		return code, message
	}
	name, zone := o.instanceType.Name, o.subnet.Zone
	image := c.state.Images[slices.IndexFunc(c.state.Images, func(i Image) bool { return i.ID == o.image })]
	switch {
	case image.Arch != o.instanceType.ec2Arch():
		return "InvalidParameterValue", "The architecture of the specified instance type does not match the architecture of the specified AMI."
	case !slices.Contains(o.instanceType.zones(), zone):
		return "Unsupported", fmt.Sprintf("Your requested instance type (%s) is not supported in your requested Availability Zone (%s).", name, zone)
	case o.subnet.FreeIPs < 1:
		return "InsufficientFreeAddressesInSubnet", fmt.Sprintf(
			"There are not enough free addresses in subnet '%s' to satisfy the requested number of instances.", o.subnet.ID)
	case c.state.SoldOut != nil:
		return c.state.SoldOut(name, zone, o.capacityType), fmt.Sprintf("%s %s cannot be had in %s.", o.capacityType, name, zone)
	}
	return "", ""
}

func (c *Cloud) misconfiguration(o candidate) (code, message string) {
	if name := o.template.Setting("IamInstanceProfile.Name"); name != "" && c.visibleProfile(o.template) == nil {
		return "InvalidParameterValue", fmt.Sprintf("Value (%s) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name", name)
	}
	if !slices.ContainsFunc(c.state.Images, func(i Image) bool { return i.ID == o.image }) {
		return "InvalidAMIID.NotFound", fmt.Sprintf("The image id '[%s]' does not exist", o.image)
	}
	for _, id := range o.template.groups() {
		if !slices.ContainsFunc(c.state.Groups, func(g SecurityGroup) bool { return g.ID == id && g.VPC == o.subnet.VPC }) {
			return "InvalidParameter", fmt.Sprintf("Security group %s and subnet %s belong to different networks.", id, o.subnet.ID)
		}
	}
	for _, disk := range o.template.data.list("BlockDeviceMapping") {
		if disk.get("DeviceName") == "" || (disk.get("Ebs.KmsKeyId") != "" && disk.get("Ebs.Encrypted") != "true") {
			return "InvalidBlockDeviceMapping", "A mapping needs a device name, and KmsKeyId needs Encrypted to be set."
		}
	}
	return "", ""
}

func (c *Cloud) launch(o candidate, tags Tags) *Instance {
	o.subnet.FreeIPs--
	address := netip.MustParsePrefix(o.subnet.CIDR).Addr()
	for range 4 + len(c.state.Instances) {
		address = address.Next()
	}
	i := &Instance{
		ID: c.newID("i"), Type: o.instanceType.Name, Zone: o.subnet.Zone, Subnet: o.subnet.ID, Image: o.image, IP: address.String(),
		Spot: o.capacityType == "spot", Groups: o.template.groups(), Tags: tags, State: Running, Launched: c.now(),
		Template: o.template, UserData: o.template.userData,
	}
	if profile := c.visibleProfile(o.template); profile != nil {
		i.ProfileARN = profile.arn()
	}
	c.state.Instances = append(c.state.Instances, i)
	for _, disk := range o.template.data.list("BlockDeviceMapping") {
		// EC2 finds out about a key only after it has answered.
		if id := disk.get("Ebs.KmsKeyId"); id != "" && !c.state.key(id).usable() {
			c.terminate(i, "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state")
			return i
		}
	}
	c.callLater(c.state.OnLaunch, i)
	return i
}

// runInstances serves only dry runs, since Joinery launches with fleets.
func (c *Cloud) runInstances(r *request) (any, error) {
	if r.params.get("DryRun") != "true" {
		return nil, refuse("InvalidAction", "The mock serves RunInstances only as a dry run.")
	}
	t, err := c.template(r.params.at("LaunchTemplate"))
	if err != nil {
		return nil, err
	}
	if err := c.authorizeLaunch(r, t); err != nil {
		return nil, err
	}
	id := cmp.Or(r.params.get("NetworkInterface.1.SubnetId"), r.params.get("SubnetId"))
	o := candidate{template: t, subnet: c.state.subnet(id), image: t.Setting("ImageId")}
	if o.subnet == nil {
		return nil, refuse("InvalidSubnetID.NotFound", "The subnet ID '%s' does not exist", id)
	}
	if code, message := c.misconfiguration(o); code != "" {
		return nil, refuse(code, "%s", message)
	}
	return nil, errDryRun
}
