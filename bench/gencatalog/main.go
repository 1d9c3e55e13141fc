// Gencatalog writes the list of EC2 instance types that Joinery embeds. The facts are those that moto
// serves for DescribeInstanceTypes; the prices, bandwidths and branch interfaces are from the tables that
// karpenter-provider-aws exports. It needs moto_server on PATH, and calls nothing but loopback.
//
// usage: make catalog
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/aws/karpenter-provider-aws/pkg/providers/pricing"

	provider "github.com/joinery-sh/joinery/internal/provider/aws"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
)

const (
	region = "us-east-1"
	module = "github.com/aws/karpenter-provider-aws"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gencatalog FILE")
	}
	if err := generate(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(ctx context.Context, file string) error {
	version, date, err := priceTable()
	if err != nil {
		return err
	}
	infos, err := describeInstanceTypes(ctx)
	if err != nil {
		return err
	}
	list := ec2list.List{
		Origin: fmt.Sprintf("DescribeInstanceTypes as recorded by moto; prices, bandwidths and branch interfaces "+
			"from the tables of %s %s. Both are Apache-2.0.", module, version),
		Region: region,
		Date:   date,
	}
	for _, info := range infos {
		facts := provider.Facts(info)
		price := pricing.InitialOnDemandPricesAWS[region][info.InstanceType]
		if facts.Arch == "" || price == 0 {
			continue
		}
		facts.NetworkMbps = int(instancetype.InstanceTypeBandwidthMegabits[facts.Name])
		if limits := instancetype.Limits[facts.Name]; limits != nil && limits.IsTrunkingCompatible {
			facts.PodENIs = limits.BranchInterface
		}
		list.Types = append(list.Types, ec2list.Type{Facts: facts, Price: price})
	}
	slices.SortFunc(list.Types, func(a, b ec2list.Type) int { return strings.Compare(a.Name, b.Name) })

	text, err := json.Marshal(list)
	if err != nil {
		return err
	}
	for _, before := range []string{`[`, `},`} { // one type to a line, for the sake of diffs
		text = regexp.MustCompile(`(`+regexp.QuoteMeta(before)+`)(\{"name":"[^"]*","arch")`).ReplaceAll(text, []byte("$1\n$2"))
	}
	log.Printf("%d of %d types have a price of %s", len(list.Types), len(infos), date)
	return os.WriteFile(file, append(text, '\n'), 0o644)
}

// priceTable returns the version of the module, and the day on which its prices were read.
func priceTable() (version, date string, err error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Version}} {{.Dir}}", module).Output()
	if err != nil {
		return "", "", fmt.Errorf("finding %s: %w", module, err)
	}
	version, dir, _ := strings.Cut(string(bytes.TrimSpace(out)), " ")
	source, err := os.ReadFile(filepath.Join(dir, "pkg/providers/pricing/zz_generated.pricing_aws.go"))
	if err != nil {
		return "", "", err
	}
	match := regexp.MustCompile(`generated at (\d{4}-\d\d-\d\d)`).FindSubmatch(source)
	if match == nil {
		return "", "", errors.New("the price table has no date")
	}
	return version, string(match[1]), nil
}

func describeInstanceTypes(ctx context.Context) ([]ec2types.InstanceTypeInfo, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	listener.Close()
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	ctx, stop := context.WithTimeout(ctx, 3*time.Minute)
	defer stop()
	moto := exec.CommandContext(ctx, "moto_server", "--host", host, "--port", port)
	if err := moto.Start(); err != nil {
		return nil, err
	}
	defer func() {
		stop()
		_ = moto.Wait() // it was killed
	}()

	client := ec2.New(ec2.Options{
		Region:           region,
		BaseEndpoint:     new("http://" + listener.Addr().String()),
		RetryMaxAttempts: 12, // while moto starts
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
		}),
	})
	var infos []ec2types.InstanceTypeInfo
	for pages := ec2.NewDescribeInstanceTypesPaginator(client, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		infos = append(infos, page.InstanceTypes...)
	}
	return infos, nil
}
