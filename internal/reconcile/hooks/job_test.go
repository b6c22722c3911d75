package hooks

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

// createPod does the Job controller's part, and names the Pod like the Job.
func (f *fixture) createPod(job string, edits ...func(*corev1.Pod)) error {
	template := f.job(job).Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: job, Labels: template.Labels}, Spec: template.Spec}
	for _, edit := range edits {
		edit(pod)
	}
	_, err := f.Clientset.CoreV1().Pods(f.NS).Create(f.T.Context(), pod, metav1.CreateOptions{})
	return err
}

func (f *fixture) startPod(job string, edits ...func(*corev1.Pod)) {
	f.T.Helper()
	harness.Must(f.T, f.createPod(job, edits...))
}

func TestJob(t *testing.T) {
	f := setUp(t)
	f.Kubelet(t, f.NS, harness.ByImage)
	long := strings.Repeat("Migrate.the_", 8)
	a := f.apply(hook("ok", EventPostUninstall), hook("ok", EventPostUninstall))
	a.Operation, a.AfterHelm, a.Release, a.ChartName, a.ChartVersion = common.OperationUninstall, true, strings.Repeat("r", 53), "$(TOKEN)", "1.0.0"
	a.Hooks[0].Name, a.Hooks[1].Name = long+"1", long+"2"
	a.Hooks[0].Command, a.Hooks[0].Args, a.Hooks[0].Env = []string{"sh"}, []string{"$(HELM_NAMESPACE)"}, []corev1.EnvVar{{Name: "TOKEN", Value: "$(HELM_RESULT)"}}

	out := f.run(a)
	harness.Must(t, out.HookErr)
	equal(t, "Long names that differ at the end give two Jobs.", 2, len(f.jobs()))
	f.startPod(out.Results[0].Job) // The namespace enforces the restricted level.

	job := f.job(out.Results[0].Job)
	container := job.Spec.Template.Spec.Containers[0]
	equal(t, "Retries are the provider's.", 0, *job.Spec.BackoffLimit)
	equal(t, "The command line is the user's.", []string{"sh", "$(HELM_NAMESPACE)"}, append(container.Command, container.Args...))
	equal(t, "Our variables are literal, and come first.", []corev1.EnvVar{
		{Name: "HELM_HOOK_EVENT", Value: "PostUninstall"},
		{Name: "HELM_OPERATION", Value: "Uninstall"},
		{Name: "HELM_RELEASE_ID", Value: "default/" + f.NS + "/" + a.Release},
		{Name: "HELM_RELEASE_NAME", Value: a.Release},
		{Name: "HELM_NAMESPACE", Value: f.NS},
		{Name: "HELM_CHART_NAME", Value: "$$(TOKEN)"},
		{Name: "HELM_CHART_VERSION", Value: "1.0.0"},
		{Name: "HELM_RESULT", Value: "Succeeded"},
		{Name: "TOKEN", Value: "$(HELM_RESULT)"},
	}, container.Env)
}

func TestPodTemplate(t *testing.T) {
	f := setUp(t)
	f.Kubelet(t, f.NS, harness.ByImage)
	a := f.apply(hook("ok", EventPrepare))
	a.Hooks[0].ServiceAccountName = "migrator"
	a.Hooks[0].PodTemplate = []byte(`{"metadata": {"labels": {"team": "a", "` + LabelOwner + `": "another"}}, "spec": {
		"securityContext": {"runAsUser": null, "runAsNonRoot": false}, "containers": [{"name": "hook", "workingDir": "/db"}]}}`)
	out := f.run(a)
	harness.Must(t, out.HookErr)

	pod := f.job(out.Results[0].Job).Spec.Template
	equal(t, "The template is merged, but cannot take the Pod from us.",
		[]any{"a", "owner", "migrator", "ok", "/db", true},
		[]any{pod.Labels["team"], pod.Labels[LabelOwner], pod.Spec.ServiceAccountName, pod.Spec.Containers[0].Image, pod.Spec.Containers[0].WorkingDir, pod.Spec.SecurityContext.RunAsUser == nil})
	mentions(t, f.createPod(out.Results[0].Job), "restricted")

	for template, cause := range map[string]string{
		`{"spec": {"nodeSelectr": {}}}`:                                    "nodeSelectr",
		`{"spec": {"overhead": {"cpu": "1e-999999999"}}}`:                  "spec.overhead.cpu",
		`{"spec": {"volumes": [` + strings.Repeat("{},", 20_000) + `{}]}}`: "limit",
		`{"spec": {"containers": null}}`:                                   `"hook"`,
		`{"spec": {"containers": [{"image": "x"}]}}`:                       "name",
		`{"spec": {"containers": [{"name": "app"}]}}`:                      `"hook"`,
		`{"spec": {"containers": "hook"}}`:                                 "containers",
	} {
		a.Attempt++
		a.Hooks[0].PodTemplate = []byte(template)
		mentions(t, f.run(a).HookErr, "podTemplate", cause)
	}
}

func TestOpenShiftAssignsTheUser(t *testing.T) {
	f := setUp(t)
	f.Kubelet(t, f.NS, harness.ByImage)
	a := f.apply(hook("ok", EventPrepare))
	ids := func() []any {
		a.Attempt++
		out := f.run(a)
		harness.Must(t, out.HookErr)
		pod := f.job(out.Results[0].Job).Spec.Template.Spec.SecurityContext
		return []any{pod.RunAsUser, pod.RunAsGroup, *pod.RunAsNonRoot}
	}
	equal(t, "An image that defaults to root can start.", []any{new(nonRootID), new(nonRootID), true}, ids())

	direct.ServeGadgets(t, f.Cluster, openShiftSecurity, true)
	defer f.Delete(t, harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "gadgets." + openShiftSecurity})
	f.Conn, _ = direct.Connect(t, f.Cluster)
	var none *int64
	equal(t, "OpenShift refuses IDs outside the namespace's range.", []any{none, none, true}, ids())
}
