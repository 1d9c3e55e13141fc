package cli

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/provider/aws"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/internal/report"
)

func newCatalogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "catalog [PATTERN...]",
		Short: "List instance types and prices, or export them for --catalog",
		Example: `  joinery catalog 'm7*.xlarge' c7g
  joinery catalog -l 'kubernetes.io/arch=arm64,karpenter.k8s.aws/instance-cpu>31'
  joinery catalog -f nodeclass.yaml -o json > catalog.json
  joinery catalog --provider aws --region eu-west-1   # today's types and prices, spot too
  joinery catalog --provider azure -o json > azure.json   # what the AKS cluster can launch`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var files []string
	addFilesFlag(cmd, &files, "Manifest of the node class whose kubelet and disk settings apply")
	selector := cmd.Flags().StringP("selector", "l", "", "Keep the offerings whose node labels match, as in kubectl")
	prices, output := addPriceFlags(cmd), addOutputFlag(cmd, "json")
	cloud := addOneOfFlag(cmd, "provider", "", "Ask this cloud, read-only, with your own credentials", noProvider, "aws", "azure")
	var aks azureReader
	aks.add(cmd)
	var account aws.Account
	addAWSAccountFlags(cmd, &account, "that of the profile")
	cmd.MarkFlagsMutuallyExclusive("catalog", "filename")
	cmd.MarkFlagsMutuallyExclusive("catalog", "provider")
	cmd.RunE = func(cmd *cobra.Command, patterns []string) error {
		if *cloud != "aws" && account != (aws.Account{}) {
			return errors.New("--region and --profile need --provider aws; the built-in prices are those of " + ec2list.Embedded().Region)
		}
		var whole *catalog.Catalog
		var err error
		switch {
		case *cloud != "azure" && aks.cluster != "":
			err = errors.New("--aks-cluster needs --provider azure")
		case prices.file != "":
			whole, err = manifest.ReadCatalog(prices.file)
		case *cloud == "azure":
			whole, err = aks.catalog(cmd, files)
		default:
			whole, err = ec2Catalog(cmd, files, prices, *cloud == "aws", account)
		}
		if err != nil {
			return err
		}
		chosen, err := filterCatalog(whole, patterns, *selector)
		if err != nil {
			return err
		}
		if *output == "json" {
			return report.JSON(cmd.OutOrStdout(), chosen)
		}
		return stdout(cmd).Catalog(chosen)
	}
	return cmd
}

// ec2Catalog returns the built-in list, or else what AWS answers, as the class in the manifests would see it.
func ec2Catalog(cmd *cobra.Command, manifests []string, prices *priceSource, ask bool, account aws.Account) (*catalog.Catalog, error) {
	class, err := readClass[awsv1.EC2NodeClass](cmd, manifests, awsv1.Kind)
	if err != nil {
		return nil, err
	}
	zones := prices.zonesOf(class, &cluster.Snapshot{})
	if ask {
		return awsCatalog(cmd, account, class, zones)
	}
	return ec2list.Catalog(class, zones), nil
}

// readClass returns the one class of a kind in the manifests, or nil if there are no manifests.
func readClass[T any](cmd *cobra.Command, manifests []string, kind string) (*T, error) {
	set, err := manifest.Read(manifests, manifest.Options{Stdin: cmd.InOrStdin()})
	if err != nil {
		return nil, err
	}
	if printProblems(cmd, set.Problems); set.Invalid() {
		return nil, errProblem
	}
	var class *T
	found := 0
	for _, obj := range set.Objects {
		if c, ok := any(obj).(*T); ok {
			class, found = c, found+1
		}
	}
	if len(manifests) > 0 && found != 1 {
		return nil, fmt.Errorf("the files must hold one %s, and hold %d", kind, found)
	}
	return class, nil
}

// filterCatalog keeps the types whose name or family matches any pattern, with their offerings that match the selector.
func filterCatalog(whole *catalog.Catalog, patterns []string, selectorText string) (*catalog.Catalog, error) {
	selector, err := labels.Parse(selectorText)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	chosen, names := *whole, []string{}
	chosen.InstanceTypes = nil
	for _, t := range whole.InstanceTypes {
		names = append(names, t.Name)
		named := len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(t.Name)) // a malformed one matches nothing
			return matches || strings.EqualFold(pattern, t.Family)
		})
		if !named {
			continue
		}
		kept := *t
		kept.Offerings = slices.DeleteFunc(slices.Clone(t.Offerings), func(o catalog.Offering) bool {
			return !selector.Matches(labels.Set(catalog.Choice{Type: t, Offering: o}.Labels()))
		})
		if len(kept.Offerings) > 0 {
			chosen.InstanceTypes = append(chosen.InstanceTypes, &kept)
		}
	}
	if len(chosen.InstanceTypes) > 0 {
		return &chosen, nil
	}
	for _, pattern := range patterns {
		if meant, ok := english.Nearest(pattern, slices.Values(names)); ok && meant != pattern {
			return nil, fmt.Errorf("no instance type matches; did you mean %s?", meant)
		}
	}
	return nil, errors.New("no instance type matches")
}
