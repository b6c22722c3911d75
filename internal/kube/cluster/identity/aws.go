package identity

import (
	"cmp"
	"context"
	"encoding/base64"
	"path"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
)

// eksTokenLifetime is how long EKS accepts a token, whatever its X-Amz-Expires says.
const eksTokenLifetime = 15 * time.Minute

// eksName matches the names that EKS allows a cluster.
var eksName = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z_-]*$`)

// newAWS logs in to EKS with the SDK's default credentials, which cover IAM
// roles for service accounts and Pod Identity.
func newAWS(c Config) (Login, error) {
	if c.Credentials != nil {
		return Login{}, errors.New("only source InjectedIdentity is supported for this type")
	}
	name, region := eksCluster(c)
	if name == "" {
		return Login{}, errors.New("it needs a kubeconfig whose cluster has the name or ARN of the EKS cluster")
	}
	return Login{fetch: func(ctx context.Context) (token, error) {
		return eksToken(ctx, name, cmp.Or(region, "us-east-1"), c.Roles)
	}}, nil
}

// eksCluster returns the cluster's name, and its region if the kubeconfig has it.
// It reads the exec plugin's arguments only if the kubeconfig's cluster name is not
// a valid EKS name, like eksctl's prod.eu-west-1.eksctl.io. The upstream provider
// ignores those arguments, so a kubeconfig that works there may have stale ones.
func eksCluster(c Config) (name, region string) {
	if parsed, err := arn.Parse(c.Cluster); err == nil {
		return path.Base(parsed.Resource), parsed.Region
	}
	args := c.Exec.Args
	name = cmp.Or(flagValue(args, "--cluster-name"), flagValue(args, "--cluster-id"), flagValue(args, "-i"), c.Cluster)
	if name == c.Cluster || eksName.MatchString(c.Cluster) {
		return c.Cluster, ""
	}
	return name, flagValue(args, "--region")
}

// eksToken signs a GetCallerIdentity request, which EKS sends to learn who we are.
func eksToken(ctx context.Context, cluster, defaultRegion string, roles []common.AssumeRole) (token, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(defaultRegion))
	if err != nil {
		return token{}, errors.Wrap(err, "cannot load the AWS configuration")
	}
	creds, err := cfg.Credentials.Retrieve(ctx)
	if refused := smithy.APIError(nil); errors.As(err, &refused) {
		return token{}, errors.Errorf("AWS refused the provider's identity (%s)", refused.ErrorCode())
	}
	if err != nil {
		return token{}, errors.Wrap(err, "cannot get AWS credentials")
	}
	for i, role := range roles {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = "provider-helm", time.Hour
			if role.ExternalID != "" {
				o.ExternalID = &role.ExternalID
			}
		}))
		creds, err = cfg.Credentials.Retrieve(ctx)
		if refused := smithy.APIError(nil); errors.As(err, &refused) {
			return token{}, errors.Errorf("AWS refused identity.aws.assumeRoleChain[%d] (%s): check the trust policy of %s, and externalID", i, refused.ErrorCode(), role.RoleARN)
		}
		if err != nil {
			return token{}, errors.Wrapf(err, "cannot assume identity.aws.assumeRoleChain[%d]", i)
		}
	}
	expiry := time.Now().Add(eksTokenLifetime)
	if creds.CanExpire && creds.Expires.Before(expiry) {
		expiry = creds.Expires
	}
	client := sts.NewFromConfig(cfg, sts.WithAPIOptions(
		smithyhttp.SetHeaderValue("X-K8s-Aws-Id", cluster),
		smithyhttp.SetHeaderValue("X-Amz-Expires", "60"),
	))
	signed, err := sts.NewPresignClient(client).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return token{}, errors.Wrap(err, "cannot sign an EKS token")
	}
	return token{value: "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL)), expiry: expiry}, nil
}
