package decide

import (
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
)

// foreignGrace is added to waitTimeout before someone else's lock is broken.
const foreignGrace = time.Minute

// unlock waits for whoever works on the last revision, and then frees it.
func unlock(d *Desired, o *Observed, r *subject, m *State) Step {
	last := r.last
	who, lastSign, allowed := "someone else", r.Summary.Started, d.Timeout+foreignGrace
	if last.Process != "" {
		who, lastSign, allowed = "another provider process", last.Heartbeat, o.StaleAfter
	}
	// The record was written before this process saw it, whatever the writer's clock says.
	if lastSign.After(m.LockedSince) {
		lastSign = m.LockedSince
	}
	// This process runs nothing for the Release, so its own lock is a leftover.
	leftover := last.Process == o.Process && last.Owner == d.Owner
	if free := lastSign.Add(allowed); !leftover && o.Now.Before(free) {
		return wait(common.ReasonLocked, free, "revision %d is %s: waiting for %s to finish", last.Number, last.State, who)
	}
	// Unlocking is a write, so it waits for all that would stop an adoption.
	if step, refused := refuseAdoption(d, r, m); refused {
		return step
	}
	if r.comparison.NeedsChart && !r.ours {
		return resolve()
	}
	return act(Unlock, common.ReasonUnlocking, "revision %d was left %s", last.Number, last.State)
}
