package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Hash returns a label-safe hash of parts.
func Hash(parts ...string) string {
	h := sha256.New()
	for _, p := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(p), p)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// HashObjects returns a hash of the objects' IDs, whatever their order.
func HashObjects(objs []*manifest.Object) string {
	ids := make([]string, len(objs))
	for i, o := range objs {
		ids[i] = string(manifest.IDOf(o))
	}
	slices.Sort(ids)
	return Hash(ids...)
}

// HashMetadata returns a hash of labels and annotations, or "" if there are none. m may be nil.
func HashMetadata(m *manifest.Metadata) string {
	if m == nil || m.Empty() {
		return ""
	}
	data, _ := json.Marshal(m) // Maps of strings always encode.
	return Hash(string(data))
}
