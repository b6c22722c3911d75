package identity

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/pkg/errors"
)

const (
	upboundTokenURL = "https://auth.upbound.io/apis/tokenexchange.upbound.io/v1alpha1/orgscopedtokens"
	nebiusTokenURL  = "https://auth.eu.nebius.com/oauth2/token/exchange"

	tokenTypePrefix = "urn:ietf:params:oauth:token-type:"
	maxAnswerBytes  = 1 << 20
)

// newUpbound trades a robot's or user's token for one of the organization
// named by the kubeconfig's "up organization token" plugin.
func newUpbound(c Config) (Login, error) {
	if c.Credentials == nil {
		return Login{}, errNeedsCredentials
	}
	var org string
	if args := c.Exec.Args; len(args) > 2 && args[1] == "token" && !strings.HasPrefix(args[2], "-") {
		org = args[2]
	}
	for _, env := range c.Exec.Env {
		if env.Name == "ORGANIZATION" {
			org = env.Value
		}
	}
	if org == "" {
		return Login{}, errors.New(`the kubeconfig's exec must name the organization, in "up organization token NAME" or the variable ORGANIZATION`)
	}
	return Login{fetch: func(ctx context.Context) (token, error) {
		return exchange(ctx, c.Client, upboundTokenURL, string(c.Credentials), url.Values{
			"audience":           {"upbound:spaces:api", "upbound:spaces:controlplanes"},
			"scope":              {"upbound:org:" + org},
			"subject_token":      {string(c.Credentials)},
			"subject_token_type": {tokenTypePrefix + "id_token"},
		})
	}}, nil
}

// newNebius trades a JWT signed with a service account's key for an IAM token.
func newNebius(c Config) (Login, error) {
	var account struct {
		ID         string `json:"account_id"`
		KeyID      string `json:"public_key_id"`
		PrivateKey string `json:"private_key"`
	}
	if err := c.decode(&account); err != nil {
		return Login{}, err
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(account.PrivateKey))
	if err != nil || account.ID == "" || account.KeyID == "" {
		return Login{}, errors.New("the credentials need account_id, public_key_id and private_key, an RSA key in PEM")
	}
	return Login{fetch: func(ctx context.Context) (token, error) {
		now := time.Now()
		assertion := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
			Issuer:    account.ID,
			Subject:   account.ID,
			IssuedAt:  jwt.NewNumericDate(now),
			ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
		})
		assertion.Header["kid"] = account.KeyID
		signed, err := assertion.SignedString(key)
		if err != nil {
			return token{}, errors.Wrap(err, "cannot sign with private_key")
		}
		return exchange(ctx, c.Client, nebiusTokenURL, "", url.Values{
			"requested_token_type": {tokenTypePrefix + "access_token"},
			"subject_token":        {signed},
			"subject_token_type":   {tokenTypePrefix + "jwt"},
		})
	}}, nil
}

// exchange makes a token exchange (RFC 8693), with an optional bearer token.
func exchange(ctx context.Context, client *http.Client, endpoint, bearer string, form url.Values) (token, error) {
	form.Set("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange")
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return token{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if bearer != "" {
		req.Header.Set("Authorization", "Bearer "+bearer)
	}
	resp, err := client.Do(req)
	if err != nil {
		return token{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return token{}, errors.Wrap(err, "cannot read the token endpoint's answer")
	}
	if resp.StatusCode/100 != 2 {
		return token{}, refusal(resp.StatusCode, oauthCode(body))
	}
	var answer struct {
		AccessToken string `json:"access_token"`
		ExpiresIn   int64  `json:"expires_in"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.AccessToken == "" {
		return token{}, errors.New("the token endpoint's answer has no token")
	}
	t := token{value: answer.AccessToken}
	if answer.ExpiresIn > 0 {
		t.expiry = time.Now().Add(time.Duration(answer.ExpiresIn) * time.Second)
	}
	return t, nil
}

var oauthError = regexp.MustCompile(`"error"\s*:\s*"([a-z_]{1,40})"`)

// oauthCode returns the code in an OAuth error, such as invalid_grant.
func oauthCode(body []byte) string {
	if m := oauthError.FindSubmatch(body); m != nil {
		return string(m[1])
	}
	return ""
}
