package commands

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const newMessage = "+  message: changed"

func TestADiffSaysWhatItWouldWaitForAndShowsTheChange(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := c.Release(harness.Namespaced, "web", serve(t, charthost.Sample("app", "1.0.0")))
	r.Wait(harness.Ready)
	c.Proxy.Reset()
	const facts = "apiVersion: v1, kind: ConfigMap, name: facts"
	closed := fmt.Sprintf(`windows: [{schedule: "0 %d * * *", duration: 1h}]`, time.Now().UTC().Add(12*time.Hour).Hour())
	for fields, mentions := range map[string][]string{
		closed:                       {"would wait for a window", "opens at"},
		"waitFor: [{" + facts + "}]": {"would wait for an object on the target", "facts does not exist yet (waitFor[0])"},
		"valuesFrom: [{targetFieldRef: {" + facts + ", fieldPath: data.values}}]\n" +
			"set: [{name: url, format: 'https://%s', valueFrom: {targetFieldRef: {" + facts + ", fieldPath: data.host}}}]": {
			"would wait for an object on the target", "facts does not exist yet", "https://not-yet-known",
		},
	} {
		runDiff(c, edited(c, r, forProvider("values: {message: changed}\n"+fields))).Expect(t, 2, append(mentions, newMessage)...)
	}
	runDiff(c, edited(c, r, forProvider("installed: false"), "spec: {managementPolicies: [Observe, Create, Update]}")).Expect(t, 2, "Stall", "needs both Update and Delete")
	needs := serve(t, chartOf("2.0.0", `{{ required "a host is needed" .Values.host }}`)) + "valuesFrom: [{targetFieldRef: {" + facts + ", fieldPath: data.values}}]"
	runDiff(c, edited(c, r, forProvider(needs))).Expect(t, 2, "would wait for an object on the target", "a host is needed")
	equal(t, "writes", 0, len(c.Proxy.Requests(harness.IsWrite)))
}

func TestADiffSeesTheOtherReleasesInItsFiles(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t), serve(t, charthost.Sample("app", "1.0.0"))
	canary := c.Release(harness.Namespaced, "canary", chart, `metadata: {labels: {wave: first}}`)
	rest := c.Release(harness.Namespaced, "rest", chart+"rollout: {after: {matchLabels: {wave: first}}}")
	canary.Wait(harness.Ready)
	rest.Wait(harness.Ready)
	change, upgrade := forProvider("values: {message: changed}"), forProvider(serve(t, charthost.Sample("app", "2.0.0")))
	files := func(manifests ...string) harness.Output { return runDiff(c, strings.Join(manifests, "---\n")) }
	turn := "would wait for its turn in the rollout: Release " + canary.Name

	files(edited(c, rest, upgrade)).Expect(t, 2, turn, "+  version: 2.0.0")
	// Once the canary has proved its values, only its own change makes the rest wait for it.
	canary.Wait(harness.Field("status.atProvider.rollout.state", "Proved"), func(_ *harness.Release, o *harness.Object) error {
		if o.Field("status.atProvider.rollout.values") == "" {
			return errors.New("the canary's values are too new")
		}
		return nil
	})
	files(edited(c, rest, change), edited(c, canary)).Expect(t, 2, newMessage, "waiting 30s").Hides(t, turn)
	files(edited(c, rest, change), edited(c, canary, change)).Expect(t, 2, turn, newMessage)

	added := edited(c, canary, `metadata: {name: added, labels: {wave: new}}`)
	files(edited(c, rest, change, forProvider("rollout: {after: {matchLabels: {wave: new}}}")), added).Expect(t, 2, "rollout: Release added")
	files(edited(c, rest, change, forProvider("dependsOn: [{name: added}]")), added).Expect(t, 2, "would wait for another Release: Release added", "is not Ready")

	// Releases that a Composition is yet to name are told apart.
	unnamed := edited(c, canary, `metadata: {name: null, generateName: site-}`)
	files(unnamed, unnamed).Expect(t, 2, "site-xxxx1: Install", "site-xxxx2: Install")
}

func TestTemplateCannotReadTheTarget(t *testing.T) {
	t.Parallel()
	run := func(optional bool) harness.Output {
		set := fmt.Sprintf("set: [{name: message, valueFrom: {targetFieldRef: {apiVersion: v1, kind: Service, name: db, fieldPath: spec.clusterIP, optional: %t}}}]", optional)
		return harness.Command{Stdin: releaseOf("web", serve(t, charthost.Sample("app", "1.0.0"))+set)}.Run(t, "template", "-f", "-")
	}
	run(false).Expect(t, 1, "set[0].valueFrom.targetFieldRef", "no target cluster", "Service db").Hides(t, "ConfigMap")
	run(true).Expect(t, 0, `message: "hello"`, "targetFieldRef is left out")
}
