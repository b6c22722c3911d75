package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// readyStatuses are what controllers would write.
var readyStatuses = []struct{ apiVersion, kind, status string }{
	{"apps/v1", "Deployment", `"observedGeneration": $GENERATION, "replicas": $REPLICAS, "updatedReplicas": $REPLICAS, "readyReplicas": $REPLICAS, "availableReplicas": $REPLICAS,
		"conditions": [{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]`},
	{"apps/v1", "StatefulSet", `"observedGeneration": $GENERATION, "replicas": $REPLICAS, "updatedReplicas": $REPLICAS, "readyReplicas": $REPLICAS, "currentReplicas": $REPLICAS`},
	{"apps/v1", "DaemonSet", `"observedGeneration": $GENERATION, "desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": 1,
		"numberReady": 1, "numberAvailable": 1`},
	{"policy/v1", "PodDisruptionBudget", `"observedGeneration": $GENERATION`},
	{"v1", "PersistentVolumeClaim", `"phase": "Bound"`},
}

// makeReady stands in for the cluster's controllers, once.
func (c *cluster) makeReady(ctx context.Context) error {
	for _, ready := range readyStatuses {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion(ready.apiVersion)
		list.SetKind(ready.kind + "List")
		if err := c.List(ctx, list); err != nil {
			return errors.Wrapf(err, "cannot list each %s", ready.kind)
		}
		var g errgroup.Group
		g.SetLimit(writers)
		for _, o := range list.Items {
			replicas, _, _ := unstructured.NestedInt64(o.Object, "spec", "replicas")
			numbers := strings.NewReplacer("$GENERATION", fmt.Sprint(o.GetGeneration()), "$REPLICAS", fmt.Sprint(replicas))
			patch := mergePatch(`{"status": {%s}}`, numbers.Replace(ready.status))
			g.Go(func() error { return c.Status().Patch(ctx, &o, patch) })
		}
		if err := g.Wait(); err != nil {
			return errors.Wrapf(err, "cannot set the status of a %s", ready.kind)
		}
	}
	return nil
}
