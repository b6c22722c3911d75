//go:build crossplane

package crossplane

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
	"github.com/providerhelm/provider-helm/test/program"
	"github.com/providerhelm/provider-helm/test/registryhost"
)

// A publisher has a shell, a key pair, a registry, and a package that holds no real provider.
type publisher struct {
	shell    program.Program
	registry *registryhost.Registry
}

func newPublisher(t *testing.T) publisher {
	t.Helper()
	// Go sends no request for loopback to a proxy, and all others to this one.
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request went to %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)
	registry := registryhost.New(t, registryhost.Options{})
	sh, err := exec.LookPath("sh")
	harness.Must(t, err)
	p := publisher{registry: registry, shell: program.Program{Path: sh, Dir: t.TempDir(), Env: []string{
		"PATH=" + filepath.Dir(program.Path(t, "cosign")) + ":" + local.Path(".cache", "bin") + ":" + os.Getenv("PATH"),
		"HTTPS_PROXY=" + outside.URL, "HTTP_PROXY=" + outside.URL, "SSL_CERT_FILE=" + registry.CAFile,
		"COSIGN_PASSWORD=", "CHECKOUT=" + local.Path(), "HOST=" + registry.Address,
	}}}
	p.shell.Run(t, "-ec", `
		cosign generate-key-pair
		echo program > provider
		xpkg build --platform linux/amd64 --binary provider --package "$CHECKOUT/package" --examples "$CHECKOUT/examples" --output provider.xpkg`)
	return p
}

func (p publisher) try(t *testing.T, script string) (string, error) {
	t.Helper()
	out, err := p.shell.Command(t.Context(), "-ec", script).CombinedOutput()
	return string(out), err
}

// publish runs make publish, but for the build.
func (p publisher) publish(t *testing.T, variables string) (string, error) {
	t.Helper()
	return p.try(t, `make -C "$CHECKOUT" --old-file package publish XPKGS="$HOME/provider.xpkg" VERSION=v1.5.0 `+variables)
}

// verify runs the manual's command for a package that was signed with a key.
func (p publisher) verify(t *testing.T, image string) (string, error) {
	t.Helper()
	page, err := os.ReadFile(local.Path("docs", "install.md"))
	harness.Must(t, err)
	command := regexp.MustCompile(`(?m)^(cosign verify --key .* )\S+$`).FindSubmatch(page)
	if command == nil {
		t.Fatal("docs/install.md does not say how to verify with a key")
	}
	return p.try(t, string(command[1])+"$HOST/"+image)
}

func TestPublish(t *testing.T) {
	t.Parallel()
	p := newPublisher(t)

	t.Run("EveryTagIsSigned", func(t *testing.T) {
		if out, err := p.publish(t, `REGISTRY=$HOST/signed TAGS='v0.19.0 v1' SIGN='~/cosign.key'`); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		for _, tag := range []string{"v1.5.0", "v0.19.0", "v1"} {
			if out, err := p.verify(t, "signed/provider-helm:"+tag); err != nil {
				t.Errorf("%s: %v\n%s", tag, err, out)
			}
		}
	})
	t.Run("NothingIsSignedUnasked", func(t *testing.T) {
		if out, err := p.publish(t, `REGISTRY=$HOST/unsigned`); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		if out, err := p.verify(t, "unsigned/provider-helm:v1.5.0"); err == nil || !strings.Contains(out, "no signatures found") {
			t.Errorf("want no signature, got: %v\n%s", err, out)
		}
	})
	t.Run("AMistakePushesNothing", func(t *testing.T) {
		for variable, cause := range map[string]string{"TAGS='v1 v1.5.0+1'": "v1.5.0+1", "SIGN=missing.key": "missing.key"} {
			if out, err := p.publish(t, "REGISTRY=$HOST/mistake "+variable); err == nil || !strings.Contains(out, cause) {
				t.Errorf("%s: want an error that names it, got: %v\n%s", variable, err, out)
			}
			if _, err := p.registry.Repository(t, p.registry.Address+"/mistake/provider-helm").Resolve(t.Context(), "v1.5.0"); err == nil {
				t.Errorf("%s: the package was pushed", variable)
			}
		}
	})
}
