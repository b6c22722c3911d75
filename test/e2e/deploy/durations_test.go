package deploy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

const pausedRelease = `metadata: {annotations: {crossplane.io/paused: "true"}}`

// wantRemedy passes an error that refuses a field's value and shows how to write it.
func wantRemedy(err error, field string) error {
	if !kerrors.IsInvalid(err) || !strings.Contains(err.Error(), field) || !strings.Contains(err.Error(), "300s") {
		return errors.Errorf("want %s refused with an example, got: %v", field, err)
	}
	return nil
}

// setWaitTimeout only asks whether the server would accept the value.
func setWaitTimeout(c *harness.Case, r *harness.Release, value string) error {
	patch := fmt.Appendf(nil, `{"spec": {"forProvider": {"waitTimeout": %q}}}`, value)
	return c.Control.Client.Patch(c.T.Context(), &r.Get().Unstructured, client.RawPatch(types.MergePatchType, patch), client.DryRunAll)
}

func TestADurationWithoutAUnitIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Control.NeedRatcheting(t)
	for field, forProvider := range map[string]string{
		"waitTimeout":            `{chart: {}, waitTimeout: %q}`,
		"applyInterval":          `{chart: {}, applyInterval: %q}`,
		"chart.refreshInterval":  `{chart: {refreshInterval: %q}}`,
		"chart.minAge":           `{chart: {minAge: %q}}`,
		"remediation.backoff":    `{chart: {}, remediation: {backoff: %q}}`,
		"uninstall.abandonAfter": `{chart: {}, uninstall: {abandonAfter: %q}}`,
		"rollout.soak":           `{chart: {}, rollout: {after: {}, soak: %q}}`,
		"hooks[0].timeout":       `{chart: {}, hooks: [{name: a, events: [PreSync], image: a, timeout: %q}]}`,
		"windows[0].duration":    `{chart: {}, windows: [{schedule: "0 0 * * *", duration: %q}]}`,
	} {
		name := strings.ToLower(strings.ReplaceAll(field, "[0]", ""))
		for _, scope := range harness.Scopes {
			for _, value := range []string{"300", "1d"} {
				_, err := c.TryRelease(scope, name, fmt.Sprintf(forProvider, value), pausedRelease)
				harness.Must(t, wantRemedy(err, field))
			}
			c.Release(scope, name, fmt.Sprintf(forProvider, "1.5h30m10s500ms"), pausedRelease)
		}
	}
}

func TestWaitTimeoutAcceptsWhatGoParses(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Control.NeedRatcheting(t)
	r := c.Release(harness.Namespaced, "web", `chart: {}`, pausedRelease)
	harness.Must(t, setWaitTimeout(c, r, ""))
	for _, value := range []string{
		"0", "+0", "-0", "0s", "-5m", "+5m", "5m0s", "1s1h", ".5h", "1.h", "007s", "1ns", "1us", "1\u00b5s", "1\u03bcs", "1ms", strings.Repeat("1s", 100),
		"300", "00", "0.0", "1.5", "1m30", "1d", "5M", "5min", "5 m", " 5m", "5m\n", "m", ".s", "-", "--5m", "1h-5m", "1..5s", "1e3s",
	} {
		_, goErr := time.ParseDuration(value)
		if err := setWaitTimeout(c, r, value); (err == nil) != (goErr == nil) {
			t.Errorf("%q: Go says %v, but the server says %v", value, goErr, err)
		}
	}
}

func TestAStoredWaitTimeoutWithoutAUnitBlocksNoWrite(t *testing.T) {
	t.Parallel()
	t.Run("WithRatcheting", func(t *testing.T) {
		t.Parallel()
		harness.New(t).Control.NeedRatcheting(t)
		c := checkStoredWaitTimeouts(t)
		for _, scope := range harness.Scopes {
			_, err := c.TryRelease(scope, "new", `{chart: {}, waitTimeout: "300"}`)
			harness.Must(t, wantRemedy(err, "waitTimeout"))
		}
	})
	t.Run("WithoutRatcheting", func(t *testing.T) {
		t.Parallel()
		args := []string{"--feature-gates=CRDValidationRatcheting=false"}
		switch minor := harness.New(t).Control.MinorVersion(t); {
		case minor > 35:
			t.Skip("this server cannot emulate Kubernetes 1.32, the last in which ratcheting can be switched off")
		case minor > 32:
			args = append(args, "--emulated-version=1.32")
		}
		checkStoredWaitTimeouts(t, args...)
	})
}

// checkStoredWaitTimeouts stores bad values under CRDs that accept any waitTimeout, as the
// released ones do. Then it upgrades the CRDs, and writes to those Releases in every way.
func checkStoredWaitTimeouts(t *testing.T, apiServerArgs ...string) *harness.Case {
	t.Helper()
	cluster := harness.NewCluster(t, local.Options{APIServerArgs: apiServerArgs})
	s := snapshot{Case: &harness.Case{T: t, Namespace: "default", Control: cluster, Target: cluster}}
	crds := ourCRDs(t)
	for _, scope := range harness.Scopes {
		group, _, _ := strings.Cut(scope.APIVersion(), "/")
		crd := crds["releases."+group]
		s.install(withAnyWaitTimeout(crd))
		r := s.Release(scope, "web", `{chart: {}, waitTimeout: "300"}`)
		s.install(crd)
		harness.Eventually(t, func() error { return wantRemedy(setWaitTimeout(s.Case, r, "600"), "waitTimeout") })

		harness.Must(t, setWaitTimeout(s.Case, r, "300s"))
		cluster.PatchStatus(t, r.Ref, `status: {atProvider: {revision: 1}}`)
		r.Patch(`metadata: {finalizers: [example.org/keep]}`)
		r.Edit(`wait: true`)
		r.Delete()
		r.Wait(harness.Revision(1), harness.Field("spec.forProvider.wait", "true"), harness.Field("spec.forProvider.waitTimeout", "300"))
		r.Patch(`metadata: {finalizers: null}`)
		r.Wait(harness.Gone)
	}
	return s.Case
}

func withAnyWaitTimeout(crd *extv1.CustomResourceDefinition) *extv1.CustomResourceDefinition {
	crd = crd.DeepCopy()
	for _, v := range crd.Spec.Versions {
		v.Schema.OpenAPIV3Schema.Properties["spec"].Properties["forProvider"].Properties["waitTimeout"] = extv1.JSONSchemaProps{Type: "string"}
	}
	return crd
}
