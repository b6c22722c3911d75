package helm

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/harness"
)

// These cases of TestClient dry-run a move from the release "old".

// dryRun checks that CheckMove fails with the given text, or passes if that is empty.
func (f fixture) dryRun(reason, failure string, ns *manifest.Metadata, docs ...string) {
	f.t.Helper()
	err := f.run(func(ctx context.Context, o Options) error {
		d := f.deployment(o, chartOf(docs...))
		d.Namespace = ns
		return f.CheckMove(ctx, Preview{Deployment: d, Install: true, Replaces: manifest.Release{Namespace: f.release.Namespace, Name: "old"}})
	})
	if (err != nil) != (failure != "") || !strings.Contains(fmt.Sprint(err), failure) {
		f.t.Errorf("%s\ngot %v, want %q", reason, err, failure)
	}
	if writes := f.proxy.Requests(harness.IsWrite); len(writes) > 0 {
		f.t.Fatalf("%s\na dry run made the writes %v", reason, writes)
	}
}

func dryRunsObjects(f fixture) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {clusterIP: %q, ports: [{port: 80}]}}"
	f.plant("replaced", f.marks("old"))
	f.plant("kept", f.marks("old")+", helm.sh/resource-policy: keep")
	f.plant("theirs", f.marks("other"))
	f.target.Apply(f.t, fmt.Sprintf(service, "old, namespace: "+f.release.Namespace, ""))
	address := f.target.Get(f.t, f.ref("v1", "Service", "old")).Field("spec.clusterIP")

	f.dryRun("The uninstall or the chart's other objects cure all of these.", "", nil,
		configMapDoc("fresh", "1"), configMapDoc("replaced", "1"), configMapDoc("a, namespace: missing", "1"), fmt.Sprintf(service, "new", address),
		"{apiVersion: v1, kind: Namespace, metadata: {name: missing}}", "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: missing}, value: 1}",
		"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {priorityClassName: missing, containers: [{name: a, image: a}]}}")
	f.dryRun("Nothing serves its kind.", "does not serve Gadget", nil, "{apiVersion: unserved.example/v1, kind: Gadget, metadata: {name: g}}")
	f.dryRun("Nothing makes its namespace.", `"missing" not found`, nil, configMapDoc("a, namespace: missing", "1"))
	f.dryRun("The uninstall leaves it.", "takeOwnership", nil, configMapDoc("kept", "1"))
	f.dryRun("It is a third release's.", "takeOwnership", nil, configMapDoc("theirs", "1"))
	f.dryRun("It is invalid.", "INVALID", nil, configMapDoc("INVALID", "1"))
	f.dryRun("It cannot be decoded.", "cannot create ConfigMap", nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: [b]}}")
	f.dryRun("It does not render.", "on purpose", nil, `{{ fail "on purpose" }}`)
	for status, reason := range map[int]string{http.StatusForbidden: "It may not be created.", http.StatusServiceUnavailable: "No answer is no pass."} {
		fault := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/configmaps"), Status: status})
		f.dryRun(reason, "cannot create ConfigMap", nil, configMapDoc("replaced", "1"))
		fault.Remove()
	}
}

func dryRunsTheNamespace(f fixture) {
	doc, create := configMapDoc("a", "1"), &manifest.Metadata{}
	onNamespaces := func(r harness.Request) bool {
		return strings.HasPrefix(r.Path, "/api/v1/namespaces") && strings.Count(r.Path, "/") <= 4
	}
	missing := f
	missing.Client = f.factory.Open(f.conn, "", f.release.Namespace+"-missing", "web", func() {})
	defer missing.Close()
	missing.dryRun("It can be created.", "", create, doc)
	missing.dryRun("Others are to create it.", "does not exist", nil, doc)

	f.proxy.Inject(harness.Fault{Match: onNamespaces, Status: http.StatusForbidden})
	missing.dryRun("It may not be created.", "cannot create the namespace", create, doc)
	f.dryRun("One that exists needs no right to Namespaces.", "", create, doc)
	f.dryRun("Its metadata does.", "namespaceMetadata", &manifest.Metadata{Labels: map[string]string{"a": "b"}}, doc)
	f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/secrets"), Status: http.StatusForbidden})
	f.dryRun("The record may not be stored.", "cannot create Helm revision", create, doc)
}
