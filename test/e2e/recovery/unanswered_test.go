package recovery

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func fired(fault *harness.Injection, times int) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		if fault.Fired() < times {
			return errors.Errorf("the fault has broken %d requests, want %d", fault.Fired(), times)
		}
		return nil
	}
}

func TestAForeign404IsNotTakenForAbsent(t *testing.T) {
	t.Parallel()
	for name, respond := range map[string]http.HandlerFunc{
		"Text": http.NotFound,
		"JSON": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"message": "no route", "details": {"name": "route"}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			r := deployDocuments(c, "db", documents("role", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: role}}", "login",
				`{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {
				password: {{ dig "data" "password" (randAlphaNum 12 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }} } }`))
			r.Wait(harness.Ready)
			login := c.Ref("v1", "Secret", "login")
			password := c.Target.Get(t, login).Field("data.password")

			lookup := c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodGet, "/secrets/login"), Nth: 1, Respond: respond})
			r.Annotate(forceUpgrade, "1")
			r.Wait(harness.Ready, harness.History("superseded", "deployed"), fired(lookup, 1))
			if got := c.Target.Get(t, login).Field("data.password"); got != password {
				t.Error("the chart has made a new password")
			}

			deletion := c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodDelete, "/roles/role"), Nth: 1, Respond: respond})
			r.Delete()
			r.Wait(harness.Gone, fired(deletion, 1), gone(c, c.Ref("rbac.authorization.k8s.io/v1", "Role", "role")))
		})
	}
}

func TestNothingIsPrunedBecauseAnAPIIsDown(t *testing.T) {
	t.Parallel()
	// A dead API would hold up the deletion of other tests' namespaces.
	c := harness.New(t, harness.OwnTarget)
	c.Target.Apply(t, charthost.CRD("flaky.example", "Gadget", "gadgets", "v1"))
	under := func(api, name string) string {
		return fmt.Sprintf("{{ if .Capabilities.APIVersions.Has %q }}%s{{ end }}", api, configMapDoc(name))
	}
	harness.Eventually(t, func() error {
		_, err := c.Target.Clientset.Discovery().ServerResourcesForGroupVersion("flaky.example/v1")
		return err
	})
	group := deployDocuments(c, "group", documents("a", under("flaky.example/v1", "group"), "b", under("other.example/v1/Gadget", "never")))
	kind3 := deployDocuments(c, "kind3", documents("a", under("flaky.example/v1/Gadget", "kind3")))
	kind4 := deployDocuments(c, "kind4", documents("a", under("flaky.example/v1/Gadget", "kind4"))+"helmVersion: 4")
	all := []*harness.Release{group, kind3, kind4}
	for _, r := range all {
		r.Wait(harness.Ready)
	}
	safe := survive(c, c.Ref("v1", "ConfigMap", "group"), c.Ref("v1", "ConfigMap", "kind3"), c.Ref("v1", "ConfigMap", "kind4"))

	c.Target.Delete(t, crdRef(c, "gadgets.flaky.example"))
	service := c.Ref("apiregistration.k8s.io/v1", "APIService", "v1.flaky.example")
	group.Wait(gone(c, service))
	c.Target.Apply(t, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.flaky.example}, spec: {group: flaky.example,
		version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}}`)
	harness.Eventually(t, func() error {
		if _, _, err := c.Target.Clientset.Discovery().ServerGroupsAndResources(); err == nil {
			return errors.New("discovery does not show the dead API")
		}
		return nil
	})
	for _, r := range all {
		r.Annotate(forceUpgrade, "1")
	}
	group.Wait(harness.Ready, harness.Revision(2), safe, gone(c, c.Ref("v1", "ConfigMap", "never")))
	for _, r := range []*harness.Release{kind3, kind4} {
		r.Wait(harness.NotSynced("cannot tell", "APIService"), harness.History("deployed"), safe)
	}
}

func TestAJobPassesOnlyIfItsSuccessWasSeen(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		outcome  harness.Outcome
		mayWatch bool
		want     harness.Check
	}{
		"Failed":            {outcome: harness.Failed, want: harness.NotSynced("backoff limit")},
		"Succeeded":         {outcome: harness.Succeeded, want: harness.Ready},
		"Running":           {outcome: harness.Pending, want: harness.NotSynced("deleted before it finished")},
		"RunningAndWatched": {outcome: harness.Pending, mayWatch: true, want: harness.NotSynced("deleted before it finished")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			if !tc.mayWatch {
				c.Proxy.Inject(harness.Fault{Match: harness.IsWatch, Status: http.StatusForbidden})
			}
			// The Job comes and goes before the provider hears that it was created.
			held := c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/jobs"), After: true, Hang: true})
			r := deployDocuments(c, "db", documents("job", `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}},
				spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`)+"remediation: {retries: 0}")
			c.SetOutcome("Job", "migrate", tc.outcome)
			c.Target.Delete(t, c.Ref("batch/v1", "Job", "migrate"), client.PropagationPolicy("Background"))
			held.Remove()
			r.Wait(tc.want)
		})
	}
}

func TestAnOutageDuringAnUpgradeSpendsNoRetryUntilWaitTimeout(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := app(c, harness.Namespaced, "web", `remediation: {strategy: Rollback}`)
	r.Wait(harness.Ready)
	writes := harness.Matching(http.MethodPatch, "/configmaps/")

	// The server goes away with the write under way, as in a restart.
	c.Proxy.Inject(harness.Fault{Match: writes, Nth: 1, After: true, Do: func() { c.Proxy.SetDown(true) }})
	r.Edit(`values: {data: {a: b}}`)
	r.Wait(harness.NotReady("trying again"))
	c.Proxy.SetDown(false)
	r.Wait(harness.Ready, harness.History("superseded", "deployed"), attempts(0), data(c, `{"a":"b"}`))

	c.Proxy.Inject(harness.Fault{Match: writes, Status: http.StatusServiceUnavailable})
	r.Edit(`{values: {data: {a: c}}, waitTimeout: 1s}`)
	r.Wait(harness.NotReady("RetriesExhausted", "Service Unavailable"), attempts(1))
}

func TestAnObjectThatIsBeingDeletedIsAwaitedAndCreated(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := deployDocuments(c, "db", documents("a", claimDoc("data")))
	r.Wait(harness.Ready)
	claim := claimRef(c, "data")
	old := sameObject(c, claim)
	c.Target.Patch(t, claim, `metadata: {finalizers: [example.org/in-use]}`)
	c.Target.Delete(t, claim)

	r.Annotate(forceUpgrade, "1")
	r.Wait(harness.NotReady("PersistentVolumeClaim", "data", "example.org/in-use"))
	c.Target.Patch(t, claim, `metadata: {finalizers: null}`)
	r.Wait(harness.Ready, harness.History("superseded", "deployed"), not(old, "the claim is the old one"), not(gone(c, claim), "the claim is gone"))
}

func TestAnObjectThatSomeoneMakesDuringAHookIsNotTaken(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := deployDocuments(c, "db", documents("a", claimDoc("data"), "job", `{apiVersion: batch/v1, kind: Job,
		metadata: {name: slow, annotations: {helm.sh/hook: pre-install}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`))
	c.SetOutcome("Job", "slow", harness.Pending)
	c.Target.Apply(t, c.Expand(claimDoc("data, namespace: ${NS}")))
	safe := survive(c, claimRef(c, "data"))
	c.SetOutcome("Job", "slow", harness.Succeeded)
	r.Wait(harness.NotSynced("exists and is not marked"))
	r.Delete()
	r.Wait(harness.Gone, safe)
}

func TestLostRecordsOfMoreObjectsThanStatusLists(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := deployDocuments(c, "many", documents(
		"many", "{{ range until 250 }}\n---\n"+configMapDoc(`"c{{ . }}"`)+"\n{{ end }}",
		"unlisted", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: unlisted}}"))
	r.Wait(harness.Ready)
	r.Edit(`approval: Manual`)
	r.Wait(harness.Ready)
	c.Target.Delete(t, record(c, r.HelmName, 1))
	r.Wait(harness.NotReady("AwaitingApproval"))

	r.Delete()
	r.Wait(harness.Gone, harness.Event("Warning ObjectsLeft", "1 of the release's 251"))
	if left := c.Target.List(t, c.Ref("v1", "ConfigMap", "")); len(left) > 0 {
		t.Errorf("%d ConfigMaps are left", len(left))
	}
}

func TestAProxyThatDropsImpersonationIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	c.Proxy.DropHeader("Impersonate-User")
	r := app(c, harness.Namespaced, "web", `serviceAccountName: nobody`)
	r.Wait(harness.NotSynced("the cluster sees admin", "nobody"), nothing(c))
}

func TestAHistoryThatCannotBeTrimmedGivesAWarning(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodDelete, "/secrets/"), Status: http.StatusForbidden})
	r := app(c, harness.Namespaced, "web", `maxHistory: 1`)
	r.Wait(harness.Ready)
	r.Annotate(forceUpgrade, "1")
	r.Wait(harness.Ready, harness.History("superseded", "deployed"), harness.Event("Warning HistoryNotTrimmed", "delete Secrets"))
}

func TestALockFromTheFutureIsTimedByOurOwnClock(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plant(c, "web", "deployed", "pending-upgrade")
	// The Helm CLI's lock would take over a minute, and another provider's takes three heartbeats.
	c.Target.Patch(t, record(c, "web", 2), fmt.Sprintf(`metadata: {labels: {helm.crossplane.io/revision: "2", helm.crossplane.io/process: dead, helm.crossplane.io/heartbeat: "%d"}}`,
		time.Now().Add(24*time.Hour).UnixMilli()))
	app(c, harness.Namespaced, "web", "", named("web")).Wait(harness.Ready, harness.Event("Unlocked"))
}

func TestAnEditAfterARestoreEndsAdoptionHeld(t *testing.T) {
	t.Parallel()
	c, charts := harness.New(t), charthost.New(t, charthost.Options{})
	c.Helm(harness.Helm3, "install", "web", charts.Add(charthost.Sample("sample", "2.0.0")))
	r := c.Release(harness.Namespaced, "web", fmt.Sprintf(`chart: {url: %q}`, charts.Add(charthost.Sample("sample", "1.0.0"))), named("web"))
	r.Wait(harness.NotReady("AdoptionHeld"))
	// A restore brings back the status of a later generation.
	c.Control.PatchStatus(t, r.Ref, `status: {atProvider: {adoptionHeldAt: 2}}`)
	r.Edit(`values: {message: go}`)
	r.Wait(harness.Ready, harness.Version("1.0.0"))
}

func TestALostAnswerRunsNoHookTwice(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"name", "generateName"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			c.Kubelet(harness.ByImage)
			lost := c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/jobs"), Nth: 1, After: true, Status: http.StatusGatewayTimeout})
			r := deployDocuments(c, "db", documents("job", `{apiVersion: batch/v1, kind: Job, metadata: {`+name+`: migrate,
				annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`))
			r.Wait(harness.Ready, harness.History("deployed"), fired(lost, 1))
			jobs, deletions := c.Target.List(t, c.Ref("batch/v1", "Job", "")), c.Proxy.Requests(harness.Matching(http.MethodDelete, "/jobs"))
			if len(jobs) != 1 || len(deletions) > 0 {
				t.Errorf("want one Job and no deletion, got %d and %v", len(jobs), deletions)
			}
		})
	}
}

func TestDeployedOutlastsAnUninstallThatIsCalledOff(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Kubelet(harness.ByImage)
	r := app(c, harness.Namespaced, "web", `values: {job: {hook: pre-delete, image: fail}}`)
	versions := c.Control.Watch(t, r.Ref, r.Wait(harness.Ready).GetResourceVersion())
	r.Edit(`installed: false`)
	r.Wait(harness.NotSynced("pre-delete"))
	r.Edit(`installed: true`)
	r.Wait(harness.Ready, harness.Revision(2))
	for _, o := range versions() {
		if o.Field("status.atProvider.deployed") == "" {
			t.Fatalf("deployed is unset in:\n%s", o)
		}
	}
}
