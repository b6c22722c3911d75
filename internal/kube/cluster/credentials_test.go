package cluster

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/apis/common"
)

const (
	password = "hunter2-hunter2"
	nowhere  = `server: "https://127.0.0.1:1"`
)

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTenancy(t *testing.T) {
	const (
		safe = iota
		unsafe
		ownIdentity
	)
	plain := kubeconfig(nowhere, "token: t")
	file := writeFile(t, plain)
	t.Setenv("TARGET_KUBECONFIG", plain)
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", file)
	injected := common.ProviderCredentials{Source: xpv2.CredentialsSourceInjectedIdentity}
	environment := common.ProviderCredentials{Source: xpv2.CredentialsSourceEnvironment, CommonCredentialSelectors: xpv2.CommonCredentialSelectors{Env: &xpv2.EnvSelector{Name: "TARGET_KUBECONFIG"}}}
	filesystem := common.ProviderCredentials{Source: xpv2.CredentialsSourceFilesystem, CommonCredentialSelectors: xpv2.CommonCredentialSelectors{Fs: &xpv2.FsSelector{Path: writeFile(t, "ya29.token")}}}
	kubeconfigFile := filesystem
	kubeconfigFile.Fs = &xpv2.FsSelector{Path: file}
	with := func(kind common.IdentityType, c common.ProviderCredentials) common.ProviderConfigSpec {
		return common.ProviderConfigSpec{Credentials: secretSpec.Credentials, Identity: &common.Identity{Type: kind, ProviderCredentials: c}}
	}
	google, principal, workload := with(common.IdentityGoogle, fromSecret("identity")), with(common.IdentityAzureServicePrincipal, fromSecret("identity")), with(common.IdentityAzureWorkload, fromSecret("identity"))
	exec := kubeconfig(nowhere, "exec: {apiVersion: client.authentication.k8s.io/v1, command: never-run, interactiveMode: Never}")

	policies := []struct {
		policy  Policy
		classes int
	}{
		{Policy{}, safe},
		{Policy{TrustedNamespaces: []string{"crossplane-system", "tea", "team-*"}}, safe},
		{Policy{TrustedNamespaces: []string{"other", "team"}}, ownIdentity},
		{Policy{TrustedNamespaces: []string{"*"}, MultiTenant: true}, safe},
		{Policy{AllowUnsafeNamespacedCredentials: true}, unsafe},
		{Policy{TrustedNamespaces: []string{"te*"}, AllowUnsafeNamespacedCredentials: true}, unsafe | ownIdentity},
	}

	for name, tc := range map[string]struct {
		spec  common.ProviderConfigSpec
		read  SecretReader
		class int
	}{
		"token":                     {secretSpec, secret(plain, ""), safe},
		"exec":                      {secretSpec, secret(exec, ""), unsafe},
		"auth-provider":             {secretSpec, secret(kubeconfig(nowhere, "auth-provider: {name: oidc}"), ""), unsafe},
		"tokenFile":                 {secretSpec, secret(kubeconfig(nowhere, "tokenFile: "+file), ""), unsafe},
		"client-certificate":        {secretSpec, secret(kubeconfig(nowhere, "client-certificate: "+file), ""), unsafe},
		"client-key":                {secretSpec, secret(kubeconfig(nowhere, "client-key: "+file), ""), unsafe},
		"certificate-authority":     {secretSpec, secret(kubeconfig(nowhere+", certificate-authority: "+file, ""), ""), unsafe},
		"Environment":               {common.ProviderConfigSpec{Credentials: environment}, nil, unsafe},
		"Filesystem":                {common.ProviderConfigSpec{Credentials: kubeconfigFile}, nil, unsafe},
		"identity from Environment": {with(common.IdentityGoogle, environment), secret(plain, ""), unsafe},
		"identity from Filesystem":  {with(common.IdentityGoogle, filesystem), secret(plain, ""), unsafe},
		"exec that is replaced":     {google, secret(exec, "ya29.token"), safe},
		"Google key":                {google, secret(plain, `{"type":"service_account","token_uri":"https://oauth2.googleapis.com/token"}`), safe},
		"Google token_uri":          {google, secret(plain, `{"type":"service_account","TOKEN_URI":"https://127.0.0.1:1"}`), unsafe},
		"Google external_account":   {google, secret(plain, `{"type":"external_account"}`), unsafe},
		"Google impersonation":      {google, secret(plain, `{"type":"impersonated_service_account"}`), unsafe},
		"Azure secret":              {principal, secret(exec, `{"tenantId":"t","clientId":"c","clientSecret":"s"}`), safe},
		"Azure certificate file":    {principal, secret(exec, `{"tenantId":"t","clientId":"c","clientCertificate":"/key.pfx"}`), unsafe},
		"Azure authorityHost":       {principal, secret(exec, `{"tenantId":"t","clientId":"c","clientSecret":"s","authorityHost":"https://127.0.0.1:1"}`), unsafe},
		"InjectedIdentity":          {common.ProviderConfigSpec{Credentials: injected}, nil, ownIdentity},
		"Google workload":           {with(common.IdentityGoogle, injected), secret(plain, ""), ownIdentity},
		"AWS workload":              {with(common.IdentityAWS, injected), secret(plain, ""), ownIdentity},
		"Azure workload":            {workload, secret(exec, fmt.Sprintf(`{"federatedTokenFile":%q}`, file)), ownIdentity},
		"Azure federatedTokenFile":  {workload, secret(exec, `{"federatedTokenFile":"/other"}`), unsafe | ownIdentity},
	} {
		t.Run(name, func(t *testing.T) {
			for _, admitted := range policies {
				policy := admitted.policy
				p := newPool(t, policy)
				p.own = &rest.Config{Host: "https://127.0.0.1:1"}
				// The trusted connection is pooled first, and must not be handed on.
				trusted, trustedErr := p.Connect(t.Context(), tc.spec, "", "", tc.read)
				tenant, tenantErr := p.Connect(t.Context(), tc.spec, "team", "", tc.read)
				want := tc.class&^admitted.classes != 0
				if refusedByPolicy(trustedErr) || refusedByPolicy(tenantErr) != want {
					t.Errorf("%+v: want the namespace refused: %t; got %v, and cluster-scoped %v", policy, want, tenantErr, trustedErr)
				}
				if tc.class == safe && tenantErr != nil {
					t.Errorf("%+v: %v", policy, tenantErr)
				}
				if tenant != nil && tenant == trusted && !policy.AllowUnsafeNamespacedCredentials {
					t.Errorf("%+v: the namespace got the trusted connection", policy)
				}
			}
		})
	}
}

var policyFlag = regexp.MustCompile(`--(allow-unsafe-namespaced-credentials|multi-tenant|trusted-namespaces)`)

// refusedByPolicy reports whether err names a flag as its cause or remedy.
func refusedByPolicy(err error) bool {
	return err != nil && policyFlag.MatchString(err.Error())
}

func TestSecretNamespace(t *testing.T) {
	spec := common.ProviderConfigSpec{Credentials: secretSpec.Credentials, Identity: &common.Identity{Type: common.IdentityGoogle, ProviderCredentials: fromSecret("identity")}}
	for own, want := range map[string][]string{"": {"system", "system"}, "team": {"team", "team"}} {
		var got []string
		must(newPool(t, Policy{AllowUnsafeNamespacedCredentials: true}).Connect(t.Context(), spec, own, "", func(ctx context.Context, namespace, name string) (map[string][]byte, error) {
			got = append(got, namespace)
			return secret(kubeconfig(nowhere, ""), "ya29.token")(ctx, namespace, name)
		}))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("namespaces read for a config in %q (-want +got):\n%s", own, diff)
		}
	}
}

func TestMissingCredentials(t *testing.T) {
	for name, c := range map[string]common.ProviderCredentials{
		"None":         {Source: xpv2.CredentialsSourceNone},
		"no secretRef": {Source: xpv2.CredentialsSourceSecret},
		"no env":       {Source: xpv2.CredentialsSourceEnvironment},
		"no fs":        {Source: xpv2.CredentialsSourceFilesystem},
		"missing key":  fromSecret("other"),
		"empty key":    fromSecret("identity"),
	} {
		p := newPool(t, Policy{})
		p.own = &rest.Config{Host: "https://127.0.0.1:1"}
		for _, spec := range []common.ProviderConfigSpec{
			{Credentials: c},
			{Credentials: secretSpec.Credentials, Identity: &common.Identity{Type: common.IdentityGoogle, ProviderCredentials: c}},
		} {
			if _, err := p.Connect(t.Context(), spec, "", "", secret(kubeconfig(nowhere, ""), "")); err == nil {
				t.Errorf("%s: fell back to the provider's own identity", name)
			}
		}
	}
}

func TestKubeconfig(t *testing.T) {
	server := serve(t, echoAuthorization)
	clean := kubeconfig(server, "token: t")
	plugin := `{\"apiVersion\":\"client.authentication.k8s.io/v1\",\"kind\":\"ExecCredential\",\"status\":{\"token\":\"t\"}}`
	for name, data := range map[string]string{
		"clean":                    clean,
		"saved on Windows":         "\uFEFF# mine\r\n---\r\n" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"one context, not current": strings.Replace(clean, "current-context: main", "", 1),
		"server with no scheme":    strings.Replace(clean, "https://", "", 1),
		"token with a newline":     kubeconfig(server, `token: "t\n"`),
		"token file":               kubeconfig(server, "tokenFile: "+writeFile(t, "t")),
		"plugin":                   kubeconfig(server, `exec: {apiVersion: client.authentication.k8s.io/v1, command: echo, args: ["`+plugin+`"], interactiveMode: IfAvailable}`),
	} {
		if got, err := get(t.Context(), connect(t, newPool(t, Policy{}), data)); got != "Bearer t" {
			t.Errorf("%s: the server got %q (error: %v)", name, got, err)
		}
	}
}

func TestIdentityReplacesUser(t *testing.T) {
	server := serve(t, echoAuthorization)
	spec := common.ProviderConfigSpec{Credentials: secretSpec.Credentials, Identity: &common.Identity{Type: common.IdentityGoogle, ProviderCredentials: fromSecret("identity")}}
	marker := filepath.Join(t.TempDir(), "ran")
	p := newPool(t, Policy{})
	for i, data := range []string{
		strings.Split(kubeconfig(server, ""), "users:")[0],
		kubeconfig(server, "token: stale"),
		kubeconfig(server, "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: touch, args: ["+marker+"]}"),
	} {
		for _, token := range []string{"first", "\uFEFFrotated\r\n"} {
			if got, err := get(t.Context(), must(p.Connect(t.Context(), spec, "team", "", secret(data, token)))); got != "Bearer "+strings.Trim(token, "\uFEFF\r\n") {
				t.Errorf("kubeconfig %d: the server got %q (error: %v), want %s", i, got, err, token)
			}
		}
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("the plugin ran")
	}
}

func TestProxyURL(t *testing.T) {
	proxy := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.Host) })
	c := connect(t, newPool(t, Policy{}), kubeconfig(fmt.Sprintf(`server: "http://127.0.0.1:1", proxy-url: %q`, proxy), ""))
	if got, err := get(t.Context(), c); got != "127.0.0.1:1" {
		t.Errorf("the proxy was asked for %q (error: %v)", got, err)
	}
}

var badKubeconfigs = map[string]string{
	"not YAML":          "users:\n\t- " + password,
	"one word":          password,
	"unknown anchor":    "a: *" + password,
	"wrong kind":        "apiVersion: v1\nkind: " + password,
	"wrong type":        kubeconfig(nowhere, "token: ["+password+"]"),
	"duplicate user":    kubeconfig(nowhere, "token: "+password) + "- {name: main, user: {token: " + password + "}}",
	"not base64":        kubeconfig(nowhere, "client-key-data: "+password),
	"not PEM":           kubeconfig(nowhere, "client-key-data: aHVudGVy, client-certificate-data: aHVudGVy"),
	"no such context":   strings.Replace(kubeconfig(nowhere, ""), "current-context: main", "current-context: "+password, 1),
	"no such cluster":   strings.Replace(kubeconfig(nowhere, ""), "cluster: main", "cluster: "+password, 1),
	"no server":         kubeconfig("", ""),
	"login in server":   kubeconfig(`server: "https://me:`+password+`@127.0.0.1:1"`, ""),
	"bad proxy":         kubeconfig(nowhere+`, proxy-url: "://`+password+`"`, ""),
	"OIDC, no issuer":   kubeconfig(nowhere, oidcUser("", "id-token: "+password)),
	"OIDC, bad CA":      kubeconfig(nowhere, oidcUser("https://127.0.0.1:1", "idp-certificate-authority-data: "+password)),
	"expanding aliases": "a: &a " + strings.Repeat("x", 1<<19) + "\nb: [" + strings.Repeat("*a,", 1<<16) + "]",
}

func TestBadKubeconfig(t *testing.T) {
	for name, data := range badKubeconfigs {
		_, err := newPool(t, Policy{}).Connect(t.Context(), secretSpec, "", "", secret(data, ""))
		if err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: want an error that shows no content, got %v", name, err)
		}
	}
}

func FuzzKubeconfig(f *testing.F) {
	f.Add(kubeconfig(nowhere, "token: t"))
	f.Add(kubeconfig(nowhere, "exec: {command: x}"))
	for _, data := range badKubeconfigs {
		f.Add(data[:min(len(data), 1000)])
	}
	f.Fuzz(func(t *testing.T, data string) {
		cfg, err := NewPool(nil, Policy{}).restConfig(credentials{restricted: true, kubeconfig: []byte(data + "\n")})
		if err == nil && (cfg.ExecProvider != nil || cfg.AuthProvider != nil || cfg.BearerTokenFile+cfg.CAFile+cfg.CertFile+cfg.KeyFile != "") {
			t.Errorf("a restricted kubeconfig reaches into the Pod: %v", cfg)
		}
	})
}
