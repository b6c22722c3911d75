package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// checkScale refuses an update that takes Pods from a StatefulSet, if Kubernetes would then delete their claims.
func (a Applier) checkScale(want, live *manifest.Object, h History) error {
	templates, _, _ := unstructured.NestedSlice(live.Object, "spec", "volumeClaimTemplates")
	if a.DeleteData || !manifest.Is(live, manifest.StatefulSet) || len(templates) == 0 {
		return nil
	}
	after := a.Estimate(want, live, h).Object
	if manifest.Text(after, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") != "Delete" || ordinalsOf(after).covers(ordinalsOf(live)) {
		return nil
	}
	return Refusef("it would lose Pods, and by whenScaled: Delete their claims: revert the change, scale it with kubectl first, or set dataPolicy to Delete")
}

// ordinals are the numbers of a StatefulSet's Pods, from start up to but not including end.
type ordinals struct{ start, end int64 }

func ordinalsOf(set *manifest.Object) ordinals {
	start, _ := manifest.Integer(set, "spec", "ordinals", "start")
	replicas, found := manifest.Integer(set, "spec", "replicas")
	if !found {
		replicas = 1
	}
	return ordinals{start: start, end: start + replicas}
}

func (o ordinals) covers(other ordinals) bool {
	isEmpty := other.start == other.end
	return isEmpty || o.start <= other.start && other.end <= o.end
}
