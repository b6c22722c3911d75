//go:build crossplane

package crossplane

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// upstream is only a name here: an ImageConfig always rewrites it to loopback.
const upstream = "xpkg.upbound.io/upbound/provider-helm"

// dependencyName is what Crossplane calls a Provider that it makes for upstream.
const dependencyName = "upbound-provider-helm"

var configurationRef = harness.Ref{APIVersion: "pkg.crossplane.io/v1", Kind: "Configuration", Name: "platform"}

// A swap is a Configuration that depends on upstream, and two packages that can meet the dependency.
type swap struct {
	configuration string
	// ours is this provider's repository. theirs has another package with the same CRDs.
	ours, theirs string
	// ourTag and theirTag meet the Configuration's constraint.
	ourTag, theirTag string
}

func TestAConfigurationThatDependsOnUpstream(t *testing.T) {
	registry := startRegistry(t)
	publisher := &world{root: t}
	ours, theirs := registry+"/ours/provider-helm", registry+"/theirs/provider-helm"
	publisher.publish(t, local.Path("package"), ours+":v1.5.0")
	publisher.publish(t, otherPackage(t), theirs+":v1.4.0")
	harness.Must(t, crane.Tag(ours+":v1.5.0", "v0.19.0"))
	harness.Must(t, crane.Tag(theirs+":v1.4.0", "v0.19.0"))

	for kind, s := range map[string]swap{
		"Exact": {publishConfiguration(t, registry+"/exact:v1.0.0", "v0.19.0"), ours, theirs, "v0.19.0", "v0.19.0"},
		"Open":  {publishConfiguration(t, registry+"/open:v1.0.0", ">=v1"), ours, theirs, "v1.5.0", "v1.4.0"},
	} {
		t.Run(kind+"OnANewControlPlane", s.onANewControlPlane)
		t.Run(kind+"InPlaceOfUpstream", s.inPlaceOfUpstream)
		t.Run(kind+"AfterAPlainInstall", s.afterAPlainInstall)
	}
}

// otherPackage returns the folder of a provider that has the same CRDs.
func otherPackage(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	harness.Must(t, os.CopyFS(filepath.Join(dir, "crds"), os.DirFS(harness.CRDs())))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "crossplane.yaml"),
		[]byte("apiVersion: meta.pkg.crossplane.io/v1\nkind: Provider\nmetadata: {name: helm-provider}\nspec: {capabilities: [safe-start]}\n"), 0o600))
	return dir
}

func publishConfiguration(t *testing.T, ref, constraint string) string {
	t.Helper()
	image, err := crane.Image(map[string][]byte{"package.yaml": fmt.Appendf(nil, `
apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata: {name: platform}
spec:
  dependsOn: [{provider: %q, version: %q}]
`, upstream, constraint)})
	harness.Must(t, err)
	harness.Must(t, crane.Push(image, ref))
	return ref
}

func (s swap) onANewControlPlane(t *testing.T) {
	w := startControlPlane(t)
	s.followTheManual(t, w, dependencyName)
	s.installConfiguration(t, w)
	w.rollOut(t, s.ours+":"+s.ourTag, "")
	w.deploySamples(t)
	w.waitFor(t, configurationRef, "Healthy", metav1.ConditionTrue, "")
	w.onlyProvider(t)
}

// inPlaceOfUpstream starts with a Provider that Crossplane has installed as a dependency.
func (s swap) inPlaceOfUpstream(t *testing.T) {
	w := startControlPlane(t)
	w.control.ApplyObjects(t, example(t, "install/as-upstream.yaml", "ghcr.io/my-org/provider-helm", s.theirs)[0])
	s.installConfiguration(t, w)
	w.rollOut(t, s.theirs+":"+s.theirTag, "")
	w.waitFor(t, configurationRef, "Healthy", metav1.ConditionTrue, "")
	survive := w.deploySamples(t)

	s.followTheManual(t, w, w.onlyProvider(t).Name)
	w.rollOut(t, s.ours+":"+s.ourTag, "")
	w.waitFor(t, configurationRef, "Healthy", metav1.ConditionTrue, "")
	survive()
}

// afterAPlainInstall starts with this provider under its own name. The Configuration then brings a
// second Provider, which cannot have the CRDs.
func (s swap) afterAPlainInstall(t *testing.T) {
	w := startControlPlane(t)
	w.control.Apply(t, fmt.Sprintf(`{apiVersion: pkg.crossplane.io/v1, kind: Provider, metadata: {name: provider-helm}, spec: {package: "%s:v1.5.0"}}`, s.ours))
	w.rollOut(t, s.ours+":v1.5.0", "")
	survive := w.deploySamples(t)
	harness.Must(t, w.control.StartControllers())
	w.control.ApplyObjects(t, example(t, "install/as-upstream.yaml", "ghcr.io/my-org/provider-helm", s.theirs)[0])
	s.installConfiguration(t, w)
	second := harness.Ref{APIVersion: providerRef.APIVersion, Kind: "Provider", Name: dependencyName}
	w.waitFor(t, second, "Healthy", metav1.ConditionFalse, "")

	s.followTheManual(t, w, providerRef.Name)
	harness.Eventually(t, func() error {
		lock := w.control.Get(t, harness.Ref{APIVersion: "pkg.crossplane.io/v1beta1", Kind: "Lock", Name: "lock"})
		if strings.Count(lock.String(), "source: "+upstream) != 2 {
			return errors.Errorf("want both Providers under upstream's name:\n%s", lock)
		}
		return nil
	})
	w.control.Delete(t, second)
	waitGone(t, w.control, second)
	w.rollOut(t, s.ours+":"+s.ourTag, "")
	w.waitFor(t, configurationRef, "Healthy", metav1.ConditionTrue, "")
	survive()
	w.onlyProvider(t)
}

func (s swap) followTheManual(t *testing.T, w *world, provider string) {
	t.Helper()
	w.control.ApplyObjects(t, example(t, "install/as-upstream.yaml",
		"ghcr.io/my-org/provider-helm", s.ours, "v1.5.0", s.ourTag, dependencyName, provider)...)
}

func (s swap) installConfiguration(t *testing.T, w *world) {
	t.Helper()
	w.control.Apply(t, fmt.Sprintf(`{apiVersion: pkg.crossplane.io/v1, kind: Configuration, metadata: {name: platform}, spec: {package: %q}}`, s.configuration))
}

// deploySamples deploys a Release of each kind. The function that it returns checks that they are the
// same objects at the same revision, and that a provider still manages them.
func (w *world) deploySamples(t *testing.T) func() {
	t.Helper()
	w.activate(t)
	w.waitForCRDs(t)
	w.connect(t, "staging", w.staging)
	kept := map[*harness.Release]harness.Check{}
	for _, s := range harness.Scopes {
		r := w.sample(t, s, "kept-"+strings.ToLower(string(s)))
		kept[r] = harness.All(harness.Ready, harness.Field("metadata.uid", r.Get().Field("metadata.uid")), harness.Field("metadata.deletionTimestamp", ""))
	}
	return func() {
		t.Helper()
		for r, same := range kept {
			r.Stays(harness.Poll, same, harness.History("deployed"))
			r.Edit(`values: {message: switched}`)
			r.Wait(same, harness.History("superseded", "deployed"))
		}
		w.noDenials(t)
	}
}
