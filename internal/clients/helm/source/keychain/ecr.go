package keychain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// The region is matched strictly because other names under amazonaws.com, such
// as those of S3 buckets, are anyone's to take.
var ecrHosts = regexp.MustCompile(`^\d{12}\.(?:` +
	`dkr\.ecr(-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com(\.cn)?|` +
	`dkr-ecr(-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.on\.aws)$`)

// ecrEndpoint returns the region of an ECR host, and the URL of the API there.
func ecrEndpoint(host string) (region, endpoint string) {
	m := ecrHosts.FindStringSubmatch(host)
	switch fips, region, china := m[1], m[2], m[3]; {
	case region == "": // dual stack
		return m[5], "https://ecr" + m[4] + "." + m[5] + ".api.aws"
	case fips != "":
		return region, "https://ecr-fips." + region + ".amazonaws.com"
	default:
		return region, "https://api.ecr." + region + ".amazonaws.com" + china
	}
}

// ecrLogin signs its one call itself, which spares the binary the whole ECR client.
func ecrLogin(ctx context.Context, client *http.Client, host string) (token, error) {
	region, endpoint := ecrEndpoint(host)
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
	if err != nil {
		return token{}, errors.New("its AWS configuration is not valid")
	}
	identity, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return token{}, errors.New("it has no working AWS credentials")
	}

	const body = "{}"
	endpoint = cmp.Or(os.Getenv("AWS_ENDPOINT_URL_ECR"), aws.ToString(cfg.BaseEndpoint), endpoint)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(body))
	if err != nil {
		return token{}, errors.New("its AWS endpoint is not a valid URL")
	}
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	req.Header.Set("X-Amz-Target", "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken")
	bodyHash := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	if err := signer.NewSigner().SignHTTP(ctx, identity, req, bodyHash, "ecr", region, time.Now()); err != nil {
		return token{}, errors.Wrap(err, "cannot sign the request")
	}

	answer, err := exchange[struct {
		Data []struct {
			Token     []byte  `json:"authorizationToken"`
			ExpiresAt float64 `json:"expiresAt"`
		} `json:"authorizationData"`
	}](client, req)
	if err != nil {
		return token{}, err
	}
	for _, d := range answer.Data {
		if username, password, ok := strings.Cut(string(d.Token), ":"); ok {
			return token{auth.Credential{Username: username, Password: password}, time.Unix(int64(d.ExpiresAt), 0)}, nil
		}
	}
	return token{}, errNoToken
}
