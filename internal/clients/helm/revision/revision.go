// Package revision is the provider's view of a Helm release's history: each
// revision's state, and the facts that the provider keeps on it as labels. It
// does no I/O.
package revision

import (
	"slices"
	"time"
)

// State is a revision's status, as Helm names it.
type State string

// Helm's states.
const (
	Deployed        State = "deployed"
	Failed          State = "failed"
	Superseded      State = "superseded"
	Uninstalled     State = "uninstalled"
	Uninstalling    State = "uninstalling"
	PendingInstall  State = "pending-install"
	PendingUpgrade  State = "pending-upgrade"
	PendingRollback State = "pending-rollback"
)

// Pending reports whether a revision is still being made.
func (s State) Pending() bool {
	return s == PendingInstall || s == PendingUpgrade || s == PendingRollback
}

// Worked reports whether a revision is deployed, or once was.
func (s State) Worked() bool { return s == Deployed || s == Superseded }

// Locked reports whether an operation has begun and not ended.
func (s State) Locked() bool { return s.Pending() || s == Uninstalling }

// A Revision is what the metadata of one Helm record says.
type Revision struct {
	Number int
	State  State
	// Secret, UID and ResourceVersion identify the record.
	Secret, UID, ResourceVersion string
	Created                      time.Time
	// Finalizers are those of a record that has been deleted and is still there.
	Finalizers []string
	Facts
}

// Unlocked returns what a locked revision becomes when its operation is stopped or given up.
func (r Revision) Unlocked() Revision {
	// A first install that was being undone had really failed, and was not just interrupted.
	if r.State != Uninstalling || !r.FirstInstall {
		r.Interrupted = true
	}
	r.State, r.Process = Failed, ""
	return r
}

// A History is a release's revisions, oldest first.
type History []Revision

// Last returns the newest revision, or the zero value.
func (h History) Last() Revision {
	if len(h) == 0 {
		return Revision{}
	}
	return h[len(h)-1]
}

// Find returns the revision with the given number.
func (h History) Find(number int) (Revision, bool) {
	i := slices.IndexFunc(h, func(r Revision) bool { return r.Number == number })
	if i < 0 {
		return Revision{}, false
	}
	return h[i], true
}

// Same reports whether both name the same records, none of them changed.
func (h History) Same(other History) bool {
	return slices.EqualFunc(h, other, func(a, b Revision) bool {
		return a.UID == b.UID && a.ResourceVersion == b.ResourceVersion
	})
}

// Live returns the revisions since the release was last uninstalled.
func (h History) Live() History {
	return h[h.newest(Uninstalled)+1:]
}

// Absent reports whether the release is not installed.
func (h History) Absent() bool { return len(h.Live()) == 0 }

// Deployed returns the newest live revision that is deployed.
func (h History) Deployed() (Revision, bool) {
	live := h.Live()
	i := live.newest(Deployed)
	if i < 0 {
		return Revision{}, false
	}
	return live[i], true
}

// Succeeded returns the revision that last succeeded, unless the release is not installed or
// has never worked.
func (h History) Succeeded() (Revision, bool) {
	if r, ok := h.Deployed(); ok {
		return r, true
	}
	// An uninstall overwrites the state of the revision that it removes.
	if last := h.Last(); last.State == Uninstalling && !last.FirstInstall {
		return last, true
	}
	live := h.Live()
	if i := live.newest(Superseded); i >= 0 {
		return live[i], true
	}
	return Revision{}, false
}

// Ended returns the last revision that has an outcome. One that a provider is making, or was
// interrupted in, has none. If no deployed or failed revision comes before those, it is Last.
func (h History) Ended() Revision {
	for _, r := range slices.Backward(h.Live()) {
		underWay := r.State.Pending() && r.Process != ""
		interrupted := r.State == Failed && r.Interrupted
		switch {
		case underWay || interrupted:
		case r.State == Deployed || r.State == Failed:
			return r
		default:
			return h.Last()
		}
	}
	return h.Last()
}

// Applied returns the revisions whose objects may be on the cluster: the last
// one that took full effect, and every attempt since.
func (h History) Applied() History {
	live := h.Live()
	i := live.newest(Deployed)
	if i < 0 {
		i = max(live.newest(Superseded), 0)
	}
	return live[i:]
}

// Settled returns the last live revision that took full effect.
func (h History) Settled() (Revision, bool) {
	if applied := h.Applied(); len(applied) > 0 && applied[0].State != Failed {
		return applied[0], true
	}
	return Revision{}, false
}

// Stale returns the revisions before the last that still claim to be deployed,
// as a crash between two writes leaves them.
func (h History) Stale() History {
	var stale History
	for _, r := range h[:max(len(h)-1, 0)] {
		if r.State == Deployed {
			stale = append(stale, r)
		}
	}
	return stale
}

// Owner returns the newest owner label among the live revisions or, if the release
// is absent, that of its last record. It is "" if the provider never had the release.
func (h History) Owner() string {
	if h.Absent() {
		return h.Last().Owner
	}
	for _, r := range slices.Backward(h.Live()) {
		if r.Owner != "" {
			return r.Owner
		}
	}
	return ""
}

// FirstInstall reports whether the release is owner's install that never
// worked. Only such a release may be undone by uninstalling it.
func (h History) FirstInstall(owner string) bool {
	live := h.Live()
	return len(live) > 0 && !slices.ContainsFunc(live, func(r Revision) bool {
		return !r.FirstInstall || r.Owner != owner
	})
}

// FailedRollbacks counts the rollbacks that have failed in a row.
func (h History) FailedRollbacks() int {
	n := 0
	for _, r := range slices.Backward(h) {
		if !r.Rollback || r.State != Failed {
			break
		}
		if !r.Interrupted {
			n++
		}
	}
	return n
}

func (h History) newest(s State) int {
	for i, r := range slices.Backward(h) {
		if r.State == s {
			return i
		}
	}
	return -1
}

// CopyOf returns the revision with the given number or, if that has been trimmed, the newest
// rollback to it that has worked.
func (h History) CopyOf(number int) (Revision, bool) {
	if r, ok := h.Find(number); ok {
		return r, true
	}
	for _, r := range slices.Backward(h) {
		if r.Rollback && r.Base == number && number > 0 && r.State.Worked() {
			return r, true
		}
	}
	return Revision{}, false
}
