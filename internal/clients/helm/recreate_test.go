package helm

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
	"github.com/providerhelm/provider-helm/test/harness"
)

// These cases of TestClient are about immutable fields. Their cluster runs no
// controller, so a StatefulSet's orphan finalizer stays until a case removes it.

func (f fixture) recreating(docs ...string) act {
	return f.to("", f.withChart(chartOf(docs...)), func(d *Deployment) {
		d.Wait, d.RecreateImmutable, d.Ignore = false, true, []manifest.Ignore{{Paths: []string{"/spec/replicas"}}}
	})
}

func (f fixture) backTo(number int) act {
	return func(ctx context.Context, o Options) error {
		o.Ignore = []manifest.Ignore{{Paths: []string{"/spec/replicas"}}}
		return f.Rollback(ctx, o, number, revision.Facts{Owner: "us"})
	}
}

// refuses checks that an action fails with each text, and asks to delete nothing.
func (f fixture) refuses(do act, texts ...string) {
	f.t.Helper()
	f.proxy.Reset()
	err := f.run(do)
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(err), text) {
			f.t.Errorf("got %v, want an error with %q", err, text)
		}
	}
	if deletes := f.proxy.Requests(harness.Matching(http.MethodDelete, "")); len(deletes) > 0 {
		f.t.Fatalf("%q: got the deletions %v", texts, deletes)
	}
}

func fixedDoc(annotations, data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, annotations: {" + annotations + "}}, immutable: true, data: {" + data + "} }"
}

func serviceDoc(name, spec string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {" + spec + "} }"
}

func statefulSetDoc(app string, claims ...string) string {
	for i, c := range claims {
		name, size, _ := strings.Cut(c, "=")
		claims[i] = "{metadata: {name: " + name + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}"
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 1, selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: a, image: a}]}}, volumeClaimTemplates: [%s]}}`, app, strings.Join(claims, ", "))
}

func saysWhyItDoesNotRecreate(f fixture) {
	claim := func(mode string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [" + mode + "], resources: {requests: {storage: 1Gi}}}}"
	}
	same, fixed := claim("ReadWriteOnce"), f.ref("v1", "ConfigMap", "fixed")
	f.succeed(f.recreating(fixedDoc("", "a: old"), same))

	f.refuses(f.recreating(fixedDoc("", "a: old"), claim("ReadWriteMany")), "not recreated", "can lose data")
	f.refuses(f.recreating(fixedDoc("helm.sh/resource-policy: keep", "a: new"), same), "not recreated", "keep")
	f.refuses(f.recreating(fixedDoc("", "'in valid': new"), same), "not recreated", "in valid")
	f.refuses(f.recreating(fixedDoc(annotationOnImmutable+": Fail", "a: new"), same), "data is immutable", annotationOnImmutable)
	f.refuses(f.recreating(fixedDoc(annotationOnImmutable+": recreate", "a: old"), same), "must be Fail or Recreate")

	changed := f.recreating(fixedDoc("", "a: new"), same)
	fault := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/configmaps"), Status: http.StatusForbidden})
	f.refuses(changed, "not recreated", "cannot create")
	fault.Remove()
	f.target.Patch(f.t, fixed, "metadata: {annotations: {meta.helm.sh/release-name: other}}")
	f.refuses(f.to("", f.withChart(chartOf(fixedDoc("", "a: new"), same)), func(d *Deployment) { d.RecreateImmutable, d.TakeOwnership = true, true }), "may not delete")
	f.target.Patch(f.t, fixed, "metadata: {annotations: {meta.helm.sh/release-name: web, helm.sh/resource-policy: keep}}")
	f.refuses(changed, "not recreated", "keep")
}

// The server words the refusal differently for each of these.
func recreatesEachKind(f fixture) {
	docs := func(n int) []string {
		return strings.Split(fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: each}, provisioner: a.example/b, parameters: {a: v%d}}
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: each}, value: %[1]d}
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: each}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: v%[1]d}}
{apiVersion: v1, kind: Secret, metadata: {name: each}, type: example.org/v%[1]d}
{apiVersion: v1, kind: Pod, metadata: {name: each}, spec: {containers: [{name: a, image: a, args: [v%[1]d]}]}}`, n), "\n")
	}
	f.succeed(f.recreating(docs(1)...))
	f.succeed(f.recreating(docs(2)...))
	if deletes := f.proxy.Requests(harness.Matching(http.MethodDelete, "")); len(deletes) != len(docs(2)) {
		f.t.Errorf("want one deletion for each object, got %v", deletes)
	}
	f.holds(f.ref("v1", "Pod", "each"), "spec.containers[0].args[0]", "v2")
}

func recreatesWithWhatTheOldHolds(f fixture) {
	web := func(ip string, ports ...int) string {
		var list []string
		for _, port := range ports {
			list = append(list, fmt.Sprintf("{name: p%d, port: %[1]d, nodePort: %[1]d}", port))
		}
		return serviceDoc("web", "type: NodePort, clusterIP: "+ip+", ports: ["+strings.Join(list, ", ")+"]")
	}
	// The server hands out the lowest ports and addresses last.
	f.target.Apply(f.t, serviceDoc("theirs, namespace: "+f.release.Namespace, "type: NodePort, clusterIP: 10.96.0.23, ports: [{port: 80, nodePort: 30003}]"))
	f.succeed(f.recreating(web("10.96.0.21", 30001)))
	f.refuses(f.recreating(web("10.96.0.22", 30003)), "already allocated")
	f.refuses(f.recreating(web("10.96.0.23", 30001)), "not recreated", "10.96.0.23")

	const full = "{services.nodeports: '2', count/services: '2'}"
	quota := f.ref("v1", "ResourceQuota", "full")
	f.target.Apply(f.t, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: full, namespace: "+quota.Namespace+"}, spec: {hard: "+full+"}}")
	f.target.PatchStatus(f.t, quota, "status: {hard: "+full+", used: "+full+"}")
	harness.Eventually(f.t, func() error {
		more := manifest.Ref{APIVersion: "v1", Kind: "Service", Namespace: quota.Namespace, Name: "more"}.Object()
		more.Object["spec"] = map[string]any{"clusterIP": "None"}
		if err := f.target.Client.Create(f.t.Context(), more, client.DryRunAll); !apply.InUse(err) {
			return errors.Errorf("the quota is not in force: %v", err)
		}
		return nil
	})
	f.refuses(f.recreating(web("10.96.0.22", 30001, 30002)), "not recreated", "exceeded quota")

	op := f.start(f.recreating(web("10.96.0.22", 30001)))
	f.awaitProgress(op, "quota")
	f.target.PatchStatus(f.t, quota, "status: {used: {services.nodeports: '1', count/services: '1'}}")
	f.finish(op)
	f.holds(f.ref("v1", "Service", "web"), "spec.clusterIP", "10.96.0.22")
}

func (f fixture) awaitProgress(op *operation.Operation, text string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		select {
		case <-op.Done():
			f.t.Fatalf("the action ended without waiting for %q: %v", text, op.Err())
		default:
		}
		if !strings.Contains(op.Progress(), text) {
			return errors.Errorf("the action reports %q", op.Progress())
		}
		return nil
	})
}

func (f fixture) finish(op *operation.Operation) {
	f.t.Helper()
	<-op.Done()
	harness.Must(f.t, op.Err())
}

// orphaning runs an action that waits for the StatefulSet db to go, and lets it go.
func (f fixture) orphaning(do act) error {
	f.t.Helper()
	op, set := f.start(do), f.ref("apps/v1", "StatefulSet", "db")
	f.awaitProgress(op, "StatefulSet")
	f.holds(set, "metadata.finalizers", `["orphan"]`)
	if pod := f.ref("v1", "Pod", "db-0"); f.target.Get(f.t, pod) != nil {
		f.target.Patch(f.t, pod, "metadata: {ownerReferences: null}")
	}
	f.target.Patch(f.t, set, "metadata: {finalizers: null}")
	<-op.Done()
	return op.Err()
}

// Only the failed revision asks for the recreation, and by the annotation.
func rollsBackARecreation(f fixture) {
	annotated := strings.Replace(statefulSetDoc("a", "data=2048Mi", "logs=1Gi"), "{name: db}", "{name: db, annotations: {"+annotationOnImmutable+": Recreate}}", 1)
	set := f.ref("apps/v1", "StatefulSet", "db")
	f.succeed(f.recreating(statefulSetDoc("a", "data=1Gi")))
	claim := f.target.BindClaim(f.t, f.release.Namespace, "data-db-0", "1Gi", true)

	last := "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: INVALID}}"
	if err := f.orphaning(f.to("", f.withChart(chartOf(annotated, last)))); !strings.Contains(fmt.Sprint(err), "INVALID") {
		f.t.Fatalf("got %v, want the last object to be refused", err)
	}
	harness.Must(f.t, f.orphaning(f.backTo(1)))
	f.holds(set, "spec.volumeClaimTemplates[0].spec.resources.requests.storage", "1Gi")
	f.holds(set, "spec.volumeClaimTemplates[1]", "")
	f.holds(claim, "spec.resources.requests.storage", "2Gi")
}

func checksClaimsAndPodsFirst(f fixture) {
	f.succeed(f.recreating(statefulSetDoc("a", "data=1Gi")))
	pod := f.target.StartPod(f.t, f.ref("apps/v1", "StatefulSet", "db"))
	first := f.target.BindClaim(f.t, f.release.Namespace, "data-db-0", "1Gi", true)
	second := f.target.BindClaim(f.t, f.release.Namespace, "data-db-1", "1Gi", false)

	f.refuses(f.recreating(statefulSetDoc("a", "data=2Gi")), "not recreated", "cannot grow the claim data-db-1")
	f.target.PatchStatus(f.t, second, "status: {phase: Pending}")
	f.refuses(f.recreating(statefulSetDoc("a", "data=2Gi")), "data-db-1", "not bound")
	f.holds(first, "spec.resources.requests.storage", "1Gi")
	f.refuses(f.recreating(statefulSetDoc("a", "data=1Gi", "logs=1Gi")), "new volume logs", "scale it to zero")

	fault := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, "/pods/"), Status: http.StatusForbidden})
	f.refuses(f.recreating(statefulSetDoc("b", "data=1Gi")), "not recreated", "cannot label the Pod db-0")
	fault.Remove()
	harness.Must(f.t, f.orphaning(f.recreating(statefulSetDoc("b", "data=1Gi"))))
	f.holds(pod, "metadata.labels.app", "b")
}

// The old object would take the rollback's update, and then vanish.
func resumesARecreation(f fixture) {
	set := f.ref("apps/v1", "StatefulSet", "db")
	f.succeed(f.recreating(statefulSetDoc("a", "data=1Gi")))
	f.target.Patch(f.t, set, "spec: {replicas: 3}")
	f.fail(f.to("", f.withChart(chartOf(statefulSetDoc("a", "data=2Gi"))), func(d *Deployment) { d.RecreateImmutable, d.Timeout = true, time.Millisecond }))
	f.holds(set, "metadata.finalizers", `["orphan"]`)

	harness.Must(f.t, f.orphaning(f.backTo(1)))
	f.holds(set, "metadata.deletionTimestamp", "")
	f.holds(set, "spec.replicas", "3")
	f.holds(set, "spec.volumeClaimTemplates[0].spec.resources.requests.storage", "1Gi")
	record, err := f.store.Load(f.t.Context(), f.history().Last())
	harness.Must(f.t, err)
	if len(record.Recreations) != 1 || record.Recreations[0].Old != nil {
		f.t.Errorf("want a note without the old object, got %+v", record.Recreations)
	}
}

func retriesARecreatedJob(f fixture) {
	job := func(image string) act {
		doc := "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: " + image + "}]}}}}"
		return f.to("", f.withChart(chartOf(doc)), func(d *Deployment) { d.WaitForJobs, d.RecreateImmutable = true, true })
	}
	f.target.Kubelet(f.t, f.release.Namespace, harness.ByImage)
	f.succeed(job("good"))
	f.fail(job("fail"))
	ref := f.ref("batch/v1", "Job", "migrate")
	failed := f.target.Get(f.t, ref).GetUID()
	f.fail(job("fail"))
	if f.target.Get(f.t, ref).GetUID() == failed {
		f.t.Error("the retry did not run the Job again")
	}
	f.succeed(f.backTo(1))
	f.holds(ref, "spec.template.spec.containers[0].image", "good")
}
