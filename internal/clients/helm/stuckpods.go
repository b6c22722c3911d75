package helm

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The reasons of warnings about a StatefulSet's Pods.
const (
	// ReasonPodReplaced names a Pod that was deleted because it held up its StatefulSet.
	ReasonPodReplaced = "PodReplaced"
	// ReasonPodNotReplaced says why such a Pod may be left.
	ReasonPodNotReplaced = "PodNotReplaced"
)

// replaceTimeout bounds the wait for a StatefulSet's controller to see the new spec.
const replaceTimeout = time.Minute

// replaceStuckPods deletes the Pods that keep StatefulSets on a revision that failed.
// Kubernetes leaves that to a person. Not being able to is a warning, since the objects
// were applied; the only error is the end of the session.
func (s *session) replaceStuckPods(sets []*manifest.Object) error {
	ctx, cancel := context.WithTimeout(s.ctx, replaceTimeout)
	defer cancel()
	for _, set := range sets {
		var err error
		pace := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 7}
		// The last try's own error says more than the end of the wait.
		_ = pace.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
			err = s.deleteStuckPods(ctx, set)
			done := err == nil || kerrors.IsForbidden(err)
			if !done {
				s.reportWait("waiting to replace the failed Pods of " + manifest.RefTo(set).String())
			}
			return done, nil
		})
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		if err != nil {
			s.warnings.add(ReasonPodNotReplaced, fmt.Sprintf("%s: %v; if it does not roll out, delete its Pods that are not ready", manifest.RefTo(set), err))
		}
	}
	return nil
}

func (s *session) deleteStuckPods(ctx context.Context, set *manifest.Object) error {
	pods, known, err := health.StuckPods(ctx, s.conn, set)
	if err != nil {
		return err
	}
	if !known {
		return errors.New("its controller has not seen the latest change")
	}
	for _, pod := range pods {
		// The version keeps a Pod that has turned ready since it was read.
		unchanged := &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}
		err := s.conn.Kubernetes().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: unchanged})
		if kerrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return errors.Wrapf(err, "cannot delete Pod %s", pod.Name)
		}
		s.warnings.add(ReasonPodReplaced, fmt.Sprintf("Deleted Pod %s of %s: it was not ready, and of a revision that failed", pod.Name, manifest.RefTo(set)))
	}
	return nil
}
