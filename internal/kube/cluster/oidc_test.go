package cluster

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

func idToken(subject string, lifetime time.Duration) string {
	claims := jwt.RegisteredClaims{Subject: subject, ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime))}
	return must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("key")))
}

func oidcUser(issuer, fields string) string {
	return fmt.Sprintf("auth-provider: {name: oidc, config: {idp-issuer-url: %q, client-id: kubernetes, %s}}", issuer, fields)
}

func TestOIDCUsersOfOneClusterKeepTheirOwnTokens(t *testing.T) {
	server, p := serve(t, echoAuthorization), newPool(t, Policy{})
	held := map[string]*Connection{}
	for _, subject := range []string{"one", "other"} {
		token := idToken(subject, time.Hour)
		held[token] = connect(t, p, kubeconfig(server, oidcUser("https://127.0.0.1:1", "id-token: "+token)))
		for token, c := range held {
			expectToken(t, c, token, "the same cluster, issuer and client")
		}
	}
	expectToken(t, connect(t, p, kubeconfig(server, "token: t, "+oidcUser("https://127.0.0.1:1", ""))), "t", "a token wins, as for kubectl")
}

func TestOIDCRefresh(t *testing.T) {
	// The issuer takes each refresh token once. Its first ID token is already
	// due to be replaced.
	tokens := []string{idToken("first", 5*time.Second), idToken("second", time.Hour)}
	var issued atomic.Int32
	issuer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, clientSecret, _ := r.BasicAuth()
		switch n := issued.Load(); {
		case r.URL.Path == "/.well-known/openid-configuration":
			_, _ = fmt.Fprintf(w, `{"token_endpoint":"https://%s/token"}`, r.Host)
		case clientSecret == password && r.PostFormValue("refresh_token") == fmt.Sprint("refresh-", n) && int(n) < len(tokens):
			_, _ = fmt.Fprintf(w, `{"access_token":"unused","id_token":%q,"refresh_token":"refresh-%d"}`, tokens[n], issued.Add(1))
		default:
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_grant","error_description":%q}`, password)
		}
	}))
	t.Cleanup(issuer.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	caData, expired := "idp-certificate-authority-data: "+base64.StdEncoding.EncodeToString(ca), "id-token: "+idToken("expired", -time.Hour)
	server, p := serve(t, echoAuthorization), newPool(t, Policy{})
	with := func(fields ...string) string {
		return kubeconfig(server, oidcUser(issuer.URL+"/", strings.Join(append(fields, "client-secret: "+password), ", ")))
	}

	data := with(caData, expired, "refresh-token: refresh-0")
	first := connect(t, p, data)
	expectToken(t, first, tokens[0], "an expired token is replaced")
	first.Release()
	p.closeIdle(time.Now())
	expectToken(t, connect(t, p, data), tokens[1], "the new refresh token outlives its connection")
	expectToken(t, must(p.Connect(t.Context(), secretSpec, "", "deployer", secret(data, ""))), tokens[1], "service accounts share the login")

	for hint, data := range map[string]string{
		"invalid_grant": with("idp-certificate-authority: "+writeFile(t, string(ca)), "refresh-token: revoked"),
		"refresh-token": with(caData, expired),
	} {
		if _, err := get(t.Context(), connect(t, p, data)); err == nil || !strings.Contains(err.Error(), hint) || strings.Contains(err.Error(), password) {
			t.Errorf("want an error that mentions %s and shows no credentials, got %v", hint, err)
		}
	}
}
