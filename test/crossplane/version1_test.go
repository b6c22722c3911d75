//go:build crossplane

package crossplane

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestClaimsOnCrossplane1(t *testing.T) {
	source := os.Getenv("CROSSPLANE1_SOURCE")
	if source == "" {
		t.Skip("make test-versions runs this")
	}
	w := newWorld(t, filepath.Join(source, "cluster", "crds"))
	w.initializeVersion1(t)
	w.serve(t, "crossplane1")
	w.startTargets(t)
	w.publish(t, local.Path("package"), w.ours())
	w.control.Apply(t, fmt.Sprintf(`{apiVersion: pkg.crossplane.io/v1, kind: Provider, metadata: {name: provider-helm}, spec: {package: %q}}`, w.ours()))
	w.rollOut(t, w.ours(), "")
	w.waitForCRDs(t)
	w.startFunctions(t)
	w.offer(t, "compositions/claim")
	harness.Must(t, w.control.StartControllers())
	w.storeKubeconfig(t, system, "staging", w.staging)
	t.Cleanup(func() { w.noDenials(t) })

	for policy, name := range deletions {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			w.testClaim(t, "shop-"+name, policy)
		})
	}
	t.Run("Move", func(t *testing.T) {
		t.Parallel()
		w.testExample(t, exampleCases[0], charthost.New(t, charthost.Options{}).Add(podinfo("1.0.0")))
	})
}

// initializeVersion1 makes what `crossplane core init` would. That command can read its CRDs only from /crds.
func (w *world) initializeVersion1(t *testing.T) {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Must(t, err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	harness.Must(t, err)
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "crossplane"}, key)
	harness.Must(t, err)
	harness.Must(t, w.control.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: "crossplane-root-ca"},
		Data:       map[string][]byte{"tls.key": keyPEM, "tls.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})},
	}))
	w.control.Apply(t, `
		{apiVersion: pkg.crossplane.io/v1beta1, kind: Lock, metadata: {name: lock}}
		---
		{apiVersion: pkg.crossplane.io/v1beta1, kind: DeploymentRuntimeConfig, metadata: {name: default}}`)
}
