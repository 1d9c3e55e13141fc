// Package fakecloud runs the fake cloud and its kubelets inside a test, so that they outlive a controller,
// need none of its rights, and can be inspected.
package fakecloud

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/provider/fake/kubelet"
	"github.com/joinery-sh/joinery/internal/provider/fake/remote"
	"github.com/joinery-sh/joinery/test/testbed"
)

// Cloud sells the built-in EC2 catalogue. Its nodes are Ready two seconds after their launch.
type Cloud struct {
	*fake.Cloud
	URL     string
	cluster *testbed.Cluster
}

// Start runs a cloud for a cluster until the test ends.
func Start(t testbed.T, c *testbed.Cluster) *Cloud {
	t.Helper()
	return StartBehind(t, c, func(api http.Handler) http.Handler { return api })
}

// StartBehind is Start with something between the controller and the cloud's API.
func StartBehind(t testbed.T, c *testbed.Cluster, between func(api http.Handler) http.Handler) *Cloud {
	t.Helper()
	cloud := fake.New(fake.Options{Catalog: ec2list.Catalog(nil, nil), Register: time.Second, Ready: time.Second})
	server := httptest.NewServer(between(remote.Handler(cloud)))
	t.Cleanup(server.Close)
	kubelets, err := kubelet.New(cloud, c.Config, slog.New(slog.DiscardHandler))
	testbed.Must(t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- kubelets.Start(t.Context()) }()
	t.Cleanup(func() { testbed.Must(t, <-stopped) })
	return &Cloud{cloud, server.URL, c}
}

// RunArgs are the arguments of a controller that uses the cloud and listens on no port.
func (c *Cloud) RunArgs() []string {
	return []string{"run", "--provider=fake", "--fake-cloud=" + c.URL, "--metrics-port=0", "--health-probe-port=0", "--log-format=text"}
}

// Empty fails while there is a Node, a NodeClaim or an instance.
func (c *Cloud) Empty(t testbed.T) error {
	var nodes corev1.NodeList
	var claims v1.NodeClaimList
	testbed.Must(t, c.cluster.Client.List(t.Context(), &nodes))
	testbed.Must(t, c.cluster.Client.List(t.Context(), &claims))
	if instances := len(c.Machines()); len(nodes.Items)+len(claims.Items)+instances > 0 {
		return fmt.Errorf("%d nodes, %d claims and %d instances are left", len(nodes.Items), len(claims.Items), instances)
	}
	return nil
}
