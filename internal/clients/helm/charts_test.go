package helm

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

// These cases of TestClient each need a chart of their own.

// of installs or upgrades to a chart of the given documents, and waits for them.
func (f fixture) of(docs ...string) act { return f.to("", f.withChart(chartOf(docs...))) }

func chartOf(docs ...string) charthost.Chart {
	return charthost.Chart{Name: "test", Version: "1.0.0", Templates: map[string]string{"all.yaml": strings.Join(docs, "\n---\n")}}
}

func (f fixture) withChart(chart charthost.Chart) func(*Deployment) {
	return func(d *Deployment) { d.Chart, d.WaitForJobs = direct.Archive(f.t, chart.Archive()), true }
}

// deployment returns one of a chart, for calls that write nothing.
func (f fixture) deployment(o Options, chart charthost.Chart) Deployment {
	return Deployment{Options: o, Engine: revision.Engine{Helm: 3}, Chart: direct.Archive(f.t, chart.Archive())}
}

func (f fixture) ref(apiVersion, kind, name string) harness.Ref {
	return harness.Ref{APIVersion: apiVersion, Kind: kind, Namespace: f.release.Namespace, Name: name}
}

// holds checks a field of a live object.
func (f fixture) holds(ref harness.Ref, field, want string) {
	f.t.Helper()
	o := f.target.Get(f.t, ref)
	if o == nil {
		f.t.Fatalf("%s does not exist", ref)
	}
	if got := o.Field(field); got != want {
		f.t.Fatalf("%s of %s: got %q, want %q", field, ref, got, want)
	}
}

func (f fixture) lacks(ref harness.Ref) {
	f.t.Helper()
	if f.target.Get(f.t, ref) != nil {
		f.t.Fatalf("%s exists", ref)
	}
}

func (f fixture) failWith(text string, do act) {
	f.t.Helper()
	if err := f.run(do); err == nil || !strings.Contains(err.Error(), text) {
		f.t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func configMapDoc(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}", name, value)
}

func jobDoc(name, image string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: %s}]}}}}`, name, image)
}

func goesOnAfterARefusal(f fixture) {
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: later}}"
	later := f.ref("rbac.authorization.k8s.io/v1", "Role", "later")
	f.succeed(f.of(configMapDoc("a", "1"), configMapDoc("old", "1")))

	f.failWith("cannot create", f.of(configMapDoc("INVALID", "1"), role))
	f.lacks(later)
	fault := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, "/configmaps/"), Status: http.StatusGatewayTimeout})
	f.fail(func(ctx context.Context, o Options) error {
		o.Timeout = time.Second
		return f.of(configMapDoc("a", "2"), role)(ctx, o)
	})
	f.lacks(later)
	fault.Remove()

	f.target.Patch(f.t, f.ref("v1", "ConfigMap", "a"), "immutable: true")
	f.failWith("immutable", f.of(configMapDoc("a", "2"), role))
	f.holds(later, "metadata.name", "later")
	f.expect("deployed failed failed failed", "a old")

	// An uninstall reaches the Role first. A webhook that is down gives this 500.
	f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodDelete, "/roles/")})
	f.failWith("cannot delete Role", f.away)
	f.expect("deployed failed failed uninstalling", "")
}

func letsTheLastOfTwinsWin(f fixture) {
	f.succeed(f.to("b"))
	const count = 8
	var twins []string
	for i := range count {
		twins = append(twins, configMapDoc("a", fmt.Sprint(i)))
	}
	for range 2 {
		f.succeed(f.of(twins...))
		f.holds(f.ref("v1", "ConfigMap", "a"), "data.key", fmt.Sprint(count-1))
	}
}

func replacesAFailedAttemptsJob(f fixture) {
	const name = "migrate-{{ .Release.Revision }}"
	job := f.ref("batch/v1", "Job", "migrate-1")
	f.target.Kubelet(f.t, f.release.Namespace, harness.ByImage)

	f.fail(f.of(jobDoc(name, "fail")))
	first := f.target.Get(f.t, job).GetUID()
	f.fail(f.of(jobDoc(name, "fail")))
	if f.target.Get(f.t, job).GetUID() == first {
		f.t.Error("the Job that failed did not run again")
	}

	// This one completes, so only its template stands in the way of the next.
	f.failWith("INVALID", f.of(jobDoc(name, "one"), jobDoc("INVALID", "one")))
	f.succeed(f.of(jobDoc(name, "two")))

	f.failWith("immutable", f.of(jobDoc("migrate-1", "three")))
	f.failWith("immutable", f.of(jobDoc("migrate-1", "three")))
	f.holds(job, "spec.template.spec.containers[0].image", "two")
}

func sparesAnAdoptedJob(f fixture) {
	f.target.Apply(f.t, jobDoc("theirs, namespace: "+f.release.Namespace+
		", labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: "+f.release.Namespace+"}", "one"))
	for range 2 {
		f.failWith("immutable", f.of(jobDoc("theirs", "two")))
	}
}

func waitsOutAnEarlierFailure(f fixture) {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: %s}]}}}}`
	const failed = "/web: Progress deadline exceeded"
	to := func(setting, image string) act {
		return f.of(configMapDoc("a", setting), fmt.Sprintf(deployment, image))
	}
	heal := make(chan struct{})
	f.target.Kubelet(f.t, f.release.Namespace, func(*harness.Object) harness.Outcome {
		select {
		case <-heal:
			return harness.Succeeded
		default:
			return harness.Failed
		}
	})
	f.failWith(failed, to("broken", "one"))
	f.failWith(failed, to("broken", "one"))
	f.failWith(failed, to("still broken", "two"))

	op := f.start(to("fixed", "two"))
	harness.Eventually(f.t, func() error {
		select {
		case <-op.Done():
		default:
			if op.Progress() == "" {
				return errors.New("it does not wait yet")
			}
		}
		return nil
	})
	close(heal)
	<-op.Done()
	harness.Must(f.t, op.Err())
}

func removesThroughAnotherVersion(f fixture) {
	for i, remove := range []act{
		func(ctx context.Context, o Options) error { return f.Rollback(ctx, o, 1, revision.Facts{Owner: "us"}) },
		f.away,
	} {
		group := fmt.Sprintf("retired%d.example.org", i)
		direct.ServeGadgets(f.t, f.target, group, true)
		f.succeed(f.to("a"))
		f.succeed(f.of("{apiVersion: " + group + "/v1, kind: Gadget, metadata: {name: g}}"))
		direct.ServeGadgets(f.t, f.target, group, false)
		f.succeed(remove)
		f.lacks(f.ref(group+"/v2", "Gadget", "g"))
	}
}

func runsPostDeleteHooksWhileHeld(f fixture) {
	// With this policy the hook has no wait of its own for the short time-out to end.
	hook := configMapDoc("hook, annotations: {helm.sh/hook: post-delete, helm.sh/hook-delete-policy: hook-failed}", "1")
	f.succeed(f.of(configMapDoc("held, finalizers: [example.org/hold]", "1"), hook))
	f.failWith("timed out", func(ctx context.Context, o Options) error {
		o.Wait, o.Timeout = true, time.Millisecond
		return f.Uninstall(ctx, Removal{Options: o, Owner: "us"})
	})
	f.expect("uninstalling", "held hook")
	f.target.Patch(f.t, f.ref("v1", "ConfigMap", "held"), "metadata: {finalizers: null}")
	f.succeed(f.away)
	f.expect("", "hook")
}

func rollsBackToTheBaseFacts(f fixture) {
	f.succeed(f.to("a"))
	base := f.history().Last().Facts
	base.Patches = strings.Repeat("ab", 32)
	f.fail(f.to("a INVALID", func(d *Deployment) { d.BaseFacts = &base }))
	f.succeed(func(ctx context.Context, o Options) error { return f.Rollback(ctx, o, 1, revision.Facts{Owner: "us"}) })
	f.expect("superseded failed deployed", "a")
	if got := f.history().Last().Patches; got != base.Patches {
		f.t.Errorf("the rollback has the patches %q, want %q", got, base.Patches)
	}
}

func queuesAgainAfterATimeSlice(f fixture) {
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: later}}"
	later := f.ref("rbac.authorization.k8s.io/v1", "Role", "later")
	slow := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/configmaps"), Hang: true})
	op := f.start(f.of(configMapDoc("a", "1"), role))
	until := func(what string, holds func() bool) {
		harness.Eventually(f.t, func() error {
			if !holds() {
				return errors.New("not yet so: " + what)
			}
			return nil
		})
	}
	until("the first object is being written", func() bool { return slow.Fired() > 0 })

	// This is what the end of a time slice does.
	op.ReleaseSlot()
	acquired := make(chan error)
	other := f.runner.Run("other", func() {}, func(ctx context.Context, op *operation.Operation) error {
		acquired <- op.AcquireSlot()
		<-ctx.Done()
		return nil
	})
	harness.Must(f.t, <-acquired)
	slow.Remove()
	until("the install waits for a slot", func() bool { return f.runner.Queued() == 1 })
	f.lacks(later)

	other.Cancel(nil)
	<-op.Done()
	harness.Must(f.t, op.Err())
	f.holds(later, "metadata.name", "later")
}
