package deploy_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// recordedRepository is where the snapshot's Releases look for their charts.
const recordedRepository = "http://127.0.0.1:18879"

// A snapshot is what upstream left behind, on a cluster that is both control
// plane and target, and still has upstream's CRDs.
type snapshot struct {
	*harness.Case
	host     *charthost.Host
	releases map[string]*harness.Release
}

func loadSnapshot(t *testing.T) snapshot {
	t.Helper()
	crds := upstreamCRDs(t)
	cluster := harness.NewCluster(t, local.Options{})
	proxy, err := harness.NewProxy(cluster.Config())
	harness.Must(t, err)
	t.Cleanup(proxy.Close)
	s := snapshot{
		Case: &harness.Case{T: t, Namespace: "team", Control: cluster, Target: cluster, Proxy: proxy},
		host: charthost.New(t, charthost.Options{}), releases: map[string]*harness.Release{},
	}
	for _, v := range []string{"6.14.0", "6.14.1"} {
		s.host.AddArchive("podinfo", v, readCorpus(t, "charts", "podinfo-"+v+".tgz"))
	}
	for name, crd := range crds {
		s.install(crd.definition(name))
	}
	s.restore("target.json")
	s.restore("control.json")
	s.ProviderConfigs("default", proxy.Kubeconfig())
	return s
}

// install creates or replaces a CRD, and waits until its kind is served.
func (s snapshot) install(crd *extv1.CustomResourceDefinition) {
	s.T.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	harness.Must(s.T, err)
	delete(content, "status")
	s.Control.ApplyObjects(s.T, &unstructured.Unstructured{Object: content})
	harness.Eventually(s.T, func() error {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion(crd.Spec.Group + "/v1beta1")
		list.SetKind(crd.Spec.Names.Kind + "List")
		return errors.Wrap(s.Control.Client.List(s.T.Context(), list), crd.Name)
	})
}

// restore creates the objects of a file with their field managers and status.
func (s snapshot) restore(file string) {
	s.T.Helper()
	data := bytes.ReplaceAll(readCorpus(s.T, "upstream", "snapshot", file), []byte(recordedRepository), []byte(s.host.URL))
	list := &unstructured.UnstructuredList{}
	harness.Must(s.T, list.UnmarshalJSON(data))
	for _, u := range list.Items {
		if ns := u.GetNamespace(); ns != "" {
			s.Control.Apply(s.T, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", ns))
		}
		status, managers := u.Object["status"], u.GetManagedFields()
		u.SetUID("")
		u.SetResourceVersion("")
		harness.Must(s.T, s.Control.Client.Create(s.T.Context(), &u))
		// Creating it has made this test the manager of every field.
		u.SetManagedFields(managers)
		harness.Must(s.T, s.Control.Client.Update(s.T.Context(), &u))
		if u.GetKind() == "Release" {
			u.Object["status"] = status
			harness.Must(s.T, s.Control.Client.Status().Update(s.T.Context(), &u))
			s.releases[u.GetName()] = s.Track(&u)
		}
	}
}

func TestTheSwitchFromUpstream(t *testing.T) {
	t.Parallel()
	s := loadSnapshot(t)
	outcomes := map[string]struct {
		revision int
		version  string
	}{
		"pinned": {1, "6.14.0"}, "unversioned": {1, "6.14.0"}, "patched": {2, "6.14.0"}, "looping": {3, "6.14.1"},
		"handed-over": {1, "6.14.0"}, "namespaced": {1, "6.14.0"}, "url-ignored": {2, "6.14.1"},
	}
	equal(t, "Releases in the snapshot", slices.Sorted(maps.Keys(outcomes)), slices.Sorted(maps.Keys(s.releases)))

	t.Run("PreflightForetellsIt", func(t *testing.T) { s.preflightForetells(t, "url-ignored") })

	for _, crd := range ourCRDs(t) {
		s.install(crd)
	}
	s.host.Down()
	want := map[*harness.Release]harness.Check{}
	for name, r := range s.releases {
		o := r.Get()
		want[r] = harness.All(at(outcomes[name].revision, outcomes[name].version), harness.Field("spec", o.Field("spec")),
			harness.Field("status.patchesSha", o.Field("status.patchesSha")), harness.Field("status.synced", "true"), engine(4, "ServerSide"))
	}
	s.StartProvider()

	// Only a URL has to be downloaded to be compared, and Ready is kept meanwhile.
	s.releases["pinned"].Wait(want[s.releases["pinned"]])
	s.releases["url-ignored"].Wait(harness.NotSynced(s.host.URL), harness.Condition("Ready", "True"), revisions(1))
	t.Run("PreflightNamesWhatItCannotDecide", func(t *testing.T) { s.preflightFails(t, s.host.URL) })
	s.host.Up()
	allRest(t, want)
	// Status does not show an adoption, whose write would count against preflight.
	for name, r := range s.releases {
		if name != "handed-over" { // Its policies allow none.
			r.Wait(owned)
		}
	}
	t.Run("PreflightThenFindsNothing", func(t *testing.T) { s.preflightForetells(t) })

	handedOver := s.releases["handed-over"]
	handedOver.Delete()
	handedOver.Wait(harness.Gone, revisions(1))
	delete(s.releases, "handed-over")
	s.rollBackUpgradeAndDelete()
}

// owned passes when the last revision has the provider's owner label.
func owned(r *harness.Release, _ *harness.Object) error {
	if history := r.History(); len(history) == 0 || history[len(history)-1].Labels["helm.crossplane.io/owner"] == "" {
		return errors.New("the last revision has no owner")
	}
	return nil
}

// rollBackUpgradeAndDelete takes the releases, which Helm 4 wrote, through the
// rest of their lives.
func (s snapshot) rollBackUpgradeAndDelete() {
	each := func(do func(r *harness.Release, service, deployment harness.Ref)) {
		for _, r := range s.releases {
			name := r.HelmName + "-podinfo"
			do(r, harness.Ref{APIVersion: "v1", Kind: "Service", Namespace: r.HelmNamespace, Name: name},
				harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: r.HelmNamespace, Name: name})
		}
	}
	before, specs := map[*harness.Release]int{}, map[*harness.Release]string{}
	each(func(r *harness.Release, _, deployment harness.Ref) {
		before[r], specs[r] = len(r.History()), s.Target.Get(s.T, deployment).Field("spec")
		// The Deployment is changed, and the Service refused.
		r.Edit(`{remediation: {strategy: Rollback}, values: {replicaCount: 7, service: {type: Unheard}}}`)
	})
	each(func(r *harness.Release, _, deployment harness.Ref) {
		r.Wait(harness.NotSynced("Unheard"), harness.Revision(before[r]+2), harness.Field("status.atProvider.state", "deployed"),
			has(s.T, s.Target, deployment, "spec", specs[r]))
		r.Edit(`{chart: {url: null, repository: "` + s.host.URL + `", version: 6.14.1}, values: {service: null, ui: {color: ""}}}`)
	})
	each(func(r *harness.Release, _, deployment harness.Ref) {
		r.Wait(harness.Ready, harness.Revision(before[r]+3), harness.Version("6.14.1"), has(s.T, s.Target, deployment, "spec.replicas", "7"), engine(4, "ServerSide"))
		if o := s.Target.Get(s.T, deployment); strings.Contains(o.Field("spec"), "#34577c") || len(o.GetManagedFields()) != 1 {
			s.T.Errorf("want a variable that upstream applied to be gone, and one field manager: %v\n%s", o.GetManagedFields(), o)
		}
		r.Delete()
	})
	each(func(r *harness.Release, service, deployment harness.Ref) {
		r.Wait(harness.Gone, harness.History(), absent(s.T, s.Target, service), absent(s.T, s.Target, deployment))
	})
}

// Upstream stored specs that it could not deploy, and that our CRDs refuse.
func TestAStoredSpecThatIsNowRefusedCanBeMendedOrDeleted(t *testing.T) {
	t.Parallel()
	crds, cluster := upstreamCRDs(t), harness.NewCluster(t, local.Options{})
	cluster.NeedRatcheting(t)
	s := snapshot{Case: &harness.Case{T: t, Namespace: "default", Control: cluster, Target: cluster}, host: charthost.New(t, charthost.Options{})}
	for name, crd := range crds {
		s.install(crd.definition(name))
	}
	s.ProviderConfigs(s.Namespace, cluster.Kubeconfig())
	s.host.Add(sample("1.0.0"))
	nameless, sourceless := `chart: {repository: "`+s.host.URL+`"}`, fields(fromRepository(s.host, "sample", ""), `valuesFrom: [{}]`)
	var mended, deleted []*harness.Release
	for i, spec := range []string{nameless, sourceless} {
		mended = append(mended, s.Release(harness.Scopes[i], fmt.Sprint("mended", i), spec))
		deleted = append(deleted, s.Release(harness.Scopes[1-i], fmt.Sprint("deleted", i), spec))
	}
	for _, crd := range ourCRDs(t) {
		s.install(crd)
	}
	for _, scope := range harness.Scopes {
		attempt := 0
		harness.Eventually(t, func() error {
			attempt++
			if _, err := s.TryRelease(scope, fmt.Sprint("new", attempt), nameless); !kerrors.IsInvalid(err) {
				return errors.Errorf("our CRD is not yet in force: %v", err)
			}
			return nil
		})
	}
	s.StartProvider()

	for _, r := range slices.Concat(mended, deleted) {
		r.Wait(harness.NotReady("InvalidInput"))
	}
	for _, r := range mended {
		r.Edit(`{chart: {name: sample}, valuesFrom: null}`)
		r.Wait(at(1, "1.0.0"))
	}
	for _, r := range deleted {
		r.Delete()
		r.Wait(harness.Gone)
	}
}
