package manifest

import "testing"

const shortCatalog = `{"instanceTypes": [{"name": "t3.large", "remarks": "", "volumeLimits": {"ebs": 25.0},
  "labels": {"karpenter.k8s.aws/instance-category": "t", "karpenter.k8s.aws/instance-generation": "3"},
  "allocatable": {"cpu": "1930m", "memory": "6903Mi", "pods": 29},
  "offerings": [{"zone": "a", "capacityType": "on-demand", "price": 1}]}]}`

func TestCatalogDefaults(t *testing.T) {
	c, err := ParseCatalog("c.json", []byte("\ufeff"+shortCatalog))
	if err != nil {
		t.Fatal(err)
	}
	got := c.InstanceTypes[0]
	if c.Source != "c.json" || got.Capacity.Pods().Value() != 29 || got.Offerings[0].Price != 1 || !got.Burstable || got.Generation != 3 {
		t.Errorf("%s: %+v", c.Source, got)
	}
}

func TestCatalogPricesThatAreUnknown(t *testing.T) {
	for offering, want := range map[string]bool{
		`"capacityType": "spot", "price": 1`:                         true, // as the built-in list is exported
		`"capacityType": "spot", "price": 0.4`:                       false,
		`"capacityType": "spot", "price": 0.4, "priceUnknown": true`: true,
		`"capacityType": "spot", "price": 0, "unavailable": true`:    true,
		`"capacityType": "reserved", "price": 0`:                     false,
	} {
		c, err := ParseCatalog("c.json", []byte(swap(shortCatalog, `"price": 1}`, `"price": 1}, {"zone": "a", `+offering+`}`)))
		if err != nil {
			t.Fatal(err)
		}
		if got := c.InstanceTypes[0].Offerings; got[0].PriceUnknown || got[1].PriceUnknown != want {
			t.Errorf("%s: %+v", offering, got)
		}
	}
}

func TestCatalogSpeeds(t *testing.T) {
	for name, want := range map[string]float64{
		`"m5a.large"`: 0.5, `"Standard_D4s_v5"`: 1, `"m5a.large", "speed": 2`: 2, `"m5a.custom"`: 0, `"mine"`: 0,
	} {
		c, err := ParseCatalog("c.json", []byte(swap(shortCatalog, `"t3.large"`, name)))
		if err != nil {
			t.Fatal(err)
		}
		if got := c.InstanceTypes[0].Speed; got != want {
			t.Errorf("%s has speed %v, want %v", name, got, want)
		}
	}
}

func TestCatalogProblems(t *testing.T) {
	for text, want := range map[string]string{
		"":  "c.json: is empty",
		web: "c.json:1: instanceTypes: is required; joinery catalog -o json prints an example",
		swap(shortCatalog, `"price": 1`, `"price": "1"`):       `c.json:4: instanceTypes[0].offerings[0].price: must be a number, not "1"`,
		swap(shortCatalog, `, "price": 1`, ``):                 `c.json:4: instanceTypes[0].offerings[0].price: must be more than zero`,
		swap(shortCatalog, `"price": 1`, `"price": 1e308`):     `c.json:4: instanceTypes[0].offerings[0].price: must be at most 1000000 dollars an hour`,
		swap(shortCatalog, "on-demand", "ondemand"):            `c.json:4: instanceTypes[0].offerings[0].capacityType: "ondemand" is not one of on-demand, spot, reserved`,
		swap(shortCatalog, `, "pods": 29`, ""):                 `c.json:3: instanceTypes[0].allocatable.pods: is required`,
		swap(shortCatalog, "labels", "lables"):                 `c.json:2: instanceTypes[0].lables: is not a known field; did you mean labels?`,
		swap(shortCatalog, `"remarks": ""`, `"speed": 2400`):   `c.json:1: instanceTypes[0].speed: must be from 0.01 to 100, where a vCPU of EC2's m6i is 1`,
		swap(shortCatalog, `"remarks": ""`, `"diskPrice": -1`): `c.json:1: instanceTypes[0].diskPrice: must be from 0 to 1000000 dollars an hour`,
		shortCatalog + shortCatalog:                            `c.json:4: a catalogue is one document, and this is a second`,
	} {
		if _, err := ParseCatalog("c.json", []byte(text)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParseCatalog(f *testing.F) {
	f.Add([]byte(shortCatalog))
	f.Add([]byte("instanceTypes: [null, {name: a, offerings: [null]}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := ParseCatalog("c", data); err == nil && len(c.InstanceTypes) == 0 {
			t.Error("an empty catalogue was accepted")
		}
	})
}
