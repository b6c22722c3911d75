package keychain

import (
	"context"
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecrpublic"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// ecrPublicRegion is where the API of ECR Public runs, wherever its caller does.
const ecrPublicRegion = "us-east-1"

var (
	// ecrHosts captures the region, and has a domain for each of AWS's partitions.
	// The region is matched strictly because anyone can take other names under
	// these domains, such as those of S3 buckets.
	ecrHosts = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(?:-fips)?\.([a-z]{2,4}(?:-[a-z]+)+-\d+)\.(?:` +
		`amazonaws\.com|on\.aws|` +
		`amazonaws\.com\.cn|on\.amazonwebservices\.com\.cn|` +
		`amazonaws\.eu|` +
		`c2s\.ic\.gov|sc2s\.sgov\.gov|cloud\.adc-e\.uk|csp\.hci\.ic\.gov)$`)
	ecrPublicHosts = regexp.MustCompile(`^(?:public\.ecr\.aws|ecr-public\.aws\.com)$`)
)

// ecrLogin calls the API in the host's region. A FIPS or dual-stack host gets the
// same kind of API endpoint, unless the provider's AWS configuration names one.
func ecrLogin(ctx context.Context, client *http.Client, host string) (token, error) {
	cfg, err := awsConfig(ctx, client, ecrHosts.FindStringSubmatch(host)[1])
	if err != nil {
		return token{}, err
	}
	answer, err := ecr.NewFromConfig(cfg, func(o *ecr.Options) {
		if o.BaseEndpoint == nil && strings.Contains(host, "ecr-fips.") {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		if o.BaseEndpoint == nil && strings.Contains(host, ".dkr-ecr") {
			o.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
	}).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return token{}, awsFailure(err)
	}
	if len(answer.AuthorizationData) == 0 {
		return token{}, errNoToken
	}
	return ecrToken(answer.AuthorizationData[0].AuthorizationToken, answer.AuthorizationData[0].ExpiresAt)
}

// ecrPublicLogin logs in to ECR Public, which limits anonymous pulls more tightly.
func ecrPublicLogin(ctx context.Context, client *http.Client, _ string) (token, error) {
	cfg, err := awsConfig(ctx, client, ecrPublicRegion)
	if err != nil {
		return token{}, err
	}
	answer, err := ecrpublic.NewFromConfig(cfg).GetAuthorizationToken(ctx, &ecrpublic.GetAuthorizationTokenInput{})
	if err != nil {
		return token{}, awsFailure(err)
	}
	if answer.AuthorizationData == nil {
		return token{}, errNoToken
	}
	return ecrToken(answer.AuthorizationData.AuthorizationToken, answer.AuthorizationData.ExpiresAt)
}

// awsConfig loads the SDK's default configuration, and checks that it has credentials.
func awsConfig(ctx context.Context, client *http.Client, region string) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
	if err != nil {
		return aws.Config{}, errors.New("its AWS configuration is not valid")
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return aws.Config{}, errors.New("it has no working AWS credentials")
	}
	// The Release's own backoff retries a failed login.
	cfg.HTTPClient, cfg.RetryMaxAttempts = client, 1
	return cfg, nil
}

func awsFailure(err error) error {
	var response *smithyhttp.ResponseError
	if errors.As(err, &response) && response.HTTPStatusCode() != 0 {
		return statusError(response.HTTPStatusCode())
	}
	return errUnreachable
}

// ecrToken decodes the base64 of "user:password".
func ecrToken(encoded *string, expires *time.Time) (token, error) {
	decoded, err := base64.StdEncoding.DecodeString(aws.ToString(encoded))
	username, password, ok := strings.Cut(string(decoded), ":")
	if err != nil || !ok {
		return token{}, errNoToken
	}
	return token{auth.Credential{Username: username, Password: password}, aws.ToTime(expires)}, nil
}
