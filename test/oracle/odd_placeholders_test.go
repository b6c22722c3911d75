package oracle

import (
	"fmt"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/harness"
)

// placeholders are the scenarios of places that a chart leaves to others, and of nulls.
func placeholders() map[string]scenario {
	const (
		webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: "{{ .Release.Namespace }}", labels: {step: "%d"}},
			webhooks: [{name: a.oracle.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: Cg==, url: "https://127.0.0.1:1"}}]}`
		role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "{{ .Release.Namespace }}", labels: {step: "%d"}},
			aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: []}`
		autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
			spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
		rules = `[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]}]`
	)
	documents := func(step int) []string {
		return []string{
			fmt.Sprintf(webhook, step), fmt.Sprintf(role, step), deployment("replicas: null,", "", fmt.Sprintf("args: [s%d],", step)),
			secret("tls", fmt.Sprintf(`data: {tls.crt: "", tls.key: ""}, stringData: {step: s%d}`, step)),
		}
	}
	fillIn := func(p place) {
		edit("ValidatingWebhookConfiguration", p.namespace, `webhooks: [{name: a.oracle.example, sideEffects: None, admissionReviewVersions: [v1],
			clientConfig: {caBundle: `+bundle()+`, url: "https://127.0.0.1:1"}}]`)(p)
		edit("ClusterRole", p.namespace, "rules: "+rules)(p)
		edit("Deployment", "web", "spec: {replicas: 7}")(p)
		edit("Secret", "tls", "data: {tls.crt: YQ==, tls.key: Yg==}")(p)
	}
	filledIn := map[string]string{"Deployment web spec.replicas": "7", "Secret tls data[tls.crt]": "YQ==", "Secret tls data[tls.key]": "Yg=="}
	stillFilledIn := func(c *client) {
		get := func(kind string) *harness.Object { return c.get(apiVersions[kind], kind, c.namespace) }
		if o := get("ValidatingWebhookConfiguration"); o.Field("webhooks[0].clientConfig.caBundle") != bundle() {
			c.t.Errorf("want the injected bundle, got %s", o)
		}
		if o := get("ClusterRole"); o.Field("rules") != rules {
			c.t.Errorf("want the aggregated rules, got %s", o)
		}
	}
	filledInSteps := []step{
		{action: install(documents(1)...)},
		{before: fillIn, action: upgrade(documents(2)...), intended: differs("A placeholder that was filled in", outcome+"|objects"), holds: filledIn, check: stillFilledIn},
		{action: upgrade(documents(3)...), holds: filledIn, check: stillFilledIn},
		{action: rollback(1), holds: filledIn, check: stillFilledIn},
	}

	six := map[string]string{"Deployment web spec.replicas": "6"}
	autoscalingSteps := func(more ...string) []step {
		return []step{
			{action: install(deployment("replicas: 6,", "", ""))},
			{action: upgrade(append(more, deployment("", "", ""))...), intended: differs("replicas is left to an autoscaler", "objects/Deployment web/spec/replicas|order"), holds: six},
			{action: upgrade(append(more, deployment("", "", "args: [a],"))...), holds: six},
		}
	}

	nulls := []string{widget("size: null, note: a"), deployment("", "", "resources: {limits: {cpu: null, memory: 1Gi}},"), secret("login", "data: {user: YQ==, added: null}")}
	null := []intention{{row: "A null", paths: outcome + "|objects", possible: true}}
	sameFromBoth := map[string]string{
		"Widget w spec": `{"note":"a"}`, "Secret login data": `{"added":"","user":"YQ=="}`,
		"Deployment web spec.template.spec.containers[0].resources": `{"limits":{"memory":"1Gi"}}`,
	}

	return map[string]scenario{
		"placeholders-that-were-filled-in":         {steps: filledInSteps},
		"placeholders-while-conflicts-are-forced":  {only: harness.Helm4, force: true, steps: filledInSteps},
		"autoscaling-is-turned-on":                 {steps: autoscalingSteps(autoscaler)},
		"replicas-are-dropped-where-it-is-ignored": {ignore: []manifest.Ignore{{Paths: []string{"/spec/replicas"}}}, steps: autoscalingSteps()},
		"nulls-in-an-install":                      {steps: []step{{action: install(nulls...), intended: null, holds: sameFromBoth}}},
		"nulls-in-an-upgrade": {steps: []step{
			{action: install(widget("size: 1"), deployment("", "", "resources: {limits: {cpu: 1}},"), secret("login", "data: {user: YQ==}"))},
			{action: upgrade(nulls...), intended: null, holds: sameFromBoth},
		}},
		"a-key-that-was-added-to-a-selector": {only: harness.Helm3, steps: []step{
			{action: install(service("{port: 80}"))},
			{
				before: edit("Service", "web", "spec: {selector: {added: a}}"), action: upgrade(service("{port: 81}")), warns: "FieldsReset: Service",
				intended: differs("A key that others added to a selector", "objects/Service web/spec/selector"), holds: map[string]string{"Service web spec.selector": `{"app":"web"}`},
			},
		}},
	}
}
