package decide

import (
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
)

const (
	// recheckDelay is when an unhealthy release is read once more after a change. The cause is found in
	// its Pods, which are not watched and may say it a little later.
	recheckDelay = 5 * time.Second
	// longestStart is how long after that change it is read again and again while a Pod has yet to start.
	longestStart = 10 * time.Minute
	// missingObjectTTL is how long a result counts that depends on an object which no watch sees.
	// The object may be missing, but may also have lost the label that the watches select.
	missingObjectTTL = 10 * time.Minute
)

// DoubtsWatches reports whether a pass has to read from the server: before a deletion or a move, and on a
// reconcile request, because a watch may be behind. handled is the last request that a pass has seen through.
func (s Saved) DoubtsWatches(d Desired, handled string) bool {
	return d.Goal == Deleted || s.Moving(d) || d.Request != handled
}

// WatchesObjects reports whether anything depends on changes to the release's objects.
func (d Desired) WatchesObjects(s Selection) bool {
	return d.Goal == Present && (d.HealthCheck || d.Drift != common.DriftDisabled || s.Any())
}

// A Check is how a check of a release's objects has gone.
type Check struct {
	At time.Time
	// ChangedAt is when a check first saw the objects in these versions.
	ChangedAt time.Time
	// Starting is true if a Pod has yet to start, and Unwatched if no watch sees one of the objects.
	Unhealthy, Starting, Unwatched bool
}

// Expiry returns when the objects must be read again even if no watch has seen a change, or zero.
func (c Check) Expiry() time.Time {
	switch unchangedFor := c.At.Sub(c.ChangedAt); {
	case c.Unhealthy && unchangedFor == 0:
		return c.At.Add(recheckDelay)
	case c.Starting && unchangedFor < longestStart:
		return c.At.Add(unchangedFor)
	case c.Unwatched:
		return c.At.Add(missingObjectTTL)
	default:
		return time.Time{}
	}
}
