package release

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// cacheDelay is ample time for the cache to show a write.
const cacheDelay = 10 * time.Second

// reportCluster writes the ProviderConfig's status.cluster, if a pass has learnt something new. If that fails,
// a later pass tries again.
func (w *releaseWorker) reportCluster(ctx context.Context, config inputs.Config, seen common.ClusterStatus) {
	now := decide.ClusterStatusAfter(config.Cluster, seen)
	if config.Cluster != nil && now == *config.Cluster {
		return
	}
	// Many Releases learn the same at once, and one of them writes it.
	key, version := config.Object.GetUID(), config.Object.GetResourceVersion()
	if last, _ := w.clusterWrites.Swap(key, version); last == version {
		return
	}
	time.AfterFunc(cacheDelay, func() { w.clusterWrites.CompareAndDelete(key, version) })
	// An empty message has to be written, to remove the last one.
	type written struct {
		common.ClusterStatus
		Message *string `json:"message"`
	}
	value := written{ClusterStatus: now}
	if now.Message != "" {
		value.Message = &now.Message
	}
	patch, _ := json.Marshal(map[string]map[string]written{"status": {"cluster": value}}) // It holds only text and a flag.
	if err := w.kube.Status().Patch(ctx, config.Object, client.RawPatch(types.MergePatchType, patch)); err != nil {
		w.clusterWrites.Delete(key)
		w.Logger.Debug("Cannot write the status of a ProviderConfig", "error", err)
	}
}
