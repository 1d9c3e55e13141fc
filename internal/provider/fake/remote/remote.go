// Package remote serves a fake cloud over HTTP, so that it outlives the controllers that use it.
// The server has no authentication: it is for tests and demonstrations on loopback.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/provider/fake"
)

// PathCreate is the path of a launch, for a test's handler to intercept.
const PathCreate = "/create"

// arguments holds those of any call.
type arguments struct {
	ProviderID string
	Claim      *v1.NodeClaim
	Attempt    int
	Choices    []offer
	Notice     provider.Notice
	Version    int // of the catalogue that the caller has
}

// offer names a choice.
type offer struct{ Type, Zone, CapacityType string }

// results holds those of any call.
type results struct {
	Instance  provider.Instance
	Instances []provider.Instance
	Notices   []provider.Notice
	Documents []provider.Document
	Catalog   *catalog.Catalog // nil if the caller has it
	Version   int
	Image     string

	Error    string
	NotFound bool
	Class    provider.Error // without its Err
}

type server struct {
	cloud *fake.Cloud

	mu      sync.Mutex
	catalog *catalog.Catalog
	version int
}

// Handler serves the cloud to clients made by Dial.
func Handler(cloud *fake.Cloud) http.Handler { return &server{cloud: cloud} }

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var args arguments
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 8<<20)).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	out, err := s.call(r.Context(), r.URL.Path, args)
	if err != nil {
		out = results{Error: err.Error(), NotFound: errors.Is(err, provider.ErrNotFound), Class: *provider.Classify(err)}
		out.Class.Err = nil
	}
	_ = json.NewEncoder(w).Encode(out) // a caller that has gone has lost its reply, as in life
}

func (s *server) call(ctx context.Context, path string, args arguments) (out results, err error) {
	switch {
	case path == "/resolve":
		out.Catalog, out.Version, err = s.resolve(ctx)
		if out.Version == args.Version {
			out.Catalog = nil
		}
	case path == PathCreate && args.Claim != nil:
		out.Instance, err = s.create(ctx, args)
	case path == "/find" && args.Claim != nil:
		out.Instance, err = s.cloud.Find(ctx, args.Claim)
	case path == "/get":
		out.Instance, err = s.cloud.Get(ctx, args.ProviderID)
	case path == "/list":
		out.Instances, err = s.cloud.List(ctx)
	case path == "/delete":
		err = s.cloud.Delete(ctx, args.ProviderID)
	case path == "/notices":
		out.Notices, err = s.cloud.Notices(ctx)
	case path == "/acknowledge":
		err = s.cloud.Acknowledge(ctx, args.Notice)
	case path == "/inspect-class":
		out.Documents, err = s.cloud.InspectClass(ctx, nil)
	case path == "/inspect-instance":
		out.Documents, err = s.cloud.InspectInstance(ctx, args.ProviderID)
	default:
		err = fmt.Errorf("%s is not a call, or lacks its claim", path)
	}
	out.Image = s.cloud.Image()
	return out, err
}

func (s *server) resolve(ctx context.Context) (*catalog.Catalog, int, error) {
	resolution, err := s.cloud.Resolve(ctx, nil)
	if err != nil {
		return nil, 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.catalog != resolution.Catalog {
		s.catalog = resolution.Catalog
		s.version++
	}
	return s.catalog, s.version, nil
}

func (s *server) create(ctx context.Context, args arguments) (provider.Instance, error) {
	offers, _, err := s.resolve(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	req := provider.LaunchRequest{Claim: args.Claim, Attempt: args.Attempt}
	for _, want := range args.Choices {
		i := slices.IndexFunc(offers.InstanceTypes, func(t *catalog.InstanceType) bool { return t.Name == want.Type })
		if i < 0 {
			continue
		}
		for _, o := range offers.InstanceTypes[i].Offerings {
			if o.Zone == want.Zone && o.CapacityType == want.CapacityType {
				req.Choices = append(req.Choices, catalog.Choice{Type: offers.InstanceTypes[i], Offering: o})
			}
		}
	}
	return s.cloud.Create(ctx, req)
}

// Client is a provider.Provider, Notifier and Inspector whose cloud is in another process.
type Client struct {
	url   string
	local *fake.Cloud // answers the calls that must not block

	mu      sync.Mutex
	catalog *catalog.Catalog
	version int
	heard   bool // which image is current
}

// Dial returns a client of the Handler at url. It connects on its first call.
func Dial(url string) *Client { return &Client{url: url, local: fake.New(fake.Options{})} }

func (c *Client) call(ctx context.Context, path string, args arguments) (out results, err error) {
	body, err := json.Marshal(args)
	if err != nil {
		return out, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return out, fmt.Errorf("%s%s: %s", c.url, path, resp.Status)
	}
	switch err := json.NewDecoder(resp.Body).Decode(&out); {
	case err != nil:
		return out, fmt.Errorf("%s%s: %w", c.url, path, err)
	case out.NotFound:
		return out, provider.ErrNotFound
	case out.Error != "":
		out.Class.Err = errors.New(out.Error)
		return out, &out.Class
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.local.SetImage(out.Image)
	c.heard = true
	return out, nil
}

// NewClass returns nil: the cloud has no kind of node class.
func (c *Client) NewClass() v1.NodeClass { return nil }

// Resolve returns the catalogue, which is sent only when it has changed.
func (c *Client) Resolve(ctx context.Context, class v1.NodeClass) (provider.Resolution, error) {
	c.mu.Lock()
	version := c.version
	c.mu.Unlock()
	out, err := c.call(ctx, "/resolve", arguments{Version: version})
	if err != nil {
		return provider.Resolution{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if out.Catalog != nil && out.Version != c.version {
		c.catalog, c.version = out.Catalog, out.Version
	}
	return provider.Resolution{Class: class, Catalog: c.catalog}, nil
}

// Release does nothing, since nothing is made for a class.
func (c *Client) Release(context.Context, v1.NodeClass) error { return nil }

// Create launches an instance.
func (c *Client) Create(ctx context.Context, req provider.LaunchRequest) (provider.Instance, error) {
	args := arguments{Claim: req.Claim, Attempt: req.Attempt}
	for _, choice := range req.Choices {
		args.Choices = append(args.Choices, offer{choice.Type.Name, choice.Offering.Zone, choice.Offering.CapacityType})
	}
	out, err := c.call(ctx, PathCreate, args)
	return out.Instance, err
}

// Get returns an instance by id.
func (c *Client) Get(ctx context.Context, providerID string) (provider.Instance, error) {
	out, err := c.call(ctx, "/get", arguments{ProviderID: providerID})
	return out.Instance, err
}

// Find returns a claim's instance.
func (c *Client) Find(ctx context.Context, claim *v1.NodeClaim) (provider.Instance, error) {
	out, err := c.call(ctx, "/find", arguments{Claim: claim})
	return out.Instance, err
}

// List returns the owned instances.
func (c *Client) List(ctx context.Context) ([]provider.Instance, error) {
	out, err := c.call(ctx, "/list", arguments{})
	return out.Instances, err
}

// Delete starts an instance's shutdown.
func (c *Client) Delete(ctx context.Context, providerID string) error {
	_, err := c.call(ctx, "/delete", arguments{ProviderID: providerID})
	return err
}

// Drifted compares the claim's image with the one that the cloud last named.
func (c *Client) Drifted(claim *v1.NodeClaim, class v1.NodeClass, instance *provider.Instance) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.heard {
		return ""
	}
	return c.local.Drifted(claim, class, instance)
}

// RepairPolicies are those of any fake cloud.
func (c *Client) RepairPolicies() []provider.RepairPolicy { return c.local.RepairPolicies() }

// Notices waits a few seconds for notices.
func (c *Client) Notices(ctx context.Context) ([]provider.Notice, error) {
	out, err := c.call(ctx, "/notices", arguments{})
	return out.Notices, err
}

// Acknowledge removes a notice.
func (c *Client) Acknowledge(ctx context.Context, n provider.Notice) error {
	_, err := c.call(ctx, "/acknowledge", arguments{Notice: n})
	return err
}

// InspectClass returns the settings that the current faults have put wrong.
func (c *Client) InspectClass(ctx context.Context, _ v1.NodeClass) ([]provider.Document, error) {
	out, err := c.call(ctx, "/inspect-class", arguments{})
	return out.Documents, err
}

// InspectInstance returns a machine's console output.
func (c *Client) InspectInstance(ctx context.Context, providerID string) ([]provider.Document, error) {
	out, err := c.call(ctx, "/inspect-instance", arguments{ProviderID: providerID})
	return out.Documents, err
}
