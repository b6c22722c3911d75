package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

var podResource = corev1.SchemeGroupVersion.WithResource("pods")

// isOrdinalOf reports whether name is that of a StatefulSet's Pod or claim with this prefix.
func isOrdinalOf(prefix, name string) bool {
	suffix, ok := strings.CutPrefix(name, prefix+"-")
	ordinal, err := strconv.ParseUint(suffix, 10, 32)
	return ok && err == nil && strconv.FormatUint(ordinal, 10) == suffix
}

// differs reports whether the replacement of a StatefulSet changes a field of its spec.
func (r Replacement) differs(field string) bool {
	return r.Old != nil && manifest.Is(r.Old, manifest.StatefulSet) && !reflect.DeepEqual(fieldAt(r.Old.Object, "spec", field), fieldAt(r.object.Object, "spec", field))
}

// checkPods returns the reason why a StatefulSet could not go on with the old one's Pods.
func (a Applier) checkPods(ctx context.Context, r Replacement) error {
	had := claimSizes(r.Old)
	for _, template := range slices.Sorted(maps.Keys(claimSizes(r.object))) {
		if _, ok := had[template]; ok {
			continue
		}
		// Its controller would try for ever to add the volume, and so never replace the Pod.
		pods, err := a.podsOf(ctx, r.Old)
		if err != nil {
			return err
		}
		if len(pods) > 0 {
			return Refusef("its running Pods cannot be given the new volume %s: scale it to zero first", template)
		}
	}
	if !r.differs("selector") {
		return nil
	}
	return a.relabelPods(ctx, r, true)
}

// passOnPods prepares the Pods that a deleted StatefulSet has left for its replacement.
func (a Applier) passOnPods(ctx context.Context, r Replacement) error {
	if r.Old == nil || !manifest.Is(r.Old, manifest.StatefulSet) {
		return nil
	}
	if name, _ := fieldAt(r.object.Object, "spec", "serviceName").(string); name != "" && r.differs("serviceName") {
		a.warn(ReasonFieldsLeft, fmt.Sprintf("%s: its Pods keep the DNS names of the old serviceName until you restart them", manifest.RefTo(r.Want)))
	}
	// Even under the same selector, an interrupted attempt may have labelled them for another.
	if err := a.relabelPods(ctx, r, false); r.differs("selector") || !kerrors.IsForbidden(err) {
		return err
	}
	return nil
}

// relabelPods makes the old StatefulSet's Pods match the new selector. A Pod that does
// not match is never adopted, and its name keeps the StatefulSet from making another.
func (a Applier) relabelPods(ctx context.Context, r Replacement, dryRun bool) error {
	// The whole type would have the chart's quantities parsed, at any cost.
	var set struct {
		Spec struct {
			Selector *metav1.LabelSelector        `json:"selector"`
			Template metav1.PartialObjectMetadata `json:"template"`
		} `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(r.object.Object, &set); err != nil {
		return errors.Wrap(err, "cannot read its selector")
	}
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	if err != nil {
		return errors.Wrap(err, "cannot read its selector")
	}
	// The template matches the selector, and so does whatever agrees with it on these keys.
	changes := map[string]*string{}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		changes[requirement.Key()] = nil
		if value, ok := set.Spec.Template.Labels[requirement.Key()]; ok {
			changes[requirement.Key()] = &value
		}
	}
	pods, err := a.podsOf(ctx, r.Old)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": pod.UID, "labels": changes}})
		if err == nil {
			_, err = a.Conn.Metadata().Resource(podResource).Namespace(pod.Namespace).
				Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager, DryRun: dryRunOption(dryRun)})
		}
		if err != nil && !kerrors.IsNotFound(err) {
			return errors.Wrapf(asRefusal(err), "cannot label the Pod %s for the new selector", pod.Name)
		}
	}
	return nil
}

// podsOf returns the Pods that a StatefulSet has, or has left behind.
func (a Applier) podsOf(ctx context.Context, set *manifest.Object) (pods []metav1.ObjectMeta, err error) {
	ofAnySet := metav1.ListOptions{LabelSelector: appsv1.StatefulSetPodNameLabel}
	_, err = a.Conn.Collection(podResource, set.GetNamespace()).ListMetadata(ctx, ofAnySet, func(pod *metav1.ObjectMeta) error {
		controller := metav1.GetControllerOf(pod)
		foreign := controller != nil && controller.UID != set.GetUID()
		if isOrdinalOf(set.GetName(), pod.Name) && pod.DeletionTimestamp == nil && !foreign {
			pods = append(pods, *pod)
		}
		return nil
	})
	return pods, errors.Wrap(asRefusal(err), "cannot list its Pods")
}
