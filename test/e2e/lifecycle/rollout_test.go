package lifecycle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

var noError = harness.Condition("Synced", "True")

// inWave labels a Release. Cluster-scoped ones of all cases can select each other, hence the namespace.
func inWave(name string) string { return `metadata: {labels: {wave: "` + name + `-${NS}"}}` }

func afterWave(name string) string { return `after: {matchLabels: {wave: "` + name + `-${NS}"}}` }

// closedWindow opens in half a day.
func closedWindow() (line string, opens time.Time) {
	zone, _ := time.LoadLocation("Asia/Kolkata")
	opens = time.Now().In(zone).Add(12 * time.Hour).Truncate(time.Minute)
	return fmt.Sprintf(`windows: [{schedule: "%d %d * * *", duration: 1h, timeZone: Asia/Kolkata}]`+"\n", opens.Minute(), opens.Hour()), opens
}

func TestABadVersionStopsAtTheCanaryWhicheverIsEditedFirst(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	v1, good := serve(c, sample(c, "1.0.0")), serve(c, sample(c, "3.0.0"))
	bad := serve(c, sample(c, "2.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: Invalid} }`))
	// A first install waits for nobody, and the canary needs no rollout of its own.
	last := c.Release(harness.ClusterScoped, "last", v1+"rollout: {soak: 0s, "+afterWave("second")+"}", seldomPolled)
	second := c.Release(harness.ClusterScoped, "second", v1+"rollout: {soak: 2s, "+afterWave("canary")+"}", inWave("second"), seldomPolled)
	last.Wait(harness.Ready)
	second.Wait(harness.Ready, harness.Field("status.atProvider.rollout.id", "1.0.0"))
	last.Edit(bad)
	second.Edit(bad)
	second.Wait(harness.NotReady("WaitingForRollout", "selects no other Release"), noError)

	canary := c.Release(harness.ClusterScoped, "canary", v1+"remediation: {strategy: Rollback}", inWave("canary"), seldomPolled)
	canary.Wait(harness.Ready)
	second.Wait(harness.NotReady("WaitingForRollout", canary.Name, "2.0.0"), installed)
	canary.Edit(bad)
	canary.Wait(harness.NotReady("RetriesExhausted"))
	second.Wait(harness.NotReady("WaitingForRollout", canary.Name, "has failed"), noError, installed, harness.Field("status.atProvider.rollout.waitingFor", canary.Name))
	last.Wait(harness.NotReady("WaitingForRollout", second.Name), noError, installed)

	for _, r := range []*harness.Release{last, second, canary} {
		r.Edit(good)
	}
	last.Wait(harness.Ready, harness.Version("3.0.0"), upgraded)
	ready := canary.Wait(harness.Ready).Condition("Ready").LastTransitionTime.Time
	second.Wait(harness.Ready, harness.Version("3.0.0"), upgraded)
	if began := second.History()[1].Info.LastDeployed.Time; began.Sub(ready) < 2*time.Second {
		t.Errorf("the canary was Ready at %s, and the next wave began at %s, before the soak was over", ready, began)
	}
}

func TestOnlyAHealthyCanaryWithTheSameIDCounts(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	canary := c.Release(harness.Namespaced, "canary", serve(c, sample(c, "1.0.0", deployment))+"healthCheck: true\nrollout: {id: a}", inWave("canary"), seldomPolled)
	rest := c.Release(harness.Namespaced, "rest", serve(c, sample(c, "1.0.0"))+"rollout: {id: a, "+afterWave("canary")+"}")
	c.SetOutcome("Deployment", "web", harness.Succeeded)
	canary.Wait(harness.Ready)
	rest.Wait(harness.Ready)

	rest.Edit(`{values: {message: b}, rollout: {id: b}}`)
	version := rest.Wait(harness.NotReady("WaitingForRollout", canary.Name, "has not proved the id b")).GetResourceVersion()
	quiet(c)
	rest.Wait(harness.Field("metadata.resourceVersion", version), installed)

	c.SetOutcome("Deployment", "web", harness.Pending)
	canary.Edit(`{values: {message: b}, rollout: {id: b}}`)
	canary.Wait(upgraded, harness.NotReady("Unhealthy"))
	rest.Wait(harness.NotReady("WaitingForRollout", canary.Name, "unhealthy"), installed)
	rest = c.Restore(rest)
	rest.Wait(harness.NotReady("WaitingForRollout", canary.Name, "unhealthy"), installed)

	rest.Edit(`rollout: {soak: 1h}`)
	c.SetOutcome("Deployment", "web", harness.Succeeded)
	since := canary.Wait(harness.Ready).Field("status.atProvider.rollout.readySince")
	at, err := time.Parse(time.RFC3339, since)
	harness.Must(t, err)
	rest.Wait(harness.NotReady("WaitingForRollout", at.Add(time.Hour).Format(time.RFC3339)), installed)
	rest.Edit(`rollout: {soak: null}`)
	rest.Wait(harness.Ready, upgraded)
}

func inState(state string) harness.Check {
	return harness.Field("status.atProvider.rollout.state", state)
}

func TestACanaryProvesOnlyWhatItRunsInGoodHealth(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	chart := func(version, content string) string {
		return serve(c, sample(c, version, strings.NewReplacer("name: web}", `name: "{{ .Release.Name }}"}`, "web:1", "web:"+content).Replace(deployment)))
	}
	canary := c.Release(harness.Namespaced, "canary", chart("1.0.0", "1"), inWave("canary"), seldomPolled)
	rest := c.Release(harness.Namespaced, "rest", chart("1.0.0", "1")+"rollout: {soak: 1h, "+afterWave("canary")+"}", seldomPolled)
	rest.Wait(harness.Ready)
	held := func(why string) harness.Check {
		return harness.All(harness.NotReady("WaitingForRollout", canary.Name, why), installed)
	}

	// The canary has default settings, and is Ready although no Pod is.
	second := chart("2.0.0", "2")
	canary.Edit(second)
	rest.Edit(second)
	canary.Wait(harness.Ready, upgraded, inState("Upgrading"))
	rest.Wait(held("has not proved"))
	c.SetOutcome("Deployment", canary.HelmName, harness.Succeeded)
	rest.Wait(held("has to stay healthy"))
	c.SetOutcome("Deployment", canary.HelmName, harness.Pending)
	rest.Wait(held("is unhealthy"))
	rest.Edit(`rollout: {soak: 1s}`)
	rest.Stays(settle, installed)

	// Neither other content of the same version counts, nor the loss of Helm's records.
	rest.Edit(chart("2.0.0", "other"))
	c.SetOutcome("Deployment", canary.HelmName, harness.Succeeded)
	canary.Wait(inState("Proved"))
	rest.Wait(held("has not proved this content"))
	c.Target.Delete(t, c.Ref("v1", "Secret", "sh.helm.release.v1."+rest.HelmName+".v1"))
	lost := harness.All(harness.NotReady("WaitingForRollout"), absent, harness.Field("status.atProvider.history", ""))
	rest.Wait(lost)
	rest.Stays(settle, lost)

	// A canary that is ahead holds nobody back, even if it has failed there.
	canary.Edit(chart("3.0.0", "3"))
	canary.Wait(harness.Revision(3))
	c.SetOutcome("Deployment", canary.HelmName, harness.Failed)
	canary.Wait(inState("Failed"))
	rest.Edit(second)
	rest.Wait(harness.Ready, harness.Version("2.0.0"))

	// It is no upgrade to restore what was deployed.
	rest.Edit(`rollout: {soak: 1h}`)
	rest.Wait(harness.Ready)
	c.Target.Delete(t, c.Ref("v1", "Secret", "sh.helm.release.v1."+rest.HelmName+".v1"))
	rest.Wait(harness.Ready, installed)
}

func TestAProofIsWithdrawnWhenTheCanaryGoesBack(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	v1, v2 := serve(c, sample(c, "1.0.0")), serve(c, sample(c, "2.0.0"))
	canary := c.Release(harness.Namespaced, "canary", v1, inWave("canary"), seldomPolled)
	rest := c.Release(harness.Namespaced, "rest", v1+"rollout: {soak: 1s, "+afterWave("canary")+"}", seldomPolled)
	rest.Wait(harness.Ready)
	for i, chart := range []string{v1, v2, v1} {
		canary.Edit(chart)
		canary.Wait(harness.Revision(i+1), inState("Proved"))
	}
	rest.Edit(v2)
	rest.Wait(harness.NotReady("WaitingForRollout", "has not proved"), installed)
}

func TestAConfigMapThatAllWavesReadGoesWaveByWave(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.ConfigMap("shared", map[string]string{"values.yaml": "name: valid"})
	spec := serve(c, sample(c, "1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-{{ .Values.name }}"} }`)) +
		"valuesFrom: [{configMapKeyRef: {name: shared}}]\n"
	canary := c.Release(harness.Namespaced, "canary", spec, inWave("canary"), seldomPolled)
	rest := c.Release(harness.Namespaced, "rest", spec+"rollout: {soak: 1s, "+afterWave("canary")+"}", seldomPolled)
	rest.Wait(harness.Ready)
	canary.Wait(inState("Proved"))

	c.ConfigMap("shared", map[string]string{"values.yaml": "name: INVALID"})
	rest.Wait(harness.NotReady("WaitingForRollout", "has failed"), installed)
	c.ConfigMap("shared", map[string]string{"values.yaml": "name: fixed"})
	rest.Wait(harness.Ready, upgraded)
}

func TestACycleOfWavesIsNamed(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	v1, v2 := serve(c, sample(c, "1.0.0")), serve(c, sample(c, "2.0.0"))
	a := c.Release(harness.Namespaced, "a", v1+"rollout: {"+afterWave("all")+"}", inWave("all"), seldomPolled)
	b := c.Release(harness.Namespaced, "b", v1+"rollout: {"+afterWave("all")+"}", inWave("all"), seldomPolled)
	for _, r := range []*harness.Release{a, b} {
		r.Wait(harness.Ready)
		r.Edit(v2)
	}
	cycle := harness.All(harness.NotReady("DependencyCycle", "rollout.after", a.Name, b.Name), installed)
	a.Wait(cycle)
	b.Wait(cycle)

	// One link of a cycle may be dependsOn.
	b.Edit("rollout: null\n" + dependsOn("a"))
	b.Wait(harness.NotReady("WaitingForRelease"))
	a.Wait(cycle)
	b.Edit(`dependsOn: null`)
	a.Wait(harness.Ready, upgraded)
}

func TestARetryNeedsNoWindow(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	closed, _ := closedWindow()
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+"remediation: {retries: 0}", seldomPolled)
	r.Wait(harness.Ready)
	r.Edit(serve(c, sample(c, "2.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: "{{ .Release.Namespace }}-more", name: more} }`)))
	r.Wait(harness.NotReady("RetriesExhausted"), harness.History("deployed", "failed"))

	r.Edit(closed)
	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: Namespace, metadata: {name: "${NS}-more"}}`))
	r.Annotate(requestedAt, "1")
	r.Wait(harness.Ready, harness.Version("2.0.0"))
}

func TestAnUpgradeWaitsForItsWindow(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	closed, opens := closedWindow()
	host := charthost.New(t, charthost.Options{})
	r := c.Release(harness.Namespaced, "web", chartAt(host.Add(sample(c, "1.0.0")))+closed+"driftDetection: {mode: Correct}", seldomPolled)
	r.Wait(harness.Ready, installed)

	waiting := harness.All(harness.NotReady("WaitingForWindow", opens.Format(time.RFC3339)), noError)
	r.Edit(`values: {message: second}`)
	r.Wait(waiting, installed)
	config := c.Ref("v1", "ConfigMap", r.HelmName)
	c.Target.Patch(t, config, `data: {message: edited}`)
	r.Wait(onTarget(c, config, "data.message", "hello"), waiting, installed)
	r.Annotate("helm.crossplane.io/force-upgrade", "now")
	r.Wait(harness.Ready, upgraded)
	r.Edit(`values: {message: third}`)
	r.Wait(waiting, upgraded)
	r.Edit(`windows: [{schedule: "* * * * *", duration: 1m}]`)
	r.Wait(harness.Ready, harness.Revision(3))

	for field, mistake := range map[string]string{
		"windows[0].schedule":    `windows: [{schedule: "0 25 * * *", duration: 1h}]`,
		"windows[0].timeZone":    `windows: [{schedule: "0 22 * * *", duration: 1h, timeZone: Europe/Berlim}]`,
		"rollout.after":          `rollout: {after: {matchLabels: {wave: "a,b=c"}}}`,
		"healthRules[0].current": `healthRules: [{apiVersion: v1, kind: Service, current: "spec.type = 'a'"}]`,
	} {
		r.Edit(mistake)
		r.Wait(harness.NotReady("InvalidInput", field), harness.Revision(3))
		r.Edit(`{windows: null, rollout: null, healthRules: null}`)
	}
	r.Edit(closed)
	r.Delete()
	r.Wait(harness.Gone, absent)
}
