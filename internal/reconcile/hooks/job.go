package hooks

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Labels of hook Jobs and their Pods.
const (
	LabelHook    = "helm.crossplane.io/hook"
	LabelEvent   = "helm.crossplane.io/event"
	LabelOwner   = "helm.crossplane.io/owner"
	LabelApply   = "helm.crossplane.io/apply"
	LabelAttempt = "helm.crossplane.io/attempt"
)

const (
	containerName = "hook"

	// nonRootID lets images that default to root start under runAsNonRoot.
	nonRootID int64 = 65532
	// openShiftSecurity is the API group of OpenShift's security context constraints.
	openShiftSecurity = "security.openshift.io"

	// deadlineMargin is how long after a time-out the cluster stops a Job by itself,
	// in case the provider is down. The provider has to come first, because the
	// logs go with the Pod.
	deadlineMargin = 30 * time.Second
)

var notNameCharacters = regexp.MustCompile(`[^a-z0-9]+`)

// slug makes s fit into a name, in at most limit characters.
func slug(s string, limit int) string {
	s = strings.TrimLeft(notNameCharacters.ReplaceAllString(strings.ToLower(s), "-"), "-")
	return strings.TrimRight(s[:min(len(s), limit)], "-")
}

// jobName is at most 63 characters long, as Pods carry it in a label. The hash
// makes it unique; the rest is for people.
func (a HookRun) jobName(h Hook, event string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q %q", a.Owner, a.ID, a.Attempt, event, h.Name))
	return slug(fmt.Sprintf("%s-%s-%s-%x", slug(a.Release, 19), slug(h.Name, 18), event, sum[:5]), validation.DNS1123LabelMaxLength)
}

func (h Hook) timeout() time.Duration {
	if h.Timeout <= 0 {
		return DefaultTimeout
	}
	return h.Timeout
}

// defaultID returns the user and group ID of a hook's Pod. It is nil on OpenShift,
// which assigns IDs from the namespace's range and refuses others.
func defaultID(apis *cluster.APIs) *int64 {
	if slices.ContainsFunc(apis.Versions, func(v string) bool { return strings.HasPrefix(v, openShiftSecurity+"/") }) {
		return nil
	}
	return new(nonRootID)
}

// job returns the Job of a hook at an event. id is its defaultID.
func (a HookRun) job(h Hook, event, helmResult string, id *int64) (*batchv1.Job, error) {
	template, err := h.podTemplate(id)
	if err != nil {
		return nil, errors.Wrap(err, "cannot use podTemplate")
	}
	i := slices.IndexFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.Name == containerName })
	if i < 0 {
		return nil, errors.Errorf("podTemplate must keep the container named %q", containerName)
	}
	for _, c := range template.Spec.Containers {
		if c.Image == "" && c.Name != containerName {
			return nil, errors.Errorf("podTemplate adds the container %q without an image; to change the hook's own, name it %q", c.Name, containerName)
		}
	}
	// Ours come first, so that the user's can refer to them.
	container := &template.Spec.Containers[i]
	container.Env = slices.Concat(a.variables(event, helmResult), container.Env)

	own := labels.Set{LabelHook: h.Name, LabelEvent: event, LabelOwner: a.Owner, LabelApply: a.ID, LabelAttempt: strconv.Itoa(a.Attempt)}
	if len(validation.IsValidLabelValue(h.Name)) > 0 {
		own[LabelHook] = slug(h.Name, validation.LabelValueMaxLength)
	}
	template.Labels = labels.Merge(template.Labels, own)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: a.jobName(h, event), Namespace: a.Namespace, Labels: own},
		Spec: batchv1.JobSpec{
			BackoffLimit:          new(int32(0)),
			ActiveDeadlineSeconds: new(int64(h.timeout().Seconds() + deadlineMargin.Seconds())),
			Template:              template,
		},
	}, nil
}

func (a HookRun) variables(event, helmResult string) []corev1.EnvVar {
	env := []corev1.EnvVar{
		{Name: "HELM_HOOK_EVENT", Value: event},
		{Name: "HELM_OPERATION", Value: string(a.Operation)},
		{Name: "HELM_RELEASE_ID", Value: a.ProviderConfig + "/" + a.Namespace + "/" + a.Release},
		{Name: "HELM_RELEASE_NAME", Value: a.Release},
		{Name: "HELM_NAMESPACE", Value: a.Namespace},
		{Name: "HELM_CHART_NAME", Value: a.ChartName},
		{Name: "HELM_CHART_VERSION", Value: a.ChartVersion},
	}
	if helmResult != "" {
		env = append(env, corev1.EnvVar{Name: "HELM_RESULT", Value: helmResult})
	}
	for i := range env {
		// The kubelet expands $(NAME), and reads $$ as one $.
		env[i].Value = strings.ReplaceAll(env[i].Value, "$", "$$")
	}
	return env
}

// podTemplate meets the restricted Pod Security level, unless the hook's own
// template says otherwise.
func (h Hook) podTemplate(id *int64) (corev1.PodTemplateSpec, error) {
	generated := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy:      corev1.RestartPolicyNever,
		ServiceAccountName: h.ServiceAccountName,
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      id,
			RunAsGroup:     id,
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name:    containerName,
			Image:   h.Image,
			Command: h.Command,
			Args:    h.Args,
			Env:     h.Env,
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}}
	if len(h.PodTemplate) == 0 {
		return generated, nil
	}

	var merged corev1.PodTemplateSpec
	if manifest.Separators(string(h.PodTemplate)) > manifest.MaxSeparators {
		return merged, errors.Errorf("it is past the limit of %d punctuation marks: move scripts and data into a ConfigMap", manifest.MaxSeparators)
	}
	data, err := json.Marshal(generated)
	if err != nil {
		return merged, err
	}
	if data, err = strategicpatch.StrategicMergePatch(data, h.PodTemplate, merged); err != nil {
		return merged, err
	}
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return merged, err
	}
	if err := checkQuantities(fields, "", false); err != nil {
		return merged, err
	}
	err = yaml.UnmarshalStrict(data, &merged)
	return merged, err
}
