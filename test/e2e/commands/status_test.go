package commands

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// column returns the cells under a header of the first table.
func column(t *testing.T, out harness.Output, header string) (cells []string) {
	t.Helper()
	table, _, _ := strings.Cut(out.Stdout, "\n\n")
	lines := strings.Split(strings.TrimSpace(table), "\n")
	at := strings.Index(" "+lines[0]+" ", " "+header+" ")
	if out.Code != 0 || at < 0 {
		t.Fatalf("want a table with %s, got the exit code %d and:\n%s%s", header, out.Code, out.Stdout, out.Stderr)
	}
	for _, line := range lines[1:] {
		cell, _, _ := strings.Cut(string([]rune(line)[at:]), "   ")
		cells = append(cells, cell)
	}
	return cells
}

func TestStatusSaysWhatRunsWhere(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	one, two := serve(t, chartOf("1.0.0", configMap(`"{{ .Release.Name }}"`))), serve(t, chartOf("2.0.0", configMap("two")))
	inOwnNamespace := func(name string) string { return fmt.Sprintf("namespace: ${NS}-%s\n", name) }
	const label = `metadata: {labels: {case: "${NS}"}}`
	fine := c.Release(harness.ClusterScoped, "a-fine", one+inOwnNamespace("a"), label)
	edited := c.Release(harness.Namespaced, "b-drifted", one+"driftDetection: {mode: Warn}", label)
	waiting := c.Release(harness.Namespaced, "c-waiting", one+"dependsOn: [{name: nobody}]", label, `spec: {providerConfigRef: {kind: ProviderConfig, name: "${NS}"}}`)
	manual := c.Release(harness.Namespaced, "d-manual", one+inOwnNamespace("d"), label)
	broken := c.Release(harness.Namespaced, "e-broken", one, label, `spec: {providerConfigRef: {name: absent}}`)
	fine.Wait(harness.Ready)
	manual.Wait(harness.Ready)
	manual.Edit(two + "approval: Manual")
	edited.Wait(harness.Ready)
	c.Target.Delete(t, c.Ref("v1", "ConfigMap", edited.Get().Field("status.atProvider.objects[0].name")))
	edited.Wait(harness.Condition("Drifted", "True", "DriftDetected"))
	waiting.Wait(harness.NotReady("WaitingForRelease"))
	manual.Wait(harness.NotReady("AwaitingApproval"))
	broken.Wait(harness.NotReady("TargetUnavailable"))

	admin := harness.Command{Kubeconfig: c.Control.Kubeconfig()}
	status := func(args ...string) harness.Output {
		return admin.Run(t, append([]string{"status", "-l=case=" + c.Namespace}, args...)...)
	}
	all := status("-A").Expect(t, 0, "absent does not exist", "1 failing")
	t.Log("\n" + all.Stdout + all.Stderr)
	for header, want := range map[string][]string{
		"NAME":     {broken.Name, manual.Name, waiting.Name, edited.Name, fine.Name},
		"CONFIG":   {"absent", c.Namespace, c.Namespace, c.Namespace, c.Namespace},
		"DEPLOYED": {"-", "1.0.0", "-", "1.0.0", "1.0.0"},
		"WANTED":   {"1.0.0", "2.0.0", "1.0.0", "1.0.0", "1.0.0"},
		"REASON":   {"TargetUnavailable", "AwaitingApproval", "WaitingForRelease", "DriftDetected", "Available"},
		"DRIFT":    {"-", "-", "-", "Yes", "-"},
	} {
		equal(t, header, want, column(t, all, header))
	}
	for flags, want := range map[string][]string{
		"":                            {fine.Name},
		"-n " + c.Namespace:           {broken.Name, manual.Name, waiting.Name, edited.Name},
		"-A --not-ready":              {broken.Name, manual.Name, waiting.Name},
		"-A --provider-config absent": {broken.Name},
		"-A -o wide " + manual.Name:   {manual.Name},
	} {
		equal(t, "names with "+flags, want, column(t, status(strings.Fields(flags)...), "NAME"))
	}
	status("-A", fine.Name, "nobody").Expect(t, 1, fine.Name, "named nobody")

	var report struct {
		Releases []struct {
			Wanted   string
			Deployed struct{ Version string }
			Target   struct{ Namespace string }
		}
	}
	harness.Must(t, json.Unmarshal([]byte(status("-A", "-o", "json", manual.Name).Stdout), &report))
	r := report.Releases[0]
	equal(t, "JSON", []string{"1.0.0", "2.0.0", c.Namespace + "-d"}, []string{r.Deployed.Version, r.Wanted, r.Target.Namespace})
}

func TestStatusNeedsOnlyTheRightToListReleases(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(t, chartOf("1.0.0", configMap("one"))))
	budget := c.Namespace + "-budget"
	c.Control.Apply(t, c.Expand(`{apiVersion: helm.m.crossplane.io/v1beta1, kind: UpgradeBudget, metadata: {name: "${NS}-budget"},
		spec: {selector: {}, namespaces: ["${NS}"], maxUnavailable: 1}}`))
	t.Cleanup(func() {
		c.Control.Delete(t, harness.Ref{APIVersion: "helm.m.crossplane.io/v1beta1", Kind: "UpgradeBudget", Name: budget})
	})
	r.Wait(harness.Ready)
	admin := harness.Command{Kubeconfig: c.Control.Kubeconfig()}
	admin.Run(t, "status", "-n", c.Namespace).Expect(t, 0, r.Name, budget)
	admin.Run(t, "status", "-n", c.Namespace+"-other").Expect(t, 0, "No Releases").Hides(t, budget)

	tenant := harness.Command{Kubeconfig: c.Control.ServiceAccountKubeconfig(t, c.Namespace, "tenant")}
	tenant.Run(t, "status", "-n", c.Namespace).Expect(t, 1, "forbidden")
	c.Control.Apply(t, c.Expand(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: "${NS}", name: list},
		rules: [{apiGroups: [helm.m.crossplane.io], resources: [releases], verbs: [list]}]}`))
	c.Control.Apply(t, c.Expand(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: "${NS}", name: list},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: list}, subjects: [{kind: ServiceAccount, name: tenant}]}`))
	harness.Eventually(t, func() error {
		if out := tenant.Run(t, "status", "-n", c.Namespace, r.Name); out.Code != 0 {
			return errors.New(out.Stderr)
		}
		return nil
	})
	tenant.Run(t, "status", "-A").Expect(t, 1, "-n")

	tenant.Kubeconfig = inNamespace(t, tenant.Kubeconfig, c.Namespace)
	tenant.Run(t, "status").Expect(t, 0, r.Name, "Available", "releases.helm.crossplane.io", "upgradebudgets").Hides(t, budget)
}

// inNamespace returns a kubeconfig whose context has a namespace.
func inNamespace(t *testing.T, kubeconfig []byte, namespace string) []byte {
	config, err := clientcmd.Load(kubeconfig)
	harness.Must(t, err)
	config.Contexts[config.CurrentContext].Namespace = namespace
	text, err := clientcmd.Write(*config)
	harness.Must(t, err)
	return text
}

func TestStatusListsTheKindsThatAreInstalled(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	harness.Command{Kubeconfig: c.Target.Kubeconfig()}.Run(t, "status").Expect(t, 1, "--context")

	control := harness.NewCluster(t, local.Options{CRDs: []string{filepath.Join(harness.CRDs(), "helm.m.crossplane.io_releases.yaml")}})
	control.Apply(t, `{apiVersion: helm.m.crossplane.io/v1beta1, kind: Release, metadata: {namespace: default, name: web},
		spec: {forProvider: {chart: {repository: "https://charts.example", name: web, version: 1.x}}}}`)
	out := harness.Command{Kubeconfig: control.Kubeconfig()}.Run(t, "status", "web")
	equal(t, "reason", []string{"Pending"}, column(t, out, "REASON"))
	equal(t, "standard error", "", out.Stderr)
}
