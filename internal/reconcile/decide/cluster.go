package decide

import (
	"cmp"

	"github.com/providerhelm/provider-helm/apis/common"
)

// ClusterStatusAfter returns a ProviderConfig's status.cluster once a connection has said what it knows. stored may
// be nil. The Releases of one config can have several connections, and one that has been idle knows less.
func ClusterStatusAfter(stored *common.ClusterStatus, seen common.ClusterStatus) common.ClusterStatus {
	if stored == nil {
		return seen
	}
	if seen.Since.Time().Before(stored.Since.Time()) {
		return *stored
	}
	seen.Version = cmp.Or(seen.Version, stored.Version)
	if seen.Reachable == stored.Reachable {
		seen.Since, seen.Message = stored.Since, stored.Message
	}
	return seen
}
