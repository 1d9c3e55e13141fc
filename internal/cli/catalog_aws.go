package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/provider/aws"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2type"
)

// awsCatalog asks AWS what an account can buy today. class and zones may be nil.
func awsCatalog(cmd *cobra.Command, account aws.Account, class *awsv1.EC2NodeClass, zones []string) (*catalog.Catalog, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), inspectionLimit)
	defer cancel()
	clients, err := aws.Connect(ctx, account)
	if err != nil {
		return nil, err
	}
	untimed := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{ReplaceAttr: untimed}))
	return aws.New(clients, nil, aws.Options{VMMemoryOverhead: ec2type.DefaultVMMemoryOverhead, Log: log}).Catalog(ctx, class, zones)
}
