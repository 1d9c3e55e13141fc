package userdata

import (
	"strings"
	"testing"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
)

func TestAliasesThatStandForTooMuchAreRefused(t *testing.T) {
	aliases := "big: &a " + strings.Repeat("x", 5000) + "\nmore: [" + strings.Repeat("*a,", 2000) + "]\n"
	_, talos := Talos([]byte(worker+aliases), &awsv1.EC2NodeClassSpec{}, testNode)
	_, al2023 := EC2(&awsv1.EC2NodeClassSpec{AMIFamily: "AL2023", UserData: "apiVersion: node.eks.aws/v1alpha1\n" + aliases}, testCluster, testNode)
	for _, err := range []error{talos, al2023} {
		if err == nil || !strings.Contains(err.Error(), "its aliases expand to more than") {
			t.Errorf("got %v", err)
		}
	}
}
