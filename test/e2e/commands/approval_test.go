package commands

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

var planCell = regexp.MustCompile("(?m)`([0-9a-z]{10})` \\|$")

// approving returns the patch with the annotation that approves the plan which the Markdown of a diff names.
func approving(c *harness.Case, manifests, patch string) string {
	c.T.Helper()
	text := runDiff(c, manifests, "-o", "markdown").Expect(c.T, 2, "helm.crossplane.io/approve").Stdout
	return fmt.Sprintf("%s\nmetadata: {annotations: {helm.crossplane.io/approve: %q}}", patch, planCell.FindStringSubmatch(text)[1])
}

func TestThePlanOfADiffIsTheOneThatTheProviderAccepts(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Secret("login", map[string]string{"value": "first-password"})
	first := c.Release(harness.Namespaced, "first", serve(t, chartOf("1.0.0", messageChart))+"installed: false")
	first.Wait(harness.Ready)

	// Another wait comes before the approval.
	install := edited(c, first, "metadata: {name: web}",
		forProvider("installed: true\napproval: Manual\ndependsOn: [{name: "+first.Name+"}]\nset: [{name: message, valueFrom: {secretKeyRef: {name: login}}}]"))
	approval := approving(c, install, "")
	r := applyRelease(c, install)
	r.Patch(approval)
	first.Edit("installed: true")
	r.Wait(harness.Ready, harness.Revision(1))

	upgrade, secret := forProvider(serve(t, chartOf("2.0.0", messageChart))), map[string]string{"value": "second-password"}
	approved := approving(c, edited(c, r, upgrade)+"---\n"+secretOf(c, "login", secret), upgrade)
	runDiff(c, edited(c, r, approved)+"---\n"+secretOf(c, "login", secret)).Expect(t, 2, "Upgrade").Hides(t, "approv")
	c.Secret("login", secret)
	r.Patch(approved)
	r.Wait(harness.Ready, harness.Revision(2))

	// The provider's ID depends on the UID of a Secret, and on a generated name.
	newSecret := edited(c, r, forProvider("set: [{name: message, valueFrom: {secretKeyRef: {name: new}}}]")) + "---\n" + secretOf(c, "new", map[string]string{"value": "third-password"})
	unnamed := edited(c, r, "metadata: {name: null, generateName: web-}", forProvider("dependsOn: null"))
	runDiff(c, newSecret+"---\n"+unnamed).Expect(t, 2, "web: Upgrade", "Install", "would wait for the approval").Hides(t, "helm.crossplane.io/approve")

	move := forProvider("onMove: Uninstall\nnamespace: ${NS}-moved")
	r.Patch(approving(c, edited(c, r, move), move))
	r.Wait(harness.History(), harness.Field("status.atProvider.plan.action", "Install"))
}

func TestTheMarkdownOfAFleetHasOneTableAndEachDiffOnce(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.ProviderConfigs(c.Namespace+"-second", c.Control.Kubeconfig())
	before, after := serve(t, chartOf("1.0.0", messageChart, configMap(`"{{ .Release.Name }}-old"`))), serve(t, chartOf("2.0.0", messageChart))
	releases := []*harness.Release{
		c.Release(harness.Namespaced, "eu", before, externalName("web")),
		c.Release(harness.Namespaced, "us", before, externalName("web"), `spec: {providerConfigRef: {name: "${NS}-second"}}`),
		c.Release(harness.Namespaced, "blog", before, externalName("blog")),
	}
	var manifests []string
	for _, r := range releases {
		r.Wait(harness.Ready)
		manifests = append(manifests, edited(c, r, forProvider(after)))
	}
	text := runDiff(c, strings.Join(manifests, "---\n"), "-o", "markdown").Expect(t, 2).Stdout
	equal(t, "the table", strings.Split(c.Expand(strings.ReplaceAll(`| Release | Cluster | Action | Version | Deleted, retained or recreated |
| --- | --- | --- | --- | --- |
| '${NS}/eu-${NS}' | '${NS}' | Upgrade | 'app 1.0.0 → 2.0.0' | **Deleted:** 'ConfigMap web-old' |
| '${NS}/us-${NS}' | '${NS}-second' | Upgrade | 'app 1.0.0 → 2.0.0' | **Deleted:** 'ConfigMap web-old' |
| '${NS}/blog-${NS}' | '${NS}' | Upgrade | 'app 1.0.0 → 2.0.0' | **Deleted:** 'ConfigMap blog-old' |`, "'", "`")), "\n"), strings.Split(text, "\n")[:5])
	equal(t, "diffs", 2, strings.Count(text, "```diff"))
}
